#pragma once

#include <optional>

#include "cuspid/handle.hpp"

struct CUctx_st;

namespace cuspid {

class Device;
namespace detail {
struct ContextState;
}

/// A device's execution environment. Most programs only ever use each device's primary context.
class CUSPID_API Context : public Handle<Context, detail::ContextState, CUctx_st*> {
 public:
  static constexpr const char* class_name = "Context";
  using Handle::Handle;

  /// The calling thread's current context, whoever made it so.
  static std::optional<Context> current();

  /// Wraps a context. One made outside cuspid is borrowed, and never destroyed.
  static Context from_native(CUctx_st* context);

  [[nodiscard]] Device device() const;

  /// Makes it the calling thread's current context, and returns the one it replaces.
  std::optional<Context> set_current() const;

  /// Blocks until all its work is done.
  void sync() const;

  /// Throws std::runtime_error while it is the calling thread's current context.
  void close();
};

}  // namespace cuspid

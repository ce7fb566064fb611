#pragma once

#include <optional>

#include "cuspid/handle.hpp"
#include "cuspid/stream.hpp"

struct CUctx_st;

namespace cuspid {

class Device;
class DeviceResources;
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

  /// Whether it was made from a part of the device's resources; see partition.hpp.
  [[nodiscard]] bool is_green() const;
  [[nodiscard]] DeviceResources resources() const;
  /// A stream whose kernels run on this green context's share. Throws std::runtime_error for other contexts.
  [[nodiscard]] Stream create_stream(const StreamOptions& options = {}) const;

  /// Makes it the calling thread's current context, and returns the one it replaces.
  std::optional<Context> set_current() const;

  /// Blocks until all its work is done.
  void sync() const;

  /// Throws std::runtime_error while it is the calling thread's current context.
  void close();
};

/// Makes a context current for a scope, and then restores what was current before, if anything.
class CUSPID_API CurrentContext {
 public:
  explicit CurrentContext(const Context& context) : previous_(context.set_current()) {}
  /// For the device's primary context.
  explicit CurrentContext(const Device& device);
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext();

 private:
  std::optional<Context> previous_;
};

}  // namespace cuspid

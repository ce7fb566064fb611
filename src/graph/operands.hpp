#pragma once

#include <unordered_map>

#include "cuspid/handle.hpp"
#include "loader/entries/graph.hpp"

namespace cuspid::detail {

/// What one graph of the driver keeps alive. Each distinct operand is one CUDA user object, so the driver
/// itself carries it through clones, embedding, instantiation, updates and launches in flight.
class Operands {
 public:
  /// Counts a use of `operand`. `handle` is the driver's name for a kernel or an event, for operand_named().
  void hold(CUgraph graph, const Owner& operand, const void* handle = nullptr);
  /// Ends one use of the operand that points at `key`.
  void release(CUgraph graph, const void* key);
  void release_all(CUgraph graph);
  /// Empty if it is not held.
  [[nodiscard]] Owner find(const void* key) const;

 private:
  struct Entry {
    CUuserObject object;
    const Owner* owner;
    std::size_t uses;
  };
  std::unordered_map<const void*, Entry> entries_;
};

/// The state of the kernel or event with this handle, if any graph holds it.
Owner operand_named(const void* handle);

/// No graph keeps `operand` alive for as long as the result lives.
Owner exempt_from_retention(const void* operand);

}  // namespace cuspid::detail

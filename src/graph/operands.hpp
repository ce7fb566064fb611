#pragma once

#include <atomic>
#include <unordered_map>
#include <vector>

#include "cuspid/handle.hpp"
#include "loader/entries/graph.hpp"
#include "order/operand.hpp"

namespace cuspid::detail {

/// Widens `known` to cover another use of the same owner, which a graph will make later.
void merge_use(Operand& known, const Operand& other);

/// What one graph of the driver keeps alive. Each distinct operand is one CUDA user object, so the driver
/// carries it into whatever another library makes of the graph. cuspid's own copies are made under
/// DetachedOperands.
class Operands {
 public:
  Operands() = default;
  Operands(const Operands&) = delete;
  Operands& operator=(const Operands&) = delete;
  ~Operands() { forget(); }

  /// Counts a use of `operand`. All uses of one owner merge.
  void hold(CUgraph graph, const Operand& operand);
  /// Ends one use of the operand that points at `key`.
  void release(CUgraph graph, const void* key);
  void release_all(CUgraph graph);
  /// For a graph that the driver has destroyed, or that is another library's to destroy.
  void forget() noexcept;
  /// Empty if it is not held.
  [[nodiscard]] Owner find(const void* key) const;

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [_, entry] : entries_) visit(entry.held);
  }

  /// Takes the user objects off the driver's graph, and adds the operands to `held`.
  void detach(CUgraph graph, std::vector<Operand>& held);
  void reattach(CUgraph graph) noexcept;

 private:
  struct DropReference {
    void operator()(CUuserObject object) const noexcept;
  };
  struct Entry {
    std::unique_ptr<CUuserObject_st, DropReference> object;  // The graph has a reference of its own.
    Operand held;                                            // Its owner lives until the operand is released.
    std::size_t uses = 1;
    bool is_attached = true;
  };
  std::unordered_map<const void*, Entry> entries_;
};

inline constinit std::atomic<bool> any_graph_had_host_function = false;

/// The state of the kernel or event with this handle, if any graph holds it.
Owner operand_named(const void* handle);

/// No graph keeps `operand` alive for as long as the result lives.
Owner exempt_from_retention(const void* operand);
bool is_exempt_from_retention(const void* operand);

}  // namespace cuspid::detail

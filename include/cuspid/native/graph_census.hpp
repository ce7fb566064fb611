#pragma once

#include <memory>
#include <vector>

#include "cuspid/graph_builder.hpp"

namespace cuspid::native {

/// Tells a garbage collector which host functions are kept by nothing but the handles inside its objects.
/// It neither waits nor calls the driver. The graphs that it has counted are locked while it lives.
class CUSPID_API GraphCensus {
 public:
  using Functions = std::vector<const HostFunction*>;

  /// False as long as no graph has had a host function.
  static bool is_needed() noexcept;
  /// Says that other code has the driver's handle, and so may have copies of the graph.
  static void note_exposed(const GraphDefinition& graph) noexcept;

  GraphCensus();
  GraphCensus(const GraphCensus&) = delete;
  GraphCensus& operator=(const GraphCensus&) = delete;
  ~GraphCensus();

  /// Each counts one handle, and returns the place in lists() of the functions that it keeps.
  std::size_t add(const GraphDefinition& graph);
  std::size_t add(const GraphBuilder& builder);
  std::size_t add(const Graph& graph);

  /// The first is empty.
  [[nodiscard]] const std::vector<Functions>& lists() const noexcept;
  /// Those that nothing else keeps, and that no launch may still call.
  [[nodiscard]] Functions unshared() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cuspid::native

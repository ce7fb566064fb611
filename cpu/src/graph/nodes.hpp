#pragma once

#include <cuda.h>

#include <span>

// The general calls, which take a node of any type. The calls for one type each are built on them.

namespace cuspid::cpu::driver {

/// `edges` may be null. Fills in the parameters that are results.
CUgraphNode add_node(CUgraph graph, std::span<const CUgraphNode> dependencies, const CUgraphEdgeData* edges,
                     CUgraphNodeParams& params);
CUgraphNodeParams get_node_params(CUgraphNode node);
void set_node_params(CUgraphNode node, const CUgraphNodeParams& params);
void set_node_params(CUgraphExec executable, CUgraphNode node, const CUgraphNodeParams& params);

}  // namespace cuspid::cpu::driver

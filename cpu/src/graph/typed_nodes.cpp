// The calls that serve one node type each.

#include <bit>

#include "driver/entry.hpp"
#include "graph/graph.hpp"
#include "graph/nodes.hpp"

namespace cuspid::cpu::driver {
namespace {

CUgraphNodeParams params_of_type(CUgraphNode node, CUgraphNodeType type) {
  const CUgraphNodeParams params = get_node_params(node);
  require(params.type == type, "the node has type ", params.type, ", not ", type);
  return params;
}

CUgraphNodeParams general(const CUDA_KERNEL_NODE_PARAMS_v2* k) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_KERNEL);
  params.kernel = std::bit_cast<CUDA_KERNEL_NODE_PARAMS_v3>(at(k));
  return params;
}

CUgraphNodeParams general(const CUDA_MEMCPY3D* copy, CUcontext context = nullptr) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_MEMCPY);
  params.memcpy = {.copyCtx = context, .copyParams = at(copy)};
  return params;
}

CUgraphNodeParams general(const CUDA_MEMSET_NODE_PARAMS* given, CUcontext context = nullptr) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_MEMSET);
  const auto& [address, pitch, value, element_size, width, height] = at(given);
  params.memset = {address, pitch, value, element_size, width, height, context};
  return params;
}

CUgraphNodeParams general(const CUDA_HOST_NODE_PARAMS* host) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_HOST);
  params.host = {at(host).fn, host->userData};
  return params;
}

CUgraphNodeParams general(CUgraph child) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_GRAPH);
  params.graph = {child};
  return params;
}

CUgraphNodeParams recording(CUevent event) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_EVENT_RECORD);
  params.eventRecord = {event};
  return params;
}

CUgraphNodeParams waiting(CUevent event) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_WAIT_EVENT);
  params.eventWait = {event};
  return params;
}

CUgraphNodeParams add_typed(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
                            CUgraphNodeParams params) {
  CUgraphNode& result = at(node);
  result = add_node(graph, items(after, count), nullptr, params);
  return params;
}

}  // namespace

#define CPU_PLACE CUgraphNode *node, CUgraph graph, const CUgraphNode *after, std::size_t count

CPU_ENTRY(cuGraphAddEmptyNode, 10000, CPU_PLACE) {
  add_typed(node, graph, after, count, blank_params(CU_GRAPH_NODE_TYPE_EMPTY));
}
CPU_ENTRY(cuGraphAddKernelNode, 12000, CPU_PLACE, const CUDA_KERNEL_NODE_PARAMS_v2* params) {
  add_typed(node, graph, after, count, general(params));
}
CPU_ENTRY(cuGraphAddMemcpyNode, 10000, CPU_PLACE, const CUDA_MEMCPY3D* params, CUcontext context) {
  add_typed(node, graph, after, count, general(params, context));
}
CPU_ENTRY(cuGraphAddMemsetNode, 10000, CPU_PLACE, const CUDA_MEMSET_NODE_PARAMS* params, CUcontext context) {
  add_typed(node, graph, after, count, general(params, context));
}
CPU_ENTRY(cuGraphAddHostNode, 10000, CPU_PLACE, const CUDA_HOST_NODE_PARAMS* params) {
  add_typed(node, graph, after, count, general(params));
}
CPU_ENTRY(cuGraphAddChildGraphNode, 10000, CPU_PLACE, CUgraph child) {
  add_typed(node, graph, after, count, general(child));
}
CPU_ENTRY(cuGraphAddEventRecordNode, 11010, CPU_PLACE, CUevent event) {
  add_typed(node, graph, after, count, recording(event));
}
CPU_ENTRY(cuGraphAddEventWaitNode, 11010, CPU_PLACE, CUevent event) {
  add_typed(node, graph, after, count, waiting(event));
}
CPU_ENTRY(cuGraphAddMemAllocNode, 11040, CPU_PLACE, CUDA_MEM_ALLOC_NODE_PARAMS* given) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_MEM_ALLOC);
  params.alloc = std::bit_cast<CUDA_MEM_ALLOC_NODE_PARAMS_v2>(at(given));
  given->dptr = add_typed(node, graph, after, count, params).alloc.dptr;
}
CPU_ENTRY(cuGraphAddMemFreeNode, 11040, CPU_PLACE, CUdeviceptr address) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_MEM_FREE);
  params.free = {address};
  add_typed(node, graph, after, count, params);
}

#undef CPU_PLACE

CPU_ENTRY(cuGraphKernelNodeGetParams, 12000, CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v2* params) {
  at(params) =
      std::bit_cast<CUDA_KERNEL_NODE_PARAMS_v2>(params_of_type(node, CU_GRAPH_NODE_TYPE_KERNEL).kernel);
}
CPU_ENTRY(cuGraphMemcpyNodeGetParams, 10000, CUgraphNode node, CUDA_MEMCPY3D* params) {
  at(params) = params_of_type(node, CU_GRAPH_NODE_TYPE_MEMCPY).memcpy.copyParams;
}
CPU_ENTRY(cuGraphMemsetNodeGetParams, 10000, CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* params) {
  const auto fill = params_of_type(node, CU_GRAPH_NODE_TYPE_MEMSET).memset;
  at(params) = {fill.dst, fill.pitch, fill.value, fill.elementSize, fill.width, fill.height};
}
CPU_ENTRY(cuGraphHostNodeGetParams, 10000, CUgraphNode node, CUDA_HOST_NODE_PARAMS* params) {
  const auto host = params_of_type(node, CU_GRAPH_NODE_TYPE_HOST).host;
  at(params) = {host.fn, host.userData};
}
CPU_ENTRY(cuGraphChildGraphNodeGetGraph, 10000, CUgraphNode node, CUgraph* child) {
  at(child) = params_of_type(node, CU_GRAPH_NODE_TYPE_GRAPH).graph.graph;
}
CPU_ENTRY(cuGraphEventRecordNodeGetEvent, 11010, CUgraphNode node, CUevent* event) {
  at(event) = params_of_type(node, CU_GRAPH_NODE_TYPE_EVENT_RECORD).eventRecord.event;
}
CPU_ENTRY(cuGraphEventWaitNodeGetEvent, 11010, CUgraphNode node, CUevent* event) {
  at(event) = params_of_type(node, CU_GRAPH_NODE_TYPE_WAIT_EVENT).eventWait.event;
}
CPU_ENTRY(cuGraphMemAllocNodeGetParams, 11040, CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* params) {
  at(params) =
      std::bit_cast<CUDA_MEM_ALLOC_NODE_PARAMS>(params_of_type(node, CU_GRAPH_NODE_TYPE_MEM_ALLOC).alloc);
}
CPU_ENTRY(cuGraphMemFreeNodeGetParams, 11040, CUgraphNode node, CUdeviceptr* address) {
  at(address) = params_of_type(node, CU_GRAPH_NODE_TYPE_MEM_FREE).free.dptr;
}

CPU_ENTRY(cuGraphKernelNodeSetParams, 12000, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2* params) {
  set_node_params(node, general(params));
}
CPU_ENTRY(cuGraphMemcpyNodeSetParams, 10000, CUgraphNode node, const CUDA_MEMCPY3D* params) {
  set_node_params(node, general(params));
}
CPU_ENTRY(cuGraphMemsetNodeSetParams, 10000, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* params) {
  set_node_params(node, general(params));
}
CPU_ENTRY(cuGraphHostNodeSetParams, 10000, CUgraphNode node, const CUDA_HOST_NODE_PARAMS* params) {
  set_node_params(node, general(params));
}
CPU_ENTRY(cuGraphEventRecordNodeSetEvent, 11010, CUgraphNode node, CUevent event) {
  set_node_params(node, recording(event));
}
CPU_ENTRY(cuGraphEventWaitNodeSetEvent, 11010, CUgraphNode node, CUevent event) {
  set_node_params(node, waiting(event));
}

CPU_ENTRY(cuGraphExecKernelNodeSetParams, 12000, CUgraphExec graph, CUgraphNode node,
          const CUDA_KERNEL_NODE_PARAMS_v2* params) {
  set_node_params(graph, node, general(params));
}
CPU_ENTRY(cuGraphExecMemcpyNodeSetParams, 10020, CUgraphExec graph, CUgraphNode node,
          const CUDA_MEMCPY3D* params, CUcontext context) {
  set_node_params(graph, node, general(params, context));
}
CPU_ENTRY(cuGraphExecMemsetNodeSetParams, 10020, CUgraphExec graph, CUgraphNode node,
          const CUDA_MEMSET_NODE_PARAMS* params, CUcontext context) {
  set_node_params(graph, node, general(params, context));
}
CPU_ENTRY(cuGraphExecHostNodeSetParams, 10020, CUgraphExec graph, CUgraphNode node,
          const CUDA_HOST_NODE_PARAMS* params) {
  set_node_params(graph, node, general(params));
}
CPU_ENTRY(cuGraphExecChildGraphNodeSetParams, 11010, CUgraphExec graph, CUgraphNode node, CUgraph child) {
  set_node_params(graph, node, general(child));
}
CPU_ENTRY(cuGraphExecEventRecordNodeSetEvent, 11010, CUgraphExec graph, CUgraphNode node, CUevent event) {
  set_node_params(graph, node, recording(event));
}
CPU_ENTRY(cuGraphExecEventWaitNodeSetEvent, 11010, CUgraphExec graph, CUgraphNode node, CUevent event) {
  set_node_params(graph, node, waiting(event));
}

}  // namespace cuspid::cpu::driver

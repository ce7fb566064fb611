#include "cuspid/graph_builder.hpp"
#include "cuspid/launch.hpp"
#include "native/case.hpp"

namespace cuspid::bench {

// Operands: a stream, a kernel of four parameters, and an address in device memory. The cases that build a
// graph time its `calls` nodes, without making or destroying the graph around them.

BENCH_CASE(c_define_graph) {
  BENCH_DRIVER(cuGraphAddKernelNode, 12000);
  BENCH_DRIVER(cuKernelGetFunction, 12000);
  const GraphDefinition graph;
  float a = 2;
  void* x = operands.get<void*>(2);
  int n = 0;
  void* pointers[] = {&a, &x, &x, &n};
  CUDA_KERNEL_NODE_PARAMS params{nullptr, 1, 1, 1, 32, 1, 1, 0, pointers};
  check(cuKernelGetFunction_(&params.func, operands.get<CUkernel>(1)));
  CUgraph handle = graph.native();
  CUgraphNode last = nullptr;
  return repeat(calls, [&] {
    CUgraphNode before = last;
    check(cuGraphAddKernelNode_(&last, handle, &before, before != nullptr ? 1 : 0, &params));
  });
}

BENCH_CASE(cpp_define_graph) {
  const Kernel kernel = Kernel::from_native(operands.get<CUkernel>(1));
  const Buffer x = Buffer::borrow(operands.get<void*>(2), 4);
  const auto step = [&] { return work::launch({.grid = 1, .block = 32}, kernel, 2.0F, x, x, 0); };
  GraphNode last = GraphDefinition().add(step());
  return repeat(calls, [&] { last = last.then(step()); });
}

// Operands: a stream and an executable graph.
BENCH_CASE(c_launch_graph) {
  BENCH_DRIVER(cuGraphLaunch, 10000);
  return repeat(calls,
                [&] { check(cuGraphLaunch_(operands.get<CUgraphExec>(1), operands.get<CUstream>(0))); });
}

}  // namespace cuspid::bench

#include "cuspid/graph_builder.hpp"
#include "cuspid/launch.hpp"
#include "native/case.hpp"

namespace cuspid::bench {

// Operands: a stream, a kernel of four parameters, and an address in device memory. The cases that build a
// graph time its `calls` nodes, without making or destroying the graph around them.

namespace {

/// A chain of kernels, made by the driver's calls alone.
class Chain {
 public:
  explicit Chain(Operands operands) : x_(operands.get<void*>(2)) {
    BENCH_DRIVER(cuKernelGetFunction, 12000);
    check(cuKernelGetFunction_(&params_.func, operands.get<CUkernel>(1)));
  }

  void add() {
    BENCH_DRIVER(cuGraphAddKernelNode, 12000);
    CUgraphNode before = last_;
    check(cuGraphAddKernelNode_(&last_, handle_, &before, before != nullptr ? 1 : 0, &params_));
  }

  /// The driver launches a graph that has a user object more slowly.
  void add_user_object() {
    BENCH_DRIVER(cuUserObjectCreate, 11030);
    BENCH_DRIVER(cuGraphRetainUserObject, 11030);
    CUuserObject object = nullptr;
    check(cuUserObjectCreate_(&object, this, [](void*) {}, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    check(cuGraphRetainUserObject_(handle_, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  }

  [[nodiscard]] double time_launches(int calls, CUstream stream) const {
    BENCH_DRIVER(cuGraphInstantiateWithFlags, 11040);
    BENCH_DRIVER(cuGraphLaunch, 10000);
    BENCH_DRIVER(cuGraphExecDestroy, 10000);
    BENCH_DRIVER(cuStreamSynchronize, 2000);
    CUgraphExec executable = nullptr;
    check(cuGraphInstantiateWithFlags_(&executable, handle_, 0));
    const auto launch = [&] { check(cuGraphLaunch_(executable, stream)); };
    repeat(calls, launch);  // The other cases' graphs have been launched before, too.
    check(cuStreamSynchronize_(stream));
    const double elapsed = repeat(calls, launch);
    check(cuGraphExecDestroy_(executable));
    return elapsed;
  }

 private:
  GraphDefinition graph_;
  CUgraph handle_ = graph_.native();
  CUgraphNode last_ = nullptr;
  float a_ = 2;
  void* x_;
  int n_ = 0;
  std::array<void*, 4> pointers_{&a_, &x_, &x_, &n_};
  CUDA_KERNEL_NODE_PARAMS params_{nullptr, 1, 1, 1, 32, 1, 1, 0, pointers_.data()};
};

}  // namespace

BENCH_CASE(c_define_graph) {
  Chain chain(operands);
  return repeat(calls, [&] { chain.add(); });
}

BENCH_CASE(cpp_define_graph) {
  const Kernel kernel = Kernel::from_native(operands.get<CUkernel>(1));
  const Buffer x = Buffer::borrow(operands.get<void*>(2), 4);
  const auto step = [&] { return work::launch({.grid = 1, .block = 32}, kernel, 2.0F, x, x, 0); };
  GraphNode last = GraphDefinition().add(step());
  return repeat(calls, [&] { last = last.then(step()); });
}

// Further operands: the number of kernels, and whether the graph has a user object.
BENCH_CASE(c_launch_graph) {
  Chain chain(operands);
  for (int i = 0; i < operands.get<int>(3); ++i) chain.add();
  if (operands.get<bool>(4)) chain.add_user_object();
  return chain.time_launches(calls, operands.get<CUstream>(0));
}

}  // namespace cuspid::bench

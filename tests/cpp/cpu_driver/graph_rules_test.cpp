// What may be done with graphs, and what they then do.

#include "cpu_driver/raw_driver.hpp"

namespace cuspid::test {
namespace {

class GraphRules : public RawDriverTest {
 protected:
  static CUgraphNodeParams of_type(CUgraphNodeType type) { return {.type = type, .reserved1 = {}}; }

  static CUresult try_add(CUgraph graph, CUgraphNodeParams& params, const std::vector<CUgraphNode>& after,
                          CUgraphNode& node) {
    return RAW(cuGraphAddNode, 12030, &node, graph, after.data(), nullptr, after.size(), &params);
  }

  static CUresult try_add(CUgraph graph, CUgraphNodeParams params,
                          const std::vector<CUgraphNode>& after = {}) {
    CUgraphNode node = nullptr;
    return try_add(graph, params, after, node);
  }

  static CUgraphNode add(CUgraph graph, CUgraphNodeParams params,
                         const std::vector<CUgraphNode>& after = {}) {
    CUgraphNode node = nullptr;
    EXPECT_OK(try_add(graph, params, after, node));
    return node;
  }

  static CUgraphNodeParams empty() { return of_type(CU_GRAPH_NODE_TYPE_EMPTY); }

  [[nodiscard]] CUgraphNodeParams setting(unsigned value) const {
    CUgraphNodeParams params = of_type(CU_GRAPH_NODE_TYPE_MEMSET);
    params.memset = {memory(), 0, value, 4, 1, 1, device().context().native()};
    return params;
  }

  static CUgraphNodeParams child(CUgraph graph) {
    CUgraphNodeParams params = of_type(CU_GRAPH_NODE_TYPE_GRAPH);
    params.graph.graph = graph;
    return params;
  }

  static CUgraphNodeParams freeing(CUdeviceptr address) {
    CUgraphNodeParams params = of_type(CU_GRAPH_NODE_TYPE_MEM_FREE);
    params.free.dptr = address;
    return params;
  }

  static CUdeviceptr add_allocation(CUgraph graph, CUgraphNode& node) {
    CUgraphNodeParams params = of_type(CU_GRAPH_NODE_TYPE_MEM_ALLOC);
    params.alloc = {.poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0}},
                    .bytesize = 64};
    EXPECT_OK(try_add(graph, params, {}, node));
    return params.alloc.dptr;
  }

  static CUgraphNodeParams conditional(CUgraph graph, CUgraphConditionalNodeType type, unsigned size,
                                       unsigned value) {
    CUgraphNodeParams params = of_type(CU_GRAPH_NODE_TYPE_CONDITIONAL);
    params.conditional = {.type = type, .size = size, .ctx = device().context().native()};
    EXPECT_OK(RAW(cuGraphConditionalHandleCreate, 12030, &params.conditional.handle, graph,
                  params.conditional.ctx, value, CU_GRAPH_COND_ASSIGN_DEFAULT));
    return params;
  }

  [[nodiscard]] unsigned result_of(CUgraphExec executable) const {
    EXPECT_OK(fill(first()));
    EXPECT_OK(RAW(cuGraphLaunch, 10000, executable, first()));
    return first_word();
  }
};

TEST_F(GraphRules, Edges) {
  const RawGraph graph;
  const RawGraph other;
  CUgraphNode a = add(graph, empty());
  CUgraphNode b = add(graph, empty(), {a});
  CUgraphNode stranger = add(other, empty());
  EXPECT_STATUS(INVALID_VALUE, try_add(graph, empty(), {a, a}));
  EXPECT_STATUS(INVALID_VALUE, try_add(graph, empty(), {stranger}));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuGraphAddDependencies, 12030, graph, &a, &b, nullptr, 1));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuGraphAddDependencies, 12030, graph, &a, &a, nullptr, 1));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuGraphRemoveDependencies, 12030, graph, &b, &a, nullptr, 1));
  EXPECT_OK(RAW(cuGraphAddDependencies, 12030, graph, &b, &a, nullptr, 1));
  EXPECT_STATUS(INVALID_VALUE, RawExecutable().instantiate(graph));
  EXPECT_OK(RAW(cuGraphDestroyNode, 10000, a));
  std::size_t count = 9;
  EXPECT_OK(RAW(cuGraphGetEdges, 12030, graph, nullptr, nullptr, nullptr, &count));
  EXPECT_EQ(count, 0);
}

TEST_F(GraphRules, MemoryNodes) {
  const RawGraph graph;
  CUgraphNode node = nullptr;
  const CUdeviceptr address = add_allocation(graph, node);
  CUgraph copy = nullptr;
  RawExecutable executable;
  EXPECT_STATUS(NOT_SUPPORTED, RAW(cuGraphClone, 10000, &copy, graph));
  EXPECT_STATUS(NOT_SUPPORTED, try_add(RawGraph(), child(graph)));
  EXPECT_STATUS(NOT_SUPPORTED, RAW(cuGraphDestroyNode, 10000, add(graph, empty())));
  EXPECT_STATUS(INVALID_VALUE, try_add(graph, freeing(memory())));
  EXPECT_OK(executable.instantiate(graph));
  EXPECT_STATUS(NOT_SUPPORTED, RawExecutable().instantiate(graph));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuMemFreeAsync, 11020, address, first()));
  EXPECT_OK(RAW(cuGraphLaunch, 10000, executable, first()));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuGraphLaunch, 10000, executable, first()));
  EXPECT_OK(RAW(cuMemFreeAsync, 11020, address, first()));
  EXPECT_OK(executable.instantiate(graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH));
  EXPECT_OK(RAW(cuGraphLaunch, 10000, executable, first()));
  EXPECT_OK(RAW(cuGraphLaunch, 10000, executable, first()));
  EXPECT_OK(RAW(cuMemFreeAsync, 11020, address, first()));
  stream().sync();
}

TEST_F(GraphRules, AGraphFreesItsMemoryOnce) {
  const RawGraph graph;
  CUgraphNode node = nullptr;
  const CUdeviceptr address = add_allocation(graph, node);
  add(graph, freeing(address), {node});
  EXPECT_STATUS(INVALID_VALUE, try_add(graph, freeing(address), {node}));
  RawExecutable executable;
  EXPECT_OK(executable.instantiate(graph));
  EXPECT_OK(RAW(cuGraphLaunch, 10000, executable, first()));
  EXPECT_OK(RAW(cuGraphLaunch, 10000, executable, first()));
  stream().sync();
}

TEST_F(GraphRules, ConditionalNodes) {
  const RawGraph graph;
  CUgraphNodeParams params = conditional(graph, CU_GRAPH_COND_TYPE_IF, 3, 0);
  EXPECT_STATUS(INVALID_VALUE, RawExecutable().instantiate(graph));
  EXPECT_STATUS(INVALID_VALUE, try_add(graph, params));
  params.conditional.size = 1;
  EXPECT_STATUS(INVALID_VALUE, try_add(RawGraph(), params));
  const CUgraphNodeParams again = params;
  CUgraphNode node = nullptr;
  ASSERT_EQ(try_add(graph, params, {}, node), CUDA_SUCCESS);
  EXPECT_STATUS(INVALID_VALUE, try_add(graph, again));
  CUgraph copy = nullptr;
  EXPECT_STATUS(NOT_SUPPORTED, RAW(cuGraphClone, 10000, &copy, graph));
  CUgraphNodeParams host = of_type(CU_GRAPH_NODE_TYPE_HOST);
  host.host.fn = [](void*) {};
  EXPECT_OK(try_add(params.conditional.phGraph_out[0], host));
  EXPECT_STATUS(INVALID_VALUE, RawExecutable().instantiate(graph));
}

TEST_F(GraphRules, AConditionPicksItsBranch) {
  const auto chosen = [&](CUgraphConditionalNodeType type, unsigned size, unsigned value) {
    const RawGraph graph;
    CUgraphNodeParams params = conditional(graph, type, size, value);
    CUgraphNode node = nullptr;
    EXPECT_OK(try_add(graph, params, {}, node));
    for (unsigned i = 0; i < size; ++i) add(params.conditional.phGraph_out[i], setting(10 + i));
    RawExecutable executable;
    EXPECT_OK(executable.instantiate(graph));
    return result_of(executable);
  };
  EXPECT_EQ(chosen(CU_GRAPH_COND_TYPE_IF, 1, 7), 10);
  EXPECT_EQ(chosen(CU_GRAPH_COND_TYPE_IF, 1, 0), 0);
  EXPECT_EQ(chosen(CU_GRAPH_COND_TYPE_WHILE, 1, 0), 0);
  if (driver_version() < Version{12, 8}) return;
  EXPECT_EQ(chosen(CU_GRAPH_COND_TYPE_IF, 2, 0), 11);
  EXPECT_EQ(chosen(CU_GRAPH_COND_TYPE_SWITCH, 3, 2), 12);
  EXPECT_EQ(chosen(CU_GRAPH_COND_TYPE_SWITCH, 3, 3), 0);
}

TEST_F(GraphRules, Updates) {
  const RawGraph graph;
  CUgraphNode root = add(graph, empty());
  CUgraphNode node = add(graph, setting(1), {root});
  RawExecutable executable;
  EXPECT_OK(executable.instantiate(graph));
  CUgraphNodeParams params = setting(2);
  EXPECT_OK(RAW(cuGraphNodeSetParams, 12020, node, &params));
  EXPECT_EQ(result_of(executable), 1);
  EXPECT_OK(RAW(cuGraphExecNodeSetParams, 12020, executable, node, &params));
  EXPECT_EQ(result_of(executable), 2);
  EXPECT_STATUS(INVALID_VALUE, RAW(cuGraphNodeSetParams, 12020, root, &params));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuGraphNodeSetEnabled, 11060, executable, root, 0));
  EXPECT_STATUS(INVALID_VALUE, RAW(cuGraphExecNodeSetParams, 12020, executable, add(graph, params), &params));

  const auto update = [&](const CUgraphNodeParams& last, bool is_chain) {
    const RawGraph wanted;
    CUgraphNode start = add(wanted, empty());
    add(wanted, last, std::vector(is_chain ? 1 : 0, start));
    CUgraphExecUpdateResultInfo info{};
    const CUresult status = RAW(cuGraphExecUpdate, 12000, executable, wanted, &info);
    EXPECT_EQ(status, info.result == CU_GRAPH_EXEC_UPDATE_SUCCESS ? CUDA_SUCCESS
                                                                  : CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    return info.result;
  };
  EXPECT_EQ(update(setting(3), false), CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
  EXPECT_EQ(update(empty(), true), CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED);
  EXPECT_OK(RAW(cuGraphNodeSetEnabled, 11060, executable, node, 0));
  EXPECT_EQ(update(setting(3), true), CU_GRAPH_EXEC_UPDATE_SUCCESS);
  EXPECT_EQ(result_of(executable), 0);
  EXPECT_OK(RAW(cuGraphNodeSetEnabled, 11060, executable, node, 1));
  EXPECT_EQ(result_of(executable), 3);
}

TEST_F(GraphRules, AUserObjectLastsUntilTheLastLaunchHasRun) {
  auto* destroyed = new std::promise<void>;
  const std::future<void> is_gone = destroyed->get_future();
  CUuserObject object = nullptr;
  const auto destroy = [](void* data) { delete static_cast<std::promise<void>*>(data); };
  EXPECT_OK(
      RAW(cuUserObjectCreate, 11030, &object, destroyed, destroy, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
  RawGraph inner;
  RawGraph outer;
  RawExecutable executable;
  add(inner, setting(5));
  EXPECT_OK(RAW(cuGraphRetainUserObject, 11030, inner, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  add(outer, child(inner));
  EXPECT_OK(executable.instantiate(outer));
  EXPECT_OK(RAW(cuGraphUpload, 11010, executable, first()));
  HostGate gate(first());
  EXPECT_OK(RAW(cuGraphLaunch, 10000, executable, first()));
  inner.reset();
  outer.reset();
  executable.reset();
  EXPECT_EQ(is_gone.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  gate.open();
  EXPECT_EQ(first_word(), 5);
  EXPECT_EQ(is_gone.wait_for(std::chrono::seconds(5)), std::future_status::ready);
}

TEST_F(GraphRules, ALongChainRunsInOrder) {
  const RawGraph graph;
  constexpr unsigned length = 1000;
  CUgraphNode last = add(graph, empty());
  for (unsigned i = 1; i <= length; ++i) last = add(graph, setting(i), {last});
  Scoped<CUgraph> copy("cuGraphDestroy", 10000);
  EXPECT_OK(RAW(cuGraphClone, 10000, copy.out(), graph));
  RawExecutable executable;
  EXPECT_OK(executable.instantiate(copy));
  EXPECT_EQ(result_of(executable), length);
}

}  // namespace
}  // namespace cuspid::test

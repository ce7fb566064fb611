// GraphNode::work(): reads a node back from the driver.

#include "device/event_state.hpp"
#include "graph/driver_node.hpp"
#include "graph/host_function.hpp"

namespace cuspid {
namespace {

class WorkReader {
 public:
  explicit WorkReader(const GraphNode& node)
      : node_(node), handle_(detail::checked_handle(node)), record_(detail::GraphAccess::record(node)) {}

  [[nodiscard]] Work read() const {
    switch (node_.type()) {
      case NodeType::kernel: return launch();
      case NodeType::memcpy: return copy();
      case NodeType::memset: return fill();
      case NodeType::host: return call();
      case NodeType::child_graph: return work::Embed{node_.children().front()};
      case NodeType::empty: return work::Empty{};
      case NodeType::event_wait: return work::Wait{event()};
      case NodeType::event_record: return work::Record{event()};
      case NodeType::allocation: return allocate();
      case NodeType::free: return free();
      case NodeType::conditional:
        if (record_.conditional) return *record_.conditional;
    }
    return work::Unknown{};
  }

 private:
  /// `position` counts the operands as DriverNode lists them, where 0 is the context.
  [[nodiscard]] work::Memory operand(std::size_t position, CUdeviceptr address = 0) const {
    work::Memory found(reinterpret_cast<void*>(address));
    if (position < record_.uses.size()) {
      found.owner = detail::GraphAccess::record(node_.graph()).operands.find(record_.uses[position].key);
      found.size = record_.uses[position].size;
    }
    return found;
  }

  /// The state behind the handle of the node's kernel or event, or null if it is not the library's.
  template <class State>
  [[nodiscard]] std::shared_ptr<State> state_of(const void* handle) const {
    const Owner owner = record_.uses.empty() ? detail::operand_named(handle) : operand(1).owner;
    return std::static_pointer_cast<State>(std::const_pointer_cast<void>(owner));
  }

  [[nodiscard]] Work launch() const {
    CUDA_KERNEL_NODE_PARAMS params{};
    CUSPID_CU(cuGraphKernelNodeGetParams, handle_, &params);
    if (params.kern == nullptr) return work::Unknown{};  // A function of a module, not a kernel of a library.
    auto state = state_of<detail::KernelState>(params.kern);
    const Kernel kernel = state ? Kernel(std::move(state), params.kern) : Kernel::from_native(params.kern);
    LaunchConfig config = detail::attributes_of(node_);
    const Dim3 cluster = config.cluster.value_or(Dim3());
    config.grid = {params.gridDimX / cluster.x, params.gridDimY / cluster.y, params.gridDimZ / cluster.z};
    config.block = {params.blockDimX, params.blockDimY, params.blockDimZ};
    config.shmem_size = params.sharedMemBytes;
    return work::Launch{config, kernel, arguments(params, kernel.parameters())};
  }

  [[nodiscard]] work::Arguments arguments(const CUDA_KERNEL_NODE_PARAMS& params,
                                          std::span<const Parameter> parameters) const {
    const std::byte* packed = nullptr;
    for (void** option = params.extra; option != nullptr && *option != CU_LAUNCH_PARAM_END; option += 2) {
      if (option[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = static_cast<const std::byte*>(option[1]);
    }
    std::vector<Argument> values;
    std::vector<Owner> owners(parameters.size());
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const std::byte* bytes = packed != nullptr ? packed + parameters[i].offset
                                                 : static_cast<const std::byte*>(params.kernelParams[i]);
      owners[i] = operand(i + 2).owner;
      values.emplace_back(Argument::Kind::raw, std::span(bytes, parameters[i].size)).owner = &owners[i];
    }
    return work::Arguments(values);
  }

  [[nodiscard]] Work copy() const {
    CUDA_MEMCPY3D range{};
    CUSPID_CU(cuGraphMemcpyNodeGetParams, handle_, &range);
    const bool has_array =
        range.srcMemoryType == CU_MEMORYTYPE_ARRAY || range.dstMemoryType == CU_MEMORYTYPE_ARRAY;
    if (has_array || range.Height > 1 || range.Depth > 1 ||
        (range.srcY | range.srcZ | range.dstY | range.dstZ) != 0)
      return work::Unknown{};
    const auto start = [](CUmemorytype type, const void* host, CUdeviceptr device) {
      return type == CU_MEMORYTYPE_HOST ? reinterpret_cast<CUdeviceptr>(host) : device;
    };
    return work::Copy{
        operand(1, start(range.dstMemoryType, range.dstHost, range.dstDevice) + range.dstXInBytes),
        operand(2, start(range.srcMemoryType, range.srcHost, range.srcDevice) + range.srcXInBytes),
        range.WidthInBytes};
  }

  [[nodiscard]] Work fill() const {
    CUDA_MEMSET_NODE_PARAMS params{};
    CUSPID_CU(cuGraphMemsetNodeGetParams, handle_, &params);
    // A capture may repeat a narrow value across the word.
    const std::uint32_t value = params.value & (UINT32_MAX >> (32 - 8 * params.elementSize));
    return work::Fill{operand(1, params.dst), value,         params.elementSize,
                      params.width,           params.height, params.pitch};
  }

  [[nodiscard]] Work call() const {
    CUDA_HOST_NODE_PARAMS params{};
    CUSPID_CU(cuGraphHostNodeGetParams, handle_, &params);
    if (params.fn == &detail::run_host_function)
      return work::Call{*static_cast<HostFunction*>(params.userData)};
    return work::Call{CFunction{params.fn, params.userData}};
  }

  [[nodiscard]] Event event() const {
    CUevent handle = nullptr;
    node_.type() == NodeType::event_wait ? CUSPID_CU(cuGraphEventWaitNodeGetEvent, handle_, &handle)
                                         : CUSPID_CU(cuGraphEventRecordNodeGetEvent, handle_, &handle);
    auto state = state_of<detail::EventState>(handle);
    return {state ? state : std::make_shared<detail::EventState>(detail::context_of(node_)), handle};
  }

  [[nodiscard]] Work allocate() const {
    CUDA_MEM_ALLOC_NODE_PARAMS params{};
    CUSPID_CU(cuGraphMemAllocNodeGetParams, handle_, &params);
    const CUmemPoolProps& pool = params.poolProps;
    using enum work::MemoryKind;
    work::Allocate found{.size = params.bytesize,
                         .device = pool.location.id,
                         .kind = pool.allocType == CU_MEM_ALLOCATION_TYPE_MANAGED    ? managed
                                 : pool.location.type == CU_MEM_LOCATION_TYPE_DEVICE ? device
                                                                                     : host,
                         .address = reinterpret_cast<void*>(params.dptr)};
    for (const CUmemAccessDesc& access : std::span(params.accessDescs, params.accessDescCount))
      found.peer_access.push_back(access.location.id);
    return found;
  }

  [[nodiscard]] Work free() const {
    CUdeviceptr address = 0;
    CUSPID_CU(cuGraphMemFreeNodeGetParams, handle_, &address);
    return work::Free{reinterpret_cast<void*>(address)};
  }

  const GraphNode& node_;
  CUgraphNode handle_;
  const detail::NodeRecord& record_;
};

}  // namespace

Work GraphNode::work() const {
  const detail::GraphLock lock(graph_);
  const detail::ContextScope scope(detail::context_of(*this));
  return WorkReader(*this).read();
}

}  // namespace cuspid

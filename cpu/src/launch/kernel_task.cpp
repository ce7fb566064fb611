#include "launch/kernel_task.hpp"

#include <cstring>

#include "context/capture.hpp"
#include "context/device.hpp"
#include "driver/entry.hpp"
#include "driver/lock.hpp"
#include "driver/settings.hpp"
#include "execution/grid_run.hpp"
#include "launch/grid_services.hpp"

namespace cuspid::cpu::driver {
namespace {

/// The limits of y and z follow that of x among the attributes.
void check_extent(const char* name, const Extent& extent, CUdevice_attribute x_limit) {
  int axis = 0;
  for (const unsigned size : {extent.x, extent.y, extent.z}) {
    const auto most =
        static_cast<unsigned>(device_attribute(static_cast<CUdevice_attribute>(x_limit + axis)));
    require(size >= 1 && size <= most, name, '.', "xyz"[axis], " is ", size, ", but must be from 1 to ",
            most);
    ++axis;
  }
}

Extent grid_of(const CUDA_KERNEL_NODE_PARAMS_v3& params) {
  return {params.gridDimX, params.gridDimY, params.gridDimZ};
}

Extent block_of(const CUDA_KERNEL_NODE_PARAMS_v3& params) {
  return {params.blockDimX, params.blockDimY, params.blockDimZ};
}

std::span<const std::byte> packed_arguments(void** extra) {
  const void* data = nullptr;
  std::size_t size = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      data = extra[1];
    } else {
      require(extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE, "`extra` holds the unknown key ", extra[0]);
      size = at(static_cast<const std::size_t*>(extra[1]));
    }
  }
  return items(static_cast<const std::byte*>(data), size);
}

std::vector<detail::ArgumentSlice> read_slices(std::span<const std::byte> packed, std::size_t argument_size) {
  using Slice = detail::ArgumentSlice;
  constexpr std::string_view mark = Slice::mark;
  const std::size_t first = (argument_size + 7) / 8 * 8 + mark.size();
  if (packed.size() <= first || std::memcmp(&packed[first - mark.size()], mark.data(), mark.size()) != 0)
    return {};
  std::vector<Slice> slices;
  for (std::size_t at = first; at + sizeof(Slice) <= packed.size(); at += sizeof(Slice)) {
    Slice slice;
    std::memcpy(&slice, &packed[at], sizeof slice);
    if (slice.begin != 0) slices.push_back(slice);
  }
  return slices;
}

/// Code without checks does not say what it writes.
void count_all_as_written() {
  for (const auto& [address, allocation] : all_allocations()) {
    if (WrittenBytes* written = allocation->written()) written->mark(0, allocation->size);
  }
}

void launch(const CUDA_KERNEL_NODE_PARAMS_v3& params, std::span<const CUlaunchAttribute> attributes,
            CUstream handle) {
  Stream& stream = stream_for_work(handle);
  try {
    bool cooperative = false;
    for (const CUlaunchAttribute& attribute : attributes)
      apply_launch_attribute(attribute.id, attribute.value, cooperative);
    submit(stream, std::make_shared<KernelTask>(params, *stream.context, cooperative));
  } catch (const Failure& failure) {
    if (stream.capture) stream.capture->invalidate(failure.detail);  // A refused copy or fill does not.
    throw;
  }
}

}  // namespace

KernelTask::KernelTask(const CUDA_KERNEL_NODE_PARAMS_v3& params, Context& context, bool cooperative)
    : params_(params),
      cooperative_(cooperative),
      kernel_(get<Kernel>(params.func != nullptr ? static_cast<void*>(params.func) : params.kern)
                  .shared_from_this()),
      module_(*kernel_->library->on(context.device).module),
      code_(module_.kernels()[kernel_->index]) {
  check_shape(context.device);
  copy_arguments();
  params_.func = static_cast<CUfunction>(kernel_->handle());
  params_.kern = static_cast<CUkernel>(kernel_->handle());
  params_.ctx = context.handle();
  params_.kernelParams = argument_pointers_.data();
  params_.extra = nullptr;
}

void KernelTask::check_shape(CUdevice device) const {
  check_extent("grid", grid_of(params_), CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  check_extent("block", block_of(params_), CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
  const auto check_at_most = [&](std::size_t value, CUfunction_attribute limit, const char* unit) {
    const auto most = static_cast<std::size_t>(kernel_->attribute(limit, device));
    require(value <= most, "a block has ", value, unit, ", above the kernel's limit of ", most);
  };
  const std::size_t threads = block_of(params_).volume();
  check_at_most(threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, " threads");
  check_at_most(params_.sharedMemBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                " bytes of dynamic shared memory");
  if (!cooperative_) return;
  const int most = resident_blocks(*kernel_, device, threads, params_.sharedMemBytes) *
                   device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  if (grid_of(params_).volume() > static_cast<std::size_t>(most)) {
    fail(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "the grid has ", grid_of(params_).volume(),
         " blocks, but only ", most, " can run at once");
  }
}

void KernelTask::copy_arguments() {
  require(params_.kernelParams == nullptr || params_.extra == nullptr, "the arguments are given in two ways");
  arguments_.resize(code_.argument_size());
  const auto packed = packed_arguments(params_.extra);
  require(params_.kernelParams != nullptr || packed.size() >= arguments_.size(), "the kernel takes ",
          arguments_.size(), " bytes of arguments, but got ", packed.size());
  slices_ = read_slices(packed, arguments_.size());
  for (const auto& [offset, size] : code_.parameters) {
    const void* value =
        params_.kernelParams != nullptr ? params_.kernelParams[argument_pointers_.size()] : &packed[offset];
    require(value != nullptr, "the pointer to argument ", argument_pointers_.size(), " is null");
    argument_pointers_.push_back(std::memcpy(&arguments_[offset], value, size));
  }
}

CUgraphNodeParams KernelTask::node_params() const {
  CUgraphNodeParams params{.type = CU_GRAPH_NODE_TYPE_KERNEL};
  params.kernel = params_;
  return params;
}

void KernelTask::run(Context& context) const {
  GridServices services(context, arguments_);
  const bool is_checked = settings().checks && module_.memory_map() != nullptr;
  if (settings().checks && !is_checked) count_all_as_written();
  const GridLaunch grid{grid_of(params_), block_of(params_), params_.sharedMemBytes, cooperative_, arguments_,
                        is_checked,       slices_,           settings().worker_count};
  const Unlocked unlocked;
  if (const auto fault = run_grid(module_, code_, grid, services)) fail(fault->status, fault->text);
}

void apply_launch_attribute(CUlaunchAttributeID id, const CUlaunchAttributeValue& value, bool& cooperative) {
  switch (id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: cooperative = value.cooperative != 0; return;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      if ((value.clusterDim.x | value.clusterDim.y | value.clusterDim.z) == 0) return;
      unsupported("thread block clusters");
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT: unsupported("events as launch attributes");
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE: unsupported("nodes that kernels update");
    default: require(id <= CU_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE, "there is no launch attribute ", id);
  }
}

CPU_ENTRY(cuLaunchKernelEx, 11060, const CUlaunchConfig* config, CUfunction function, void** arguments,
          void** extra) {
  const CUlaunchConfig& c = at(config);
  launch({function, c.gridDimX, c.gridDimY, c.gridDimZ, c.blockDimX, c.blockDimY, c.blockDimZ,
          c.sharedMemBytes, arguments, extra},
         items(c.attrs, c.numAttrs), c.hStream);
}

CPU_ENTRY(cuLaunchKernel, 4000, CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
          unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_size, CUstream stream,
          void** arguments, void** extra) {
  launch({function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_size, arguments, extra}, {},
         stream);
}

CPU_ENTRY(cuLaunchCooperativeKernel, 9000, CUfunction function, unsigned grid_x, unsigned grid_y,
          unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_size,
          CUstream stream, void** arguments) {
  CUlaunchAttribute cooperative{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE};
  cooperative.value.cooperative = 1;
  launch({function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_size, arguments},
         {&cooperative, 1}, stream);
}

}  // namespace cuspid::cpu::driver

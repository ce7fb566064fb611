#include "cuspid/launch.hpp"

#include "batch/tape.hpp"
#include "launch/driver_config.hpp"
#include "launch/packed_arguments.hpp"
#include "memory/operands.hpp"
#include "order/enqueue.hpp"

namespace cuspid {
namespace {

/// The kernel's function if the stream's context is the current one, as a function needs; else the kernel,
/// which is also what a node should record.
CUfunction launch_target(const Kernel& kernel, const Stream& stream, const detail::Timeline* timeline) {
  if (timeline == nullptr || (!stream.is_default() && detail::current_context_handle() != timeline->context))
    return detail::as_function(kernel);
  CUfunction function = kernel.state().functions.find(kernel.native(), timeline->context_id);
  return function != nullptr ? function : detail::as_function(kernel);
}

auto operands_of(const Kernel& kernel, const detail::PackedArguments& packed) {
  return [&](const auto& visit) __attribute__((always_inline)) {
    visit(detail::Operand{.owner = &kernel.share(), .handle = kernel.native()});
    packed.for_each_operand([&](const Argument& argument, bool only_reads) __attribute__((always_inline)) {
      visit(detail::operand_of(argument, only_reads ? detail::Access::read : detail::Access::write));
    });
  };
}

/// False, with nothing done, unless a batch takes the launch.
[[gnu::noinline]] bool defer_launch(const Stream& stream, const LaunchConfig& config, const Kernel& kernel,
                                    std::span<const Argument> arguments) {
  const detail::Enqueue enqueue(stream, detail::StreamScope::KeepBacklog{});
  detail::Tape* tape = detail::Tape::of_this_thread(enqueue.timeline());
  if (tape == nullptr || !tape->wants(config)) return false;
  detail::PackedArguments packed(kernel.state(), stream, arguments);
  const detail::Visibility visibility =
      detail::visibility_of(kernel.state().plan(stream).parameters, arguments);
  const detail::DriverConfig checked(config, kernel, stream);
  const bool is_taken = tape->can_hide(visibility) && enqueue.defer(operands_of(kernel, packed), [&] {
    return tape->record(kernel, *checked.get(), {packed.bytes(), packed.size()}, visibility);
  });
  if (is_taken) kernel.state().suspect.note_queued(enqueue.timeline());
  return is_taken;
}

}  // namespace

void launch_with(const Stream& stream, const LaunchConfig& config, const Kernel& kernel,
                 std::span<const Argument> arguments) {
  if (detail::Backlog::any_is_open() && defer_launch(stream, config, kernel, arguments)) [[unlikely]]
    return;
  const detail::Enqueue enqueue(stream, detail::BacklogPause::ForKernel{});
  detail::PackedArguments packed(kernel.state(), stream, arguments);
  const detail::DriverConfig driver_config(config, kernel, stream);
  enqueue.run_with(detail::WorkKind::kernel, operands_of(kernel, packed), [&](const detail::Queue& queue) {
    const CUresult status =
        CUSPID_ENQUEUE_STATUS(queue, cuLaunchKernelEx, driver_config.get(),
                              launch_target(kernel, stream, enqueue.timeline()), nullptr, packed.extra());
    if (status != CUDA_SUCCESS) [[unlikely]]
      detail::explain_refusal(status, "launch", config, kernel, stream);
  });
  kernel.state().suspect.note_queued(enqueue.timeline());
  packed.note_writes();
  if (detail::Backlog::any_is_open()) [[unlikely]]
    detail::Tape::note_launched(enqueue.timeline(), kernel, *driver_config.get());
}

Stream implicit_stream(std::span<const Argument> arguments) {
  const ArrayFacts* decisive = nullptr;
  const auto weight = [](const ArrayFacts* array) {
    if (array == nullptr) return 0;
    return array->library != nullptr                  ? 3
           : array->producer && !array->outlives_work ? 2
           : array->space == MemorySpace::device      ? 1
                                                      : 0;
  };
  for_each_value(arguments, [&](const Argument& argument) {
    if (argument.kind == Argument::Kind::array && weight(argument.facts) > weight(decisive))
      decisive = argument.facts;
  });
  if (weight(decisive) > 1) return implicit_stream(*decisive);
  return implicit_stream(decisive != nullptr ? decisive->device_id : -1);
}

}  // namespace cuspid

// Puts into words what went wrong in a block.

#include <bit>
#include <csignal>

#include "common/text.hpp"
#include "execution/block_runner.hpp"

namespace cuspid::cpu {

void BlockRunner::report(CUresult status, std::string_view what) {
  halted_ = true;
  if (checker_ && checker_->unset_read()) return;  // That is the likely cause, and run() reports it.
  grid_.fail(status, place(), what);
}

void BlockRunner::report_deadlock() {
  for (unsigned first = 0; first < threads_.size(); first += warp_size) {
    const Warp& warp = workplace_.warps[first / warp_size];
    if (warp.waiting() == 0) continue;
    const auto lane = static_cast<unsigned>(std::countr_zero(warp.waiting()));
    current_ = &threads_[first + lane];
    report(CUDA_ERROR_LAUNCH_FAILED,
           text_of("its warp barrier can never complete: of the mask 0x", std::hex, warp.request(lane).mask,
                   ", the lanes 0x", warp.missing(lane), " wait at another barrier"));
    return;
  }
  current_ = at_barrier_.pop();
  report(CUDA_ERROR_LAUNCH_FAILED, text_of("its block barrier can never complete: ", at_grid_barrier_.size(),
                                           " of the block's threads wait at a grid barrier"));
}

void BlockRunner::report_signal(const CaughtSignal& signal) {
  const void* address = signal.address;
  if (signal.number == SIGFPE) {
    report(CUDA_ERROR_LAUNCH_FAILED, "divided an integer by zero, or the most negative one by -1");
  } else if (signal.number == SIGILL) {
    report(CUDA_ERROR_ILLEGAL_INSTRUCTION, "reached code that has no defined behaviour");
  } else if (signal.code == SI_KERNEL) {  // The processor gives no address for these.
    report(CUDA_ERROR_ILLEGAL_ADDRESS,
           "accessed memory through a wild pointer, or a vector at a misaligned one");
  } else if (stack_.overflows_at(address)) {
    report(CUDA_ERROR_ILLEGAL_ADDRESS, text_of("overflowed its stack of ", FiberStack::size, " bytes"));
  } else if (workplace_.dynamic_shared.is_just_after(address)) {
    report(CUDA_ERROR_ILLEGAL_ADDRESS,
           text_of("accessed byte ",
                   static_cast<const char*>(address) - static_cast<const char*>(*binding_.dynamic_shared),
                   " of dynamic shared memory, of which the launch asked for ",
                   grid_.launch().dynamic_shared_size, " bytes"));
  } else {
    report(CUDA_ERROR_ILLEGAL_ADDRESS,
           text_of("accessed ", address, ", ", grid_.host().describe_address(address)));
  }
}

}  // namespace cuspid::cpu

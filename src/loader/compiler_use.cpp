#include "loader/compiler_use.hpp"

#include <atomic>
#include <thread>

#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/toolchain.hpp"
#include "loader/driver.hpp"
#include "os/process.hpp"

namespace cuspid {
namespace {

constinit std::atomic<int> threads_in_compilers = 0;
constinit std::atomic<int> abandoned_compiles = 0;
constinit std::atomic<bool> compilers_closed = false;
constinit thread_local int compiler_use_depth = 0;

// The child of a fork has none of the other threads.
const bool forks_are_followed = (os::on_fork_in_child([] {
                                   threads_in_compilers = compiler_use_depth > 0 ? 1 : 0;
                                   abandoned_compiles = 0;
                                 }),
                                 true);

}  // namespace

detail::CompilerUse::CompilerUse() noexcept {
  if (compiler_use_depth++ > 0) return;
  ++threads_in_compilers;
  if (!compilers_closed) return;
  --threads_in_compilers;
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

detail::CompilerUse::~CompilerUse() {
  if (--compiler_use_depth == 0) --threads_in_compilers;
}

detail::AbandonedCompile::AbandonedCompile() noexcept { ++abandoned_compiles; }
detail::AbandonedCompile::~AbandonedCompile() { --abandoned_compiles; }

bool detail::driver_is_initialised() {
  if (!has_driver()) return false;
  const auto count_devices =
      reinterpret_cast<PFN_cuDeviceGetCount_v2000>(native::driver_symbol("cuDeviceGetCount", 2000));
  int count = 0;
  return count_devices != nullptr && count_devices(&count) == CUDA_SUCCESS;
}

void native::close_compilers() noexcept {
  compilers_closed = true;
  while (threads_in_compilers > abandoned_compiles) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  if (threads_in_compilers > 0) os::skip_exit_handlers();  // They would free what those threads use.
  ++compiler_use_depth;                                    // This thread may still destroy programs.
}

void detail::require_nvidia_compilers(std::string_view task) {
  if (native::backend() != native::Backend::cpu) return;
  throw Error(CUDA_ERROR_NOT_SUPPORTED, concat("CUDA_ERROR_NOT_SUPPORTED: ", task,
                                               " needs NVIDIA's compilers, and the CPU device only compiles ",
                                               "C++ source to 'cubin'; unset CUSPID_DEVICE to use them"));
}

}  // namespace cuspid

// The way into the driver: the library's exported functions, and what every entry point does first.

#include "driver/entry.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <string_view>
#include <thread>
#include <utility>

#include "driver/lock.hpp"
#include "driver/settings.hpp"

namespace cuspid::cpu::driver {
namespace {

enum class Phase { uninitialised, running, forked };
constinit std::atomic<Phase> phase = Phase::uninitialised;

// It has no destructor, because other destructors of a thread still call the driver.
struct CallerState {
  bool per_thread;
  bool in_callback;
  unsigned calls_until_failure;
  CUresult last_status;
  std::array<char, 2048> last_detail;
};
constinit thread_local CallerState caller{};

struct EntryAddresses {
  void* legacy;
  void* per_thread;
};

auto& entry_table() {
  static auto& table = *new std::map<std::string_view, std::map<int, EntryAddresses>>;
  return table;
}

CUresult report(CUresult status, std::string_view detail) {
  caller.last_status = status;
  caller.last_detail[detail.copy(caller.last_detail.data(), caller.last_detail.size() - 1)] = '\0';
  return status;
}

template <class Body>
CUresult status_of(Body body) noexcept {
  caller.last_status = CUDA_SUCCESS;
  try {
    return body();
  } catch (const Failure& failure) {
    return report(failure.status, failure.detail);
  } catch (const std::exception& error) {
    return report(CUDA_ERROR_OUT_OF_MEMORY, error.what());  // The host is out of memory or threads.
  }
}

/// Nothing could be done about the failure of a call that undoes another.
bool undoes(std::string_view name) {
  constexpr std::array words{"Destroy",    "Free", "Release",  "Unload",
                             "Unregister", "Pop",  "Exchange", "EndCapture"};
  return std::ranges::any_of(words, [&](const char* word) { return name.find(word) != name.npos; });
}

void check_caller(const char* name) {
  if (phase == Phase::uninitialised) fail(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
  if (phase == Phase::forked) fail(CUDA_ERROR_NOT_INITIALIZED);
  if (caller.in_callback) fail(CUDA_ERROR_NOT_PERMITTED, "a host callback must not call CUDA");
  if (caller.calls_until_failure == 0 || undoes(name)) return;
  if (--caller.calls_until_failure == 0) fail(CUDA_ERROR_UNKNOWN, "cuspidCpuFailCall asked for this failure");
}

CUresult initialise(unsigned flags) {
  return status_of([&] {
    require(flags == 0, "the flags are ", flags, ", but must be 0");
    if (settings().device_count == 0) fail(CUDA_ERROR_NO_DEVICE, "CUSPID_CPU_DEVICES is 0");
    Phase before = Phase::uninitialised;
    if (phase.compare_exchange_strong(before, Phase::running)) {
      pthread_atfork(nullptr, nullptr, [] { phase = Phase::forked; });
    }
    return before == Phase::forked ? CUDA_ERROR_NOT_INITIALIZED : CUDA_SUCCESS;
  });
}

CUresult get_driver_version(int* version) {
  return status_of([&] {
    at(version) = settings().driver_version;
    return CUDA_SUCCESS;
  });
}

// Stands in for every signature: the caller removes the arguments in all of Linux's calling conventions.
CUresult unsupported_entry() {
  return report(CUDA_ERROR_NOT_SUPPORTED, "the CPU device does not support this call");
}

/// Null if the driver that is imitated lacks the signature.
void* find_entry(std::string_view name, int version, bool per_thread) {
  const auto signatures = entry_table().find(name);
  if (signatures == entry_table().end()) return reinterpret_cast<void*>(&unsupported_entry);
  auto row = signatures->second.upper_bound(version);
  if (row == signatures->second.begin()) return reinterpret_cast<void*>(&unsupported_entry);
  --row;
  // The entry points that report a bad setting are older than any driver that can be asked for.
  if (row->first > 12000 && row->first > settings().driver_version) return nullptr;
  return per_thread ? row->second.per_thread : row->second.legacy;
}

const EntryRow init_row("cuInit", 2000, &initialise, &initialise);
const EntryRow version_row("cuDriverGetVersion", 2020, &get_driver_version, &get_driver_version);
const EntryRow lookup_row("cuGetProcAddress", 12000, &cuGetProcAddress_v2, &cuGetProcAddress_v2);

}  // namespace

void EntryRow::add(const char* name, int version, void* legacy, void* per_thread) {
  entry_table()[name][version] = {legacy, per_thread};
}

bool null_stream_is_per_thread() { return caller.per_thread; }

void call_back(CUhostFn function, void* data) {
  const Unlocked unlocked;
  caller.in_callback = true;
  function(data);
  caller.in_callback = false;
}

CUresult enter(const char* name, bool per_thread, CUresult (*body)(const void*),
               const void* closure) noexcept {
  const CUresult status = status_of([&] {
    check_caller(name);
    caller.per_thread = per_thread;
    const std::scoped_lock lock(driver_mutex);
    return body(closure);
  });
  // A caller that polls would keep a core from the work that it waits for.
  if (status == CUDA_ERROR_NOT_READY) std::this_thread::yield();
  return status;
}

extern "C" {

[[gnu::visibility("default")]] CUresult cuGetProcAddress_v2(const char* symbol, void** pfn, int cudaVersion,
                                                            cuuint64_t flags,
                                                            CUdriverProcAddressQueryResult* symbolStatus) {
  if (symbol == nullptr || pfn == nullptr) return CUDA_ERROR_INVALID_VALUE;
  try {
    *pfn = find_entry(symbol, cudaVersion, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
  } catch (const Failure& failure) {
    return report(failure.status, failure.detail);
  }
  store_if_asked(symbolStatus,
                 *pfn != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  return CUDA_SUCCESS;
}

/// What there is to add to `status`, if this thread's last call gave it; else an empty string.
[[gnu::visibility("default")]] const char* cuspidCpuErrorDetail(CUresult status) {
  return status != CUDA_SUCCESS && status == caller.last_status ? caller.last_detail.data() : "";
}

/// For tests: makes this thread's `n`-th call from now fail with CUDA_ERROR_UNKNOWN, or none if `n` is 0.
/// Calls that release something are not counted. Returns how many calls the previous request still lacked.
[[gnu::visibility("default")]] unsigned cuspidCpuFailCall(unsigned n) {
  return std::exchange(caller.calls_until_failure, n);
}
}

}  // namespace cuspid::cpu::driver

#include "cuspid/checkpoint.hpp"

#include <bit>
#include <charconv>
#include <climits>

#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "loader/entries/checkpoint.hpp"

namespace cuspid::checkpoint {
namespace {

template <class Entry, class Argument>
void call(const char* action, Entry& entry, int pid, Argument* argument) {
  detail::require_driver({12, 8}, "checkpointing is not supported: it");
  const CUresult status = entry(pid, argument);
  if (status == CUDA_ERROR_NOT_SUPPORTED) {
    fail<std::runtime_error>(action, " process ", pid,
                             " is not supported by this driver, or with the resources that it uses");
  }
  detail::check(status, concat(action, " process ", pid).c_str());
}

}  // namespace

Uuid Uuid::parse(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '-');
  Uuid uuid;
  bool is_valid = digits.size() == 2 * uuid.bytes.size();
  for (std::size_t i = 0; is_valid && i < uuid.bytes.size(); ++i) {
    const char* pair = digits.data() + 2 * i;
    is_valid = std::from_chars(pair, pair + 2, uuid.bytes[i], 16).ptr == pair + 2;
  }
  if (!is_valid) fail<std::invalid_argument>("a GPU UUID must have 32 hex digits, got '", text, "'");
  return uuid;
}

Process::Process(long long pid) : pid_(static_cast<int>(pid)) {
  if (pid < 1 || pid > INT_MAX)
    fail<std::invalid_argument>("pid must be a positive int up to ", INT_MAX, ", got ", pid);
}

State Process::state() const {
  CUprocessState state{};
  call("reading the state of", detail::cuCheckpointProcessGetState_entry, pid_, &state);
  return static_cast<State>(state);
}

int Process::restore_thread_id() const {
  int thread = 0;
  call("finding the restore thread of", detail::cuCheckpointProcessGetRestoreThreadId_entry, pid_, &thread);
  return thread;
}

void Process::lock(std::chrono::milliseconds timeout) const {
  if (timeout.count() < 0 || timeout.count() > UINT_MAX)
    fail<std::invalid_argument>("timeout_ms must be >= 0 and at most ", UINT_MAX, ", got ", timeout.count());
  CUcheckpointLockArgs arguments{.timeoutMs = static_cast<unsigned>(timeout.count())};
  call("locking", detail::cuCheckpointProcessLock_entry, pid_, &arguments);
}

void Process::checkpoint() const {
  CUcheckpointCheckpointArgs arguments{};
  call("checkpointing", detail::cuCheckpointProcessCheckpoint_entry, pid_, &arguments);
}

void Process::restore(const std::vector<GpuMove>& moves) const {
  std::vector<CUcheckpointGpuPair> pairs;
  pairs.reserve(moves.size());
  for (const GpuMove& move : moves) pairs.push_back(std::bit_cast<CUcheckpointGpuPair>(move));
  if (!moves.empty()) detail::require_driver({13, 0}, "restoring onto other GPUs is not supported: it");
  CUcheckpointRestoreArgs arguments{pairs.empty() ? nullptr : pairs.data(),
                                    static_cast<unsigned>(pairs.size())};
  call("restoring", detail::cuCheckpointProcessRestore_entry, pid_, &arguments);
}

void Process::unlock() const {
  CUcheckpointUnlockArgs arguments{};
  call("unlocking", detail::cuCheckpointProcessUnlock_entry, pid_, &arguments);
}

}  // namespace cuspid::checkpoint

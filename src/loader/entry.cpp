#include "loader/entry.hpp"

namespace cuspid::detail {
namespace {

constinit std::atomic<EntryBase*> resolved_entries = nullptr;

}  // namespace

void* EntryBase::resolve() {
  void* found = lookup_(name_, version_);
  if (!listed_.test_and_set()) {
    next_ = resolved_entries.load();
    while (!resolved_entries.compare_exchange_weak(next_, this)) {
    }
  }
  address_.store(found, std::memory_order_release);
  return found;
}

void EntryBase::forget_all() noexcept {
  for (EntryBase* entry = resolved_entries; entry != nullptr; entry = entry->next_) entry->address_ = nullptr;
}

}  // namespace cuspid::detail

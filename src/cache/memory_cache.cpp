#include <list>
#include <mutex>
#include <unordered_map>

#include "cuspid/program_cache.hpp"

namespace cuspid {

struct MemoryCache::State {
  using Entries = std::list<std::pair<std::string, CacheEntry>>;

  std::mutex mutex;
  Entries entries;  // Most recently used first.
  std::unordered_map<std::string_view, Entries::iterator> index;
  std::uint64_t bytes = 0;

  bool remove(std::string_view key) {
    const auto found = index.find(key);
    if (found == index.end()) return false;
    const auto entry = found->second;
    bytes -= entry->second.value.size();
    index.erase(found);
    entries.erase(entry);
    return true;
  }
};

MemoryCache::MemoryCache(std::optional<std::uint64_t> max_size)
    : BoundedCache(max_size), state_(std::make_unique<State>()) {}
MemoryCache::~MemoryCache() = default;

std::optional<CacheEntry> MemoryCache::get(std::string_view key) {
  const std::scoped_lock lock(state_->mutex);
  const auto found = state_->index.find(key);
  if (found == state_->index.end()) return std::nullopt;
  state_->entries.splice(state_->entries.begin(), state_->entries, found->second);
  return found->second->second;
}

void MemoryCache::put(std::string_view key, const CacheEntry& entry) {
  const std::scoped_lock lock(state_->mutex);
  state_->remove(key);
  if (!fits(entry.value.size())) return;
  state_->entries.emplace_front(key, entry);
  state_->index.emplace(state_->entries.front().first, state_->entries.begin());
  state_->bytes += entry.value.size();
  while (!fits(state_->bytes)) state_->remove(state_->entries.back().first);
}

bool MemoryCache::erase(std::string_view key) {
  const std::scoped_lock lock(state_->mutex);
  return state_->remove(key);
}

void MemoryCache::clear() {
  const std::scoped_lock lock(state_->mutex);
  state_->index.clear();
  state_->entries.clear();
  state_->bytes = 0;
}

BoundedCache::Usage MemoryCache::usage() const {
  const std::scoped_lock lock(state_->mutex);
  return {state_->entries.size(), state_->bytes};
}

}  // namespace cuspid

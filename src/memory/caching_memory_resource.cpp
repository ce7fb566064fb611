#include "cuspid/caching_memory_resource.hpp"

#include <bit>
#include <list>
#include <unordered_map>

#include "base/capture.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "loader/backend.hpp"
#include "memory/allocation.hpp"
#include "order/retirement.hpp"
#include "order/stream_state.hpp"

namespace cuspid {
namespace {

std::size_t block_size(std::size_t size) noexcept {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(size) / 8, 512);
  return std::max(size, (size + step - 1) & ~(step - 1));  // Rounding can wrap around.
}

/// Whether memory freed on `stream` can wait in the cache. A borrowed stream may be destroyed meanwhile, and
/// the per-thread one is another queue in each thread.
bool can_cache_on(const Stream& stream) {
  const detail::StreamState& state = stream.state();
  return detail::handle_of(stream) != CU_STREAM_PER_THREAD && (state.context || state.owner);
}

/// Tells streams apart, also the default ones of several contexts.
const void* shelf_key(const Stream& stream) {
  if (!stream.is_default()) return detail::handle_of(stream);
  const std::optional<Context>& context = stream.state().context;
  return context && detail::handle_of(stream) != CU_STREAM_PER_THREAD ? context->native() : nullptr;
}

}  // namespace

namespace detail {

/// The bookkeeping. Its lock is never held across a driver call, so blocks are freed by the caller.
class BlockCache {
 public:
  /// A block on its way upstream, and the stream that used it last.
  using Evicted = std::vector<std::pair<Buffer, Stream>>;

  explicit BlockCache(std::size_t limit) : limit_(limit) {}

  void* take(std::size_t size, const Stream& stream) {
    const std::scoped_lock lock(mutex_);
    Shelf* shelf = find_shelf(stream);
    if (shelf == nullptr) return nullptr;
    const auto bin = shelf->by_size.find(size);
    if (bin == shelf->by_size.end() || bin->second.empty()) return nullptr;
    Block& block = *bin->second.back();
    bin->second.pop_back();
    block.is_cached = false;
    statistics_.cached_bytes -= size;
    statistics_.used_bytes += size;
    ++statistics_.hits;
    return block.memory.address();
  }

  void* add(Buffer memory, const Stream& stream) {
    // The block must not keep its first stream alive. It is given the right one when it leaves.
    memory.state().move_to(default_stream_in(stream.context(), CU_STREAM_LEGACY), true);
    const std::scoped_lock lock(mutex_);
    void* data = memory.address();
    statistics_.used_bytes += memory.size();
    ++statistics_.misses;
    blocks_.emplace(data, Block{std::move(memory)});
    return data;
  }

  /// Returns the block if it cannot stay.
  std::optional<Buffer> put(void* data, const Stream& stream) {
    const bool may_stay = can_cache_on(stream);
    const std::scoped_lock lock(mutex_);
    const auto found = blocks_.find(data);
    if (found == blocks_.end() || found->second.is_cached)
      fail<std::invalid_argument>(native::hex(data),
                                  " is not a live allocation of this CachingMemoryResource");
    Block& block = found->second;
    const std::size_t size = block.memory.size();
    statistics_.used_bytes -= size;
    if (!may_stay || size > limit_ - statistics_.cached_bytes || size != block_size(size))
      return std::move(blocks_.extract(found).mapped().memory);
    Shelf* shelf = find_shelf(stream);
    if (shelf == nullptr) shelf = by_stream_[shelf_key(stream)] = &shelves_.emplace_back(stream);
    shelf->by_size[size].push_back(&block);
    block.is_cached = true;
    statistics_.cached_bytes += size;
    return std::nullopt;
  }

  /// Takes out everything, or only what waits on streams that nobody can use any more. For that it looks at a
  /// few shelves in turn, which is enough as each new one comes with a miss.
  Evicted evict(bool only_abandoned) {
    constexpr std::size_t shelves_per_look = 8;
    std::list<Shelf> removed;  // Dropped after the lock, as that may destroy streams.
    Evicted evicted;
    const std::scoped_lock lock(mutex_);
    for (std::size_t left = std::min(shelves_.size(), only_abandoned ? shelves_per_look : SIZE_MAX);
         left != 0; --left) {
      const auto shelf = shelves_.begin();
      if (only_abandoned && !shelf->is_abandoned()) {
        shelves_.splice(shelves_.end(), shelves_, shelf);
        continue;
      }
      by_stream_.erase(shelf_key(shelf->stream));
      for (const auto& [size, bin] : shelf->by_size) {
        statistics_.cached_bytes -= size * bin.size();
        for (Block* block : bin)
          evicted.emplace_back(std::move(blocks_.extract(block->memory.address()).mapped().memory),
                               shelf->stream);
      }
      removed.splice(removed.end(), shelves_, shelf);
    }
    return evicted;
  }

  CacheStatistics statistics() {
    const std::scoped_lock lock(mutex_);
    return statistics_;
  }

  const bool is_on_cpu = native::backend() == native::Backend::cpu;

 private:
  struct Block {
    Buffer memory;
    bool is_cached = false;
  };

  /// The free blocks of one stream, which it keeps alive so that no other stream can get its handle.
  struct Shelf {
    Stream stream;
    std::unordered_map<std::size_t, std::vector<Block*>> by_size = {};

    [[nodiscard]] bool is_abandoned() const {
      return !stream.is_default() && stream.share().use_count() == 1;
    }
  };

  Shelf* find_shelf(const Stream& stream) {
    const auto found = by_stream_.find(shelf_key(stream));
    return found != by_stream_.end() ? found->second : nullptr;
  }

  std::size_t limit_;
  std::mutex mutex_;
  std::unordered_map<void*, Block> blocks_;
  std::list<Shelf> shelves_;
  std::unordered_map<const void*, Shelf*> by_stream_;
  CacheStatistics statistics_;
};

}  // namespace detail

namespace {

[[gnu::cold]] void mark_unset(void* data, std::size_t size, const Stream& stream) {
  const detail::StreamScope scope(stream);
  detail::mark_unset_on_cpu(data, size, scope.handle());
}

void give_back(detail::BlockCache::Evicted evicted) {
  for (auto& [memory, stream] : evicted) memory.close(stream);
}

}  // namespace

CachingMemoryResource::CachingMemoryResource(std::shared_ptr<MemoryResource> upstream,
                                             std::size_t max_cached_bytes)
    : upstream_(std::move(upstream)), cache_(std::make_unique<detail::BlockCache>(max_cached_bytes)) {
  if (!upstream_) throw std::invalid_argument("a CachingMemoryResource needs an upstream resource");
}

CachingMemoryResource::~CachingMemoryResource() { trim(); }

Buffer CachingMemoryResource::allocate(std::size_t size, const Stream& stream) {
  auto self = shared_from_this();
  const Stream home = stream.bound();
  // Asking the driver about a stream that other code has may wait behind a callback.
  const detail::Timeline* known = home.state().timeline;
  std::optional<native::HostUnlocked> unlocked;
  if (!home.is_default() && (known == nullptr || known->kind == detail::Timeline::Kind::borrowed))
    unlocked.emplace();
  const detail::StreamScope scope(home, detail::StreamScope::KeepBacklog{});
  detail::Timeline* timeline = scope.timeline();
  if (timeline == nullptr)
    throw std::runtime_error(
        "memory cannot be allocated on a capturing stream; allocate before the capture, or use "
        "GraphMemoryResource");
  void* data = size == 0 ? nullptr : cache_->take(block_size(size), home);
  if (data != nullptr && cache_->is_on_cpu) [[unlikely]]
    mark_unset(data, size, home);
  if (data == nullptr && size > 0) data = allocate_upstream(size, home);
  return detail::adopt(data, size, std::move(self), home, timeline);
}

void* CachingMemoryResource::allocate_upstream(std::size_t size, const Stream& stream) {
  const native::HostUnlocked unlocked;
  // An upstream that rounds up gives more, and a block must be filed under the size that will ask for it.
  const auto add_block = [&](std::size_t bytes) {
    return cache_->add(upstream_->allocate(bytes, stream).slice(0, bytes), stream);
  };
  give_back(cache_->evict(true));
  try {
    return add_block(block_size(size));
  } catch (const OutOfMemory&) {
    detail::release_all_kept();
    trim_and_wait();
    return add_block(size);
  }
}

void CachingMemoryResource::deallocate(void* data, std::size_t /*size*/, const Stream& stream) {
  if (data == nullptr) return;
  if (auto surplus = cache_->put(data, stream)) surplus->close(stream);
}

void CachingMemoryResource::trim() { give_back(cache_->evict(false)); }
// A pool can hand out what another stream freed only once that stream has got there.
void CachingMemoryResource::trim_and_wait() {
  detail::BlockCache::Evicted evicted = cache_->evict(false);
  for (auto& [memory, last_user] : evicted) memory.close(last_user);
  const detail::RelaxedCaptureScope relaxed;
  const Stream* previous = nullptr;
  for (const auto& [_, last_user] : evicted) {
    if (previous != nullptr && shelf_key(*previous) == shelf_key(last_user)) continue;
    previous = &last_user;
    if (!detail::is_held_by_capture(detail::StreamScope(last_user).handle())) last_user.sync();
  }
}

CacheStatistics CachingMemoryResource::statistics() const { return cache_->statistics(); }

}  // namespace cuspid

#include "cuspid/caching_memory_resource.hpp"

#include <bit>
#include <list>
#include <unordered_map>

#include "base/capture.hpp"
#include "base/stream_state.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "memory/allocation.hpp"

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
  return stream.native() != CU_STREAM_PER_THREAD && (state.context || state.owner);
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
    return block.memory.native();
  }

  void* add(Buffer memory, const Stream& stream) {
    // The block must not keep its first stream alive. It is given the right one when it leaves.
    memory.set_deallocation_stream(stream.device().default_stream());
    const std::scoped_lock lock(mutex_);
    void* data = memory.native();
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
    (shelf != nullptr ? *shelf : shelves_.emplace_front(stream)).by_size[size].push_back(&block);
    block.is_cached = true;
    statistics_.cached_bytes += size;
    return std::nullopt;
  }

  /// Takes out everything, or only what waits on streams that nobody can use any more.
  Evicted evict(bool only_abandoned) {
    std::list<Shelf> removed;  // Dropped after the lock, as that may destroy streams.
    Evicted evicted;
    const std::scoped_lock lock(mutex_);
    for (auto next = shelves_.begin(); next != shelves_.end();) {
      const auto shelf = next++;
      if (only_abandoned && !shelf->is_abandoned()) continue;
      for (const auto& [size, bin] : shelf->by_size) {
        statistics_.cached_bytes -= size * bin.size();
        for (Block* block : bin)
          evicted.emplace_back(std::move(blocks_.extract(block->memory.native()).mapped().memory),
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
    for (Shelf& shelf : shelves_) {
      if (shelf.stream.native() == stream.native() &&
          (!stream.is_default() || shelf.stream.state().context == stream.state().context)) {
        return &shelf;
      }
    }
    return nullptr;
  }

  std::size_t limit_;
  std::mutex mutex_;
  std::unordered_map<void*, Block> blocks_;
  std::list<Shelf> shelves_;
  CacheStatistics statistics_;
};

}  // namespace detail

namespace {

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
  Stream home = stream.bound();
  // Another library may be capturing a stream of its own.
  if ((detail::any_capture_is_open() || !home.has_own_context()) && home.is_capturing())
    throw std::runtime_error("a cache cannot allocate on a capturing stream; use GraphMemoryResource there");
  void* data = size == 0 ? nullptr : cache_->take(block_size(size), home);
  if (data == nullptr && size > 0) data = allocate_upstream(size, home);
  return Buffer::adopt(data, size, std::move(self), std::move(home));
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
    // A pool can hand out what another stream freed only once that stream has got there.
    for (auto& [memory, last_user] : cache_->evict(false)) {
      memory.close(last_user);
      if (!last_user.is_capturing()) last_user.sync();
    }
    return add_block(size);
  }
}

void CachingMemoryResource::deallocate(void* data, std::size_t /*size*/, const Stream& stream) {
  if (data == nullptr) return;
  if (auto surplus = cache_->put(data, stream)) surplus->close(stream);
}

void CachingMemoryResource::trim() { give_back(cache_->evict(false)); }
CacheStatistics CachingMemoryResource::statistics() const { return cache_->statistics(); }

}  // namespace cuspid

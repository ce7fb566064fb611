#include "cuspid/program_cache.hpp"

#include <charconv>

#include "cache/entry_format.hpp"
#include "cuspid/native/text.hpp"
#include "os/process.hpp"

namespace cuspid {

CacheEntry CacheEntry::of(const ObjectCode& code) {
  return {code.image(), detail::encode_notes(code.info())};
}

BoundedCache::BoundedCache(std::optional<std::uint64_t> max_size) : max_size_(max_size) {
  if (max_size == 0U) throw std::invalid_argument("a cache's size cap must be positive, got 0");
}

std::unique_ptr<DiskCache> default_cache() {
  std::uint64_t max_size = std::uint64_t{1} << 30;
  if (const auto text = os::environment("CUSPID_CACHE_SIZE")) {
    const char* end = text->data() + text->size();
    if (const auto parsed = std::from_chars(text->data(), end, max_size);
        parsed.ec != std::errc() || parsed.ptr != end) {
      fail<std::invalid_argument>("CUSPID_CACHE_SIZE is '", *text,
                                  "', but must be a number of bytes, or 0 for no cache");
    }
  }
  return max_size == 0 ? nullptr : std::make_unique<DiskCache>(DiskCache::default_folder(), max_size);
}

}  // namespace cuspid

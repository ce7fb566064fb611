#include "execution/canary_watch.hpp"

#include <algorithm>
#include <cstring>

namespace cuspid::cpu {
namespace {

constexpr std::size_t max_watched_buffers = 16;

const void* damage_in(std::span<const std::byte> padding) {
  // Equal to itself moved by one byte means that all bytes are the same.
  if (padding.front() == canary && std::memcmp(padding.data(), padding.data() + 1, padding.size() - 1) == 0) {
    return nullptr;
  }
  return std::to_address(std::ranges::find_if(padding, [](std::byte byte) { return byte != canary; }));
}

}  // namespace

CanaryWatch::CanaryWatch(std::span<const std::byte> arguments, GridHost& host) {
  const void* word = nullptr;  // Any word may be a pointer, also inside a struct.
  for (; arguments.size() >= sizeof word && paddings_.size() < max_watched_buffers;
       arguments = arguments.subspan(sizeof word)) {
    std::memcpy(static_cast<void*>(&word), arguments.data(), sizeof word);
    const std::span<const std::byte> padding = host.padding_after(word);
    // Earlier damage is not the work of this kernel's threads.
    if (!padding.empty() && damage_in(padding) == nullptr) paddings_.push_back(padding);
  }
}

const void* CanaryWatch::find_damage() const {
  for (const std::span<const std::byte> padding : paddings_) {
    if (const void* damage = damage_in(padding)) return damage;
  }
  return nullptr;
}

}  // namespace cuspid::cpu

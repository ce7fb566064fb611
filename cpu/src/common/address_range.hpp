#pragma once

#include <cstddef>
#include <cstdint>

namespace cuspid::cpu {

inline std::uintptr_t number_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

struct AddressRange {
  std::uintptr_t begin = 0;
  std::size_t size = 0;

  [[nodiscard]] std::uintptr_t end() const { return begin + size; }
  [[nodiscard]] bool holds(const AddressRange& part) const {
    const std::size_t offset = part.begin - begin;
    return offset < size && part.size <= size - offset;
  }
  [[nodiscard]] std::size_t distance_to(std::uintptr_t address) const {
    return address < begin ? begin - address : address < end() ? 0 : address - end() + 1;
  }
};

}  // namespace cuspid::cpu

#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>
#include <vector>

#include "base/argument_slice.hpp"
#include "cuspid/strided_layout.hpp"

namespace cuspid::detail {

/// Writes the ArgumentSlices behind a kernel's packed arguments.
class SliceTable {
 public:
  /// Of arguments and table together, with a row for each pointer that the arguments have room for.
  static std::size_t end_after(std::size_t argument_size) {
    const std::size_t words = (argument_size + 7) / 8;
    return words == 0 ? 0 : 8 * words + mark.size() + std::min(words, most_rows) * sizeof(ArgumentSlice);
  }

  SliceTable(std::byte* arguments, std::size_t argument_size)
      : free_(arguments + (argument_size + 7) / 8 * 8, arguments + end_after(argument_size)) {
    std::fill(arguments + argument_size, std::to_address(free_.end()), std::byte{0});
    append(mark.data(), mark.size());
  }

  /// A kernel may use all of the allocation of an array that is left out. `layout` tells the gaps.
  void add(ArgumentSlice slice, const StridedLayout* layout = nullptr) {
    if (layout != nullptr && layout->volume() != 0)
      std::ranges::copy(axes_with_gaps(*layout), slice.axes.begin());
    append(&slice, sizeof slice);
  }

 private:
  using Axis = ArgumentSlice::Axis;

  static constexpr std::string_view mark = ArgumentSlice::mark;
  static constexpr std::size_t most_rows = 64;

  /// None if the axes are interleaved.
  static std::vector<Axis> axes_with_gaps(const StridedLayout& layout) {
    std::vector<std::pair<std::size_t, std::size_t>> steps;
    for (std::size_t i = 0; i < layout.ndim(); ++i) {
      if (layout.shape()[i] > 1 && layout.strides()[i] != 0)
        steps.emplace_back(std::abs(layout.strides()[i] * layout.itemsize()), layout.shape()[i]);
    }
    std::ranges::sort(steps);
    std::vector<Axis> axes;
    auto used = static_cast<std::size_t>(layout.itemsize());
    for (const auto& [stride, extent] : steps) {
      if (stride < used) return {};
      if (stride > used || !axes.empty()) axes.insert(axes.begin(), {stride, used});
      used += stride * (extent - 1);
    }
    axes.resize(std::min(axes.size(), ArgumentSlice().axes.size()));
    return axes;
  }

  void append(const void* bytes, std::size_t size) {
    if (size > free_.size()) return;
    std::memcpy(free_.data(), bytes, size);
    free_ = free_.subspan(size);
  }

  std::span<std::byte> free_;
};

}  // namespace cuspid::detail

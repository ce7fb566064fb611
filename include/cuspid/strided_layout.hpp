#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "cuspid/export.hpp"

namespace cuspid {

/// A number for each axis.
using Extents = std::vector<std::int64_t>;

/// Python's `start:stop:step`.
struct Slice {
  std::optional<std::int64_t> start = std::nullopt;
  std::optional<std::int64_t> stop = std::nullopt;
  std::int64_t step = 1;
};

/// One position, which drops its axis, or a range. Negative numbers count from the end.
using Index = std::variant<std::int64_t, Slice>;

/// Where the elements of an array lie. Strides and offsets count elements. The methods that make another
/// layout never move data, and throw std::invalid_argument where that would be needed.
class CUSPID_API StridedLayout {
 public:
  using Numbers = std::span<const std::int64_t>;
  static constexpr std::size_t max_rank = 64;

  /// Without strides it is in C order. Refuses negative extents, and sizes beyond 2**63 bytes.
  StridedLayout(Numbers shape, const std::optional<Numbers>& strides, std::int64_t itemsize,
                std::int64_t slice_offset = 0);
  StridedLayout(const Extents& shape, std::int64_t itemsize) : StridedLayout(shape, std::nullopt, itemsize) {}
  static StridedLayout from_byte_strides(Numbers shape, Numbers strides, std::int64_t itemsize);
  /// Without gaps; `order` lists the axes from the slowest to the fastest.
  static StridedLayout dense(Numbers shape, std::int64_t itemsize, const Extents& order);

  [[nodiscard]] std::size_t ndim() const noexcept { return rank_; }
  [[nodiscard]] Numbers shape() const noexcept { return {numbers(), rank_}; }
  [[nodiscard]] Numbers strides() const noexcept { return {numbers() + rank_, rank_}; }
  [[nodiscard]] Extents strides_in_bytes() const;
  /// False if the strides were left to be worked out.
  [[nodiscard]] bool has_strides() const noexcept { return has_strides_; }
  [[nodiscard]] std::int64_t itemsize() const noexcept { return itemsize_; }
  /// How far slicing has moved the first element.
  [[nodiscard]] std::int64_t slice_offset() const noexcept { return slice_offset_; }
  [[nodiscard]] std::int64_t volume() const noexcept { return volume_; }

  /// The lowest and highest offset of an element; (0, -1) without any.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> offset_bounds() const noexcept;
  /// Throws if an element lies before the start.
  [[nodiscard]] std::int64_t required_size_in_bytes() const;
  /// The axes from the slowest to the fastest.
  [[nodiscard]] Extents stride_order() const;

  static bool is_contiguous_c(Numbers shape, Numbers strides) noexcept;
  [[nodiscard]] bool is_contiguous_c() const noexcept { return is_contiguous_c(shape(), strides()); }
  [[nodiscard]] bool is_contiguous_f() const;
  /// In some order of its axes.
  [[nodiscard]] bool is_contiguous_any() const;
  /// True only if no two elements share an offset. Interleaved axes count as sharing.
  [[nodiscard]] bool is_unique() const;

  /// Throws std::out_of_range for a position beyond its axis.
  [[nodiscard]] StridedLayout sliced(const std::vector<Index>& indices) const;
  [[nodiscard]] StridedLayout permuted(const Extents& order) const;
  /// One extent may be -1.
  [[nodiscard]] StridedLayout reshaped(Extents shape) const;
  [[nodiscard]] StridedLayout broadcast_to(const Extents& shape) const;
  [[nodiscard]] StridedLayout squeezed() const;
  /// `axes` are positions in the result.
  [[nodiscard]] StridedLayout unsqueezed(const Extents& axes) const;
  /// Bit i is set if axis i can merge into the one before it.
  [[nodiscard]] std::uint64_t flattened_axis_mask() const noexcept;
  [[nodiscard]] StridedLayout flattened(std::uint64_t mask = UINT64_MAX) const;
  /// The same bytes as wider or narrower elements along `axis`, whose stride must be 1.
  [[nodiscard]] StridedLayout repacked(std::int64_t itemsize, std::uintptr_t address = 0,
                                       std::int64_t axis = -1, bool keep_dim = true) const;
  /// The widest elements that repacked() can give.
  [[nodiscard]] std::int64_t max_compatible_itemsize(std::int64_t limit = 16, std::uintptr_t address = 0,
                                                     std::int64_t axis = -1) const;
  /// `axis` as a position from the front.
  [[nodiscard]] std::size_t axis_index(std::int64_t axis) const;

  bool operator==(const StridedLayout&) const = default;

 private:
  [[nodiscard]] const std::int64_t* numbers() const noexcept {
    return many_.empty() ? few_.data() : many_.data();
  }

  // The shape, then the strides. Up to four axes need no allocation.
  std::array<std::int64_t, 8> few_{};
  Extents many_;
  std::size_t rank_;
  std::int64_t itemsize_;
  std::int64_t slice_offset_;
  std::int64_t volume_ = 1;
  bool has_strides_;
};

/// As Python writes a tuple.
CUSPID_API std::string to_string(StridedLayout::Numbers numbers);

}  // namespace cuspid

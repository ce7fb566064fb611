// What a layout is. layout_transforms.cpp makes one from another.

#include "cuspid/strided_layout.hpp"

#include <algorithm>
#include <numeric>

#include "cuspid/native/text.hpp"

namespace cuspid {
namespace {

[[noreturn]] void refuse_size(StridedLayout::Numbers shape, std::optional<StridedLayout::Numbers> strides,
                              std::int64_t itemsize) {
  fail<std::overflow_error>("an array of shape ", to_string(shape),
                            strides ? ", strides " + to_string(*strides) : "", " and itemsize ", itemsize,
                            " reaches beyond 2**63 bytes");
}

}  // namespace

StridedLayout::StridedLayout(Numbers shape, const std::optional<Numbers>& strides, std::int64_t itemsize,
                             std::int64_t slice_offset)
    : rank_(shape.size()),
      itemsize_(itemsize),
      slice_offset_(slice_offset),
      has_strides_(strides.has_value()) {
  const std::size_t rank = shape.size();
  if (itemsize < 1) fail<std::invalid_argument>("itemsize must be positive, got ", itemsize);
  if (rank > max_rank) fail<std::invalid_argument>("an array has at most ", max_rank, " axes, got ", rank);
  if (strides && strides->size() != rank) {
    fail<std::invalid_argument>("strides ", to_string(*strides), " must have the same length as shape ",
                                to_string(shape));
  }
  if (2 * rank > few_.size()) many_.resize(2 * rank);
  std::int64_t* const stored = many_.empty() ? few_.data() : many_.data();
  // Every later product stays in range if these two do.
  std::int64_t dense_stride = 1;
  std::int64_t reach = 1;
  bool overflows = slice_offset == INT64_MIN || __builtin_add_overflow(reach, std::abs(slice_offset), &reach);
  for (std::size_t axis = rank; axis-- > 0;) {
    const std::int64_t extent = shape[axis];
    if (extent < 0) fail<std::invalid_argument>("extents must be non-negative, got shape ", to_string(shape));
    const std::int64_t stride = strides ? (*strides)[axis] : dense_stride;
    stored[axis] = extent;
    stored[rank + axis] = stride;
    std::int64_t span = 0;
    overflows = overflows || stride == INT64_MIN || __builtin_mul_overflow(stride, itemsize, &span) ||
                __builtin_mul_overflow(std::abs(stride), std::max<std::int64_t>(extent - 1, 0), &span) ||
                __builtin_add_overflow(reach, span, &reach) ||
                __builtin_mul_overflow(dense_stride, std::max<std::int64_t>(extent, 1), &dense_stride);
    if (extent == 0) volume_ = 0;
  }
  volume_ *= dense_stride;
  if (overflows || __builtin_mul_overflow(std::max(reach, dense_stride), itemsize, &reach))
    refuse_size(shape, strides, itemsize);
}

StridedLayout StridedLayout::from_byte_strides(Numbers shape, Numbers strides, std::int64_t itemsize) {
  if (itemsize < 1) fail<std::invalid_argument>("itemsize must be positive, got ", itemsize);
  Extents in_elements;
  for (const std::int64_t stride : strides) {
    if (stride % itemsize != 0)
      fail<std::invalid_argument>("strides must be divisible by itemsize ", itemsize, ", got ",
                                  to_string(strides));
    in_elements.push_back(stride / itemsize);
  }
  return {shape, in_elements, itemsize};
}

Extents StridedLayout::strides_in_bytes() const {
  Extents bytes;
  for (const std::int64_t stride : strides()) bytes.push_back(stride * itemsize_);
  return bytes;
}

std::pair<std::int64_t, std::int64_t> StridedLayout::offset_bounds() const noexcept {
  if (volume_ == 0) return {0, -1};
  std::pair bounds{slice_offset_, slice_offset_};
  for (std::size_t axis = 0; axis < rank_; ++axis) {
    const std::int64_t span = strides()[axis] * (shape()[axis] - 1);
    (span < 0 ? bounds.first : bounds.second) += span;
  }
  return bounds;
}

std::int64_t StridedLayout::required_size_in_bytes() const {
  const auto [lowest, highest] = offset_bounds();
  if (lowest < 0) {
    fail<std::invalid_argument>("strides ", to_string(strides()), " give the negative offset ", lowest,
                                ", which lies before the start of the memory");
  }
  return (highest + 1) * itemsize_;
}

Extents StridedLayout::stride_order() const {
  Extents order(ndim());
  std::iota(order.begin(), order.end(), 0);
  if (has_strides_) {
    std::ranges::sort(order, std::greater{}, [&](std::int64_t axis) {
      return std::tuple(std::abs(strides()[axis]), shape()[axis], -axis);
    });
  }
  return order;
}

bool StridedLayout::is_contiguous_c(Numbers shape, Numbers strides) noexcept {
  bool is_contiguous = true;
  std::uint64_t expected = 1;  // Unsigned, since the numbers may not have been checked yet.
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 0) return true;
    if (shape[axis] != 1 && static_cast<std::uint64_t>(strides[axis]) != expected) is_contiguous = false;
    expected *= static_cast<std::uint64_t>(shape[axis]);
  }
  return is_contiguous;
}

bool StridedLayout::is_contiguous_f() const {
  return is_contiguous_c(Extents(shape().rbegin(), shape().rend()),
                         Extents(strides().rbegin(), strides().rend()));
}

bool StridedLayout::is_contiguous_any() const { return permuted(stride_order()).is_contiguous_c(); }

bool StridedLayout::is_unique() const {
  if (volume_ == 0) return true;
  const Extents order = stride_order();
  std::int64_t reach = 0;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    const std::int64_t stride = std::abs(strides()[*axis]);
    if (shape()[*axis] > 1 && stride <= reach) return false;
    reach += stride * (shape()[*axis] - 1);
  }
  return true;
}

std::string to_string(StridedLayout::Numbers numbers) {
  std::string text;
  for (const std::int64_t number : numbers) text += (text.empty() ? "" : ", ") + std::to_string(number);
  return concat('(', text, numbers.size() == 1 ? ",)" : ")");
}

}  // namespace cuspid

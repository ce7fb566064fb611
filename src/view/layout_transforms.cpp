// The layouts that reach the same memory as another.

#include <algorithm>
#include <bit>

#include "cuspid/native/text.hpp"
#include "cuspid/strided_layout.hpp"

namespace cuspid {
namespace {

/// A layout being built, axis by axis.
struct Axes {
  Extents shape;
  Extents strides;

  void add(std::int64_t extent, std::int64_t stride) {
    shape.push_back(extent);
    strides.push_back(stride);
  }
  [[nodiscard]] StridedLayout like(const StridedLayout& source) const {
    return {shape, strides, source.itemsize(), source.slice_offset()};
  }
};

std::size_t checked_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count)
    fail<std::invalid_argument>("axis ", axis, " is out of range for ", rank, " axes");
  return axis < 0 ? axis + count : axis;
}

/// Marks the listed axes, each of which may appear once.
std::vector<bool> marked_axes(const Extents& axes, std::size_t rank) {
  std::vector<bool> marks(rank);
  for (const std::int64_t axis : axes) {
    auto mark = marks[checked_axis(axis, rank)];
    if (mark) fail<std::invalid_argument>("axis ", axis, " appears multiple times in ", to_string(axes));
    mark = true;
  }
  return marks;
}

void check_permutation(const Extents& order, std::size_t rank) {
  if (order.size() != rank)
    fail<std::invalid_argument>("the order ", to_string(order), " must name each of ", rank, " axes");
  marked_axes(order, rank);
}

/// The first position and the number of positions, by Python's rules.
std::pair<std::int64_t, std::int64_t> resolve(const Slice& slice, std::int64_t extent) {
  if (slice.step == 0) throw std::invalid_argument("slice step cannot be zero");
  const std::int64_t low = slice.step > 0 ? 0 : -1;
  const auto end = [&](std::optional<std::int64_t> given, bool is_low) {
    return given    ? std::clamp(*given < 0 ? *given + extent : *given, low, extent + low)
           : is_low ? low
                    : extent + low;
  };
  const std::int64_t start = end(slice.start, slice.step > 0);
  const std::int64_t distance = end(slice.stop, slice.step < 0) - start;
  if (distance == 0 || (distance > 0) != (slice.step > 0)) return {0, 0};
  return {start, (distance - (slice.step > 0 ? 1 : -1)) / slice.step + 1};
}

/// Works out an extent of -1.
void complete_shape(Extents& shape, std::int64_t volume) {
  const std::string asked = to_string(shape);
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) {
    *open = 1;
    if (const std::int64_t known = StridedLayout(shape, 1).volume(); known > 0) *open = volume / known;
  }
  if (StridedLayout(shape, 1).volume() != volume)
    fail<std::invalid_argument>("shape ", asked, " does not have the original volume ", volume);
}

}  // namespace

std::size_t StridedLayout::axis_index(std::int64_t axis) const { return checked_axis(axis, ndim()); }

StridedLayout StridedLayout::dense(Numbers shape, std::int64_t itemsize, const Extents& order) {
  const StridedLayout sorted = StridedLayout(shape, std::nullopt, itemsize).permuted(order);
  const StridedLayout packed(sorted.shape(), std::nullopt, itemsize);
  Extents strides(shape.size());
  for (std::size_t i = 0; i < order.size(); ++i) strides[packed.axis_index(order[i])] = packed.strides()[i];
  return {shape, strides, itemsize};
}

StridedLayout StridedLayout::sliced(const std::vector<Index>& indices) const {
  if (indices.size() > ndim())
    fail<std::out_of_range>("too many indices: ", indices.size(), " for ", ndim(), " axes");
  Axes result;
  std::int64_t offset = slice_offset_;
  for (std::size_t axis = 0; axis < ndim(); ++axis) {
    const std::int64_t extent = shape()[axis];
    const std::int64_t stride = strides()[axis];
    const Index index = axis < indices.size() ? indices[axis] : Slice{};
    if (const auto* position = std::get_if<std::int64_t>(&index)) {
      if (*position < -extent || *position >= extent)
        fail<std::out_of_range>("index ", *position, " is out of range for axis ", axis, " with extent ",
                                extent);
      offset += (*position < 0 ? *position + extent : *position) * stride;
    } else {
      const auto& slice = std::get<Slice>(index);
      const auto [start, count] = resolve(slice, extent);
      offset += start * stride;
      result.add(count, count > 1 ? stride * slice.step : stride);
    }
  }
  return {result.shape, result.strides, itemsize_, offset};
}

StridedLayout StridedLayout::permuted(const Extents& order) const {
  check_permutation(order, ndim());
  Axes result;
  for (const std::int64_t axis : order) result.add(shape()[axis_index(axis)], strides()[axis_index(axis)]);
  return result.like(*this);
}

StridedLayout StridedLayout::reshaped(Extents new_shape) const {
  complete_shape(new_shape, volume_);
  if (volume_ == 0) return {new_shape, std::nullopt, itemsize_, slice_offset_};
  // Each run of evenly spaced elements is split between the new axes, from the fastest on.
  const StridedLayout runs = flattened();
  std::size_t run = runs.ndim();
  std::int64_t left = 1;
  std::int64_t stride = 1;
  Extents new_strides(new_shape.size());
  for (std::size_t axis = new_shape.size(); axis-- > 0;) {
    if (left == 1 && new_shape[axis] > 1) {
      left = runs.shape()[--run];
      stride = runs.strides()[run];
    }
    if (left % new_shape[axis] != 0) {
      fail<std::invalid_argument>("strides ", to_string(strides()), " are incompatible with the new shape ",
                                  to_string(new_shape));
    }
    new_strides[axis] = stride;
    left /= new_shape[axis];
    if (left > 1) stride *= new_shape[axis];
  }
  return {new_shape, new_strides, itemsize_, slice_offset_};
}

StridedLayout StridedLayout::broadcast_to(const Extents& new_shape) const {
  Axes result{new_shape, Extents(new_shape.size())};
  for (std::size_t back = 1; back <= ndim(); ++back) {
    const std::int64_t extent = shape()[ndim() - back];
    if (back > new_shape.size() || (extent != 1 && extent != new_shape[new_shape.size() - back]))
      fail<std::invalid_argument>("shape ", to_string(shape()), " cannot be broadcast to ",
                                  to_string(new_shape));
    if (extent != 1) result.strides[new_shape.size() - back] = strides()[ndim() - back];
  }
  return result.like(*this);
}

StridedLayout StridedLayout::squeezed() const {
  if (volume_ == 0) return Axes{{0}, {0}}.like(*this);
  Axes result;
  for (std::size_t axis = 0; axis < ndim(); ++axis) {
    if (shape()[axis] != 1) result.add(shape()[axis], strides()[axis]);
  }
  return result.like(*this);
}

StridedLayout StridedLayout::unsqueezed(const Extents& axes) const {
  Axes result;
  std::size_t old = 0;
  for (const bool is_new : marked_axes(axes, ndim() + axes.size())) {
    if (is_new) {
      // The stride is never used; this one keeps a contiguous layout looking so.
      result.add(1, old < ndim() && is_contiguous_c() && volume_ > 0 && shape()[old] > 1
                        ? strides()[old] * shape()[old]
                        : 1);
    } else {
      result.add(shape()[old], strides()[old]);
      ++old;
    }
  }
  return result.like(*this);
}

std::uint64_t StridedLayout::flattened_axis_mask() const noexcept {
  std::uint64_t mask = 0;
  std::optional<std::int64_t> outer_stride;  // Of the last axis with more than one element.
  for (std::size_t axis = 0; axis < ndim(); ++axis) {
    const std::int64_t extent = shape()[axis];
    const bool joins = volume_ == 0 || extent == 1 || !outer_stride ||
                       (*outer_stride % extent == 0 && *outer_stride / extent == strides()[axis]);
    if (joins && axis > 0) mask |= std::uint64_t{1} << axis;
    if (extent != 1) outer_stride = strides()[axis];
  }
  return mask;
}

StridedLayout StridedLayout::flattened(std::uint64_t mask) const {
  if (ndim() == 0) return Axes{{1}, {1}}.like(*this);
  mask &= flattened_axis_mask();
  Axes result;
  for (std::size_t axis = 0; axis < ndim(); ++axis) {
    if ((mask >> axis & 1) == 0) {
      result.add(shape()[axis], strides()[axis]);
    } else if (shape()[axis] != 1) {
      result.shape.back() *= shape()[axis];
      result.strides.back() = strides()[axis];
    }
  }
  return result.like(*this);
}

std::int64_t StridedLayout::max_compatible_itemsize(std::int64_t limit, std::uintptr_t address,
                                                    std::int64_t axis) const {
  if (limit < 1 || !std::has_single_bit(static_cast<std::uint64_t>(limit)))
    fail<std::invalid_argument>("an itemsize to pack into must be a power of two, got ", limit);
  const std::size_t packed = axis_index(axis);
  if (limit <= itemsize_ || strides()[packed] != 1 || volume_ == 0 ||
      !std::has_single_bit(static_cast<std::uint64_t>(itemsize_)))
    return std::min(limit, itemsize_);
  // The new size must divide each of these, so it is the lowest bit that any of them has set.
  std::uint64_t bits = limit | address | shape()[packed] * itemsize_ | slice_offset_ * itemsize_;
  for (std::size_t other = 0; other < ndim(); ++other) {
    if (other != packed && shape()[other] > 1) bits |= strides()[other] * itemsize_;
  }
  return std::max(std::int64_t{1} << std::countr_zero(bits), itemsize_);
}

StridedLayout StridedLayout::repacked(std::int64_t itemsize, std::uintptr_t address, std::int64_t axis,
                                      bool keep_dim) const {
  if (itemsize == itemsize_) return *this;
  const std::size_t packed = axis_index(axis);
  if (max_compatible_itemsize(itemsize, address, axis) != itemsize || strides()[packed] != 1 ||
      (itemsize < itemsize_ && itemsize_ % itemsize != 0)) {
    fail<std::invalid_argument>("shape ", to_string(shape()), " with strides ", to_string(strides()),
                                " at address ", address, " cannot be repacked from itemsize ", itemsize_,
                                " to ", itemsize, " along axis ", axis);
  }
  const auto scaled = [&](std::int64_t elements) { return elements * itemsize_ / itemsize; };
  Axes result;
  for (std::size_t i = 0; i < ndim(); ++i) {
    if (i != packed) {
      result.add(shape()[i], scaled(strides()[i]));
    } else if (keep_dim || scaled(shape()[i]) != 1) {
      result.add(scaled(shape()[i]), 1);
    }
  }
  return {result.shape, result.strides, itemsize, scaled(slice_offset_)};
}

}  // namespace cuspid

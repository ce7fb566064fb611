#include "cuspid/array.hpp"
#include "cuspid/native/text.hpp"
#include "memory/allocation.hpp"
#include "memory/ordering.hpp"

namespace cuspid {
namespace {

void check_itemsize(DataType type, const StridedLayout& layout) {
  if (type.size() != 0 && std::cmp_not_equal(type.size(), layout.itemsize())) {
    fail<std::invalid_argument>("The dtype's itemsize (", type.size(),
                                ") does not match the layout's itemsize (", layout.itemsize(), ")");
  }
}

void* displaced(void* data, std::int64_t bytes) {
  return reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(data) + static_cast<std::uintptr_t>(bytes));
}

std::pair<std::int64_t, std::int64_t> byte_bounds(const StridedLayout& layout) {
  const auto [lowest, highest] = layout.offset_bounds();
  return {lowest * layout.itemsize(), (highest + 1) * layout.itemsize()};
}

StridedLayout array_layout(const Extents& shape, DataType type, std::size_t itemsize) {
  StridedLayout layout(shape, static_cast<std::int64_t>(itemsize != 0 ? itemsize : type.size()));
  check_itemsize(type, layout);
  return layout;
}

}  // namespace

StridedMemoryView::StridedMemoryView(const ArrayFacts& facts, StridedLayout layout, Owner owner)
    : facts_(facts), layout_(std::move(layout)), owner_(std::move(owner)) {
  complete_facts();
}

StridedMemoryView::StridedMemoryView(const ArrayFacts& facts, StridedLayout::Numbers shape,
                                     const std::optional<StridedLayout::Numbers>& strides, Owner owner)
    : facts_(facts),
      layout_(shape, strides, static_cast<std::int64_t>(facts.type.size())),
      owner_(std::move(owner)) {
  complete_facts();
}

void StridedMemoryView::complete_facts() {
  check_itemsize(facts_.type, layout_);
  facts_.is_contiguous = layout_.is_contiguous_c();
  facts_.is_owned_by_buffer = false;
}

StridedMemoryView::StridedMemoryView(const Buffer& buffer, StridedLayout layout, DataType type,
                                     bool is_readonly)
    : StridedMemoryView(buffer.facts(), std::move(layout), buffer.share()) {
  check_itemsize(type, layout_);
  // Whoever wraps a foreign pointer often does not know how much lies behind it.
  if (buffer.memory_resource() && std::cmp_less(buffer.size(), layout_.required_size_in_bytes())) {
    fail<std::invalid_argument>("the buffer is too small for the layout. Expected at least ",
                                layout_.required_size_in_bytes(), " bytes, got ", buffer.size());
  }
  facts_.data = displaced(facts_.data, layout_.slice_offset() * layout_.itemsize());
  facts_.type = type;
  facts_.is_readonly = is_readonly;
  facts_.is_owned_by_buffer = true;
  const auto [first, end] = byte_bounds(layout_);
  reach_ = {std::min<std::int64_t>(first, 0), std::max(end, static_cast<std::int64_t>(buffer.size()))};
}

StridedMemoryView StridedMemoryView::view(StridedLayout layout, std::optional<DataType> type) const {
  StridedMemoryView result = *this;
  result.reach_ = reach_.value_or(byte_bounds(layout_));
  const auto [first_byte, end_byte] = *result.reach_;
  // Elements of another size are no longer of the old type.
  result.facts_.type = type.value_or(layout.itemsize() == layout_.itemsize() ? facts_.type : DataType{});
  check_itemsize(result.facts_.type, layout);
  if (const auto [first, end] = byte_bounds(layout);
      layout.volume() > 0 && (first < first_byte || end > end_byte)) {
    fail<std::invalid_argument>("the memory is too small for the layout. Expected at least ", end - first,
                                " bytes from offset ", first, ", but it spans [", first_byte, ", ", end_byte,
                                ")");
  }
  result.facts_.data = displaced(displaced(data(), -layout_.slice_offset() * layout_.itemsize()),
                                 layout.slice_offset() * layout.itemsize());
  result.facts_.is_contiguous = layout.is_contiguous_c();
  result.layout_ = std::move(layout);
  return result;
}

void StridedMemoryView::order_before(const Stream& consumer) const {
  if (facts_.is_owned_by_buffer) return detail::Allocation::of(owner_).order_before(consumer);
  detail::wait_for_producer(facts_, consumer);
}

Array::Array(Buffer buffer, const Extents& shape, DataType type, std::size_t itemsize)
    : Buffer(std::move(buffer)), facts_(facts()), layout_(array_layout(shape, type, itemsize)) {
  facts_.type = type;
  if (std::cmp_not_equal(size(), layout_.required_size_in_bytes())) {
    fail<std::invalid_argument>("an array of shape ", to_string(shape), " and itemsize ", layout_.itemsize(),
                                " does not fill a buffer of ", size(), " bytes");
  }
}

Array Array::part(const std::vector<Index>& indices) const {
  const StridedLayout part = layout_.sliced(indices);
  if (!part.is_contiguous_c())
    fail<std::invalid_argument>("a part with strides ", to_string(part.strides()), " is not contiguous");
  const auto itemsize = static_cast<std::size_t>(part.itemsize());
  return {slice(part.volume() == 0 ? 0 : part.slice_offset() * itemsize, part.volume() * itemsize),
          Extents(part.shape().begin(), part.shape().end()), type(), itemsize};
}

Array Array::empty(const Stream& stream, const Extents& shape, DataType type, std::size_t itemsize) {
  const std::int64_t size = array_layout(shape, type, itemsize).required_size_in_bytes();
  return {stream.device().allocate(static_cast<std::size_t>(size), stream), shape, type, itemsize};
}

}  // namespace cuspid

// Copies between views: straight where the driver can follow the strides, else rearranged on the host.

#include <algorithm>

#include "base/capture.hpp"
#include "base/stream_state.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/strided_memory_view.hpp"
#include "memory/allocation.hpp"
#include "memory/ordering.hpp"
#include "memory/staging.hpp"
#include "view/copy_plan.hpp"

namespace cuspid {
namespace {

using detail::CopyPlan;
using detail::CopySide;

// Past this many calls, each of fewer bytes than this, the way through the host is quicker.
constexpr std::int64_t many_calls = 64;
constexpr std::int64_t few_bytes = 16 << 10;

CopySide side_of(const StridedMemoryView& view) {
  return {static_cast<std::byte*>(view.data()), view.layout().strides_in_bytes()};
}

/// Host memory without gaps whose axes run in the order and direction of a view's, so that the driver can
/// always copy between the two.
class HostMirror {
 public:
  explicit HostMirror(const StridedLayout& layout) : side_{nullptr, Extents(layout.ndim())} {
    const Extents order = layout.stride_order();
    std::int64_t size = layout.itemsize();
    std::int64_t start = 0;
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
      const std::int64_t stride = layout.strides()[*axis];
      if (stride == 0) continue;
      side_.strides[*axis] = stride > 0 ? size : -size;
      if (stride < 0) start += size * (layout.shape()[*axis] - 1);
      size *= layout.shape()[*axis];
    }
    memory_ = std::make_unique_for_overwrite<std::byte[]>(static_cast<std::size_t>(size));
    side_.data = memory_.get() + start;
  }

  [[nodiscard]] const CopySide& side() const noexcept { return side_; }

 private:
  std::unique_ptr<std::byte[]> memory_;
  CopySide side_;
};

void check_copy(const StridedMemoryView& to, const StridedMemoryView& from) {
  if (!std::ranges::equal(to.layout().shape(), from.layout().shape())) {
    fail<std::invalid_argument>("cannot copy an array of shape ", to_string(from.layout().shape()),
                                " into one of shape ", to_string(to.layout().shape()));
  }
  if (to.type().is_known() && from.type().is_known() && to.type() != from.type())
    fail<TypeMismatch>("cannot copy ", from.type().name(), " values into a ", to.type().name(), " array");
  if (to.layout().itemsize() != from.layout().itemsize()) {
    fail<TypeMismatch>("cannot copy elements of ", from.layout().itemsize(), " bytes into elements of ",
                       to.layout().itemsize());
  }
  if (to.facts().is_readonly) throw std::invalid_argument("the destination of the copy is read-only");
  if (!to.layout().is_unique()) {
    fail<std::invalid_argument>("the destination's strides ", to_string(to.layout().strides()),
                                " may give several elements one address");
  }
}

bool may_overlap(const StridedMemoryView& a, const StridedMemoryView& b) {
  const auto range = [](const StridedMemoryView& view) {
    const StridedLayout& layout = view.layout();
    const auto [lowest, highest] = layout.offset_bounds();
    const CUdeviceptr origin =
        detail::device_pointer(view.data()) - layout.slice_offset() * layout.itemsize();
    return std::pair(origin + lowest * layout.itemsize(), origin + (highest + 1) * layout.itemsize());
  };
  return range(a).first < range(b).second && range(b).first < range(a).second;
}

void run_and_wait(const CopyPlan& plan, const Stream& stream) {
  if (plan.is_one_run()) return detail::copy_and_wait(plan.to(), plan.from(), plan.run_size(), stream);
  const detail::StreamScope scope(stream);
  plan.enqueue(scope.handle());
  CUSPID_CU(cuStreamSynchronize, scope.handle());
}

void copy_through_host(const StridedMemoryView& to, const StridedMemoryView& from, const Stream& stream) {
  const auto plan = [&](const CopySide& destination, const CopySide& source) {
    return CopyPlan(to.layout().shape(), to.layout().itemsize(), destination, source);
  };
  const bool overlaps = may_overlap(to, from);
  CopySide source = side_of(from);
  if (const CopyPlan whole = plan(side_of(to), source);
      whole.is_one_run() && !overlaps && !(to.is_host_accessible() && from.is_host_accessible())) {
    return run_and_wait(whole, stream);
  }
  if (has_driver()) detail::wait_before_copying(stream);
  std::optional<HostMirror> fetched;
  if (!from.is_host_accessible() || overlaps) {
    const CopyPlan fetch = plan(fetched.emplace(from.layout()).side(), source);
    from.is_host_accessible() ? fetch.run_on_host() : run_and_wait(fetch, stream);
    source = fetched->side();
  }
  if (to.is_host_accessible()) return plan(side_of(to), source).run_on_host();
  const HostMirror arranged(to.layout());
  plan(arranged.side(), source).run_on_host();
  run_and_wait(plan(side_of(to), arranged.side()), stream);
}

}  // namespace

void StridedMemoryView::copy_from(const StridedMemoryView& source, const Stream& stream) const {
  static_cast<void>(stream.checked_native());
  check_copy(*this, source);
  if (layout_.volume() == 0) return;
  const std::array operands{this, &source};
  for (const StridedMemoryView* view : operands) detail::wait_for_producer(view->facts_, stream);
  if (!is_device_accessible() || !source.is_device_accessible() || may_overlap(*this, source))
    return copy_through_host(*this, source, stream);

  const CopyPlan plan(layout_.shape(), layout_.itemsize(), side_of(*this), side_of(source));
  const std::int64_t calls = plan.driver_calls();
  if (calls > many_calls && layout_.volume() * layout_.itemsize() / calls < few_bytes &&
      !stream.is_capturing())
    return copy_through_host(*this, source, stream);
  const detail::StreamScope scope(stream);
  for (const StridedMemoryView* view : operands) {
    if (view->facts_.is_owned_by_buffer) detail::Allocation::of(view->owner_).note_use(scope.handle());
    if (view->owner_) detail::retain_if_capturing(scope.handle(), view->owner_);
  }
  plan.enqueue(scope.handle());
  for (const StridedMemoryView* view : operands) detail::hand_back(view->facts_, view->owner_, stream);
}

}  // namespace cuspid

#pragma once

// Views to and from DLPack. It is all inline, so only programs that include it need dlpack.h (1.3 or later).
// Nothing here orders streams: see ArrayFacts::producer and StridedMemoryView::order_before.

#include <dlpack/dlpack.h>

#include <bit>

#include "cuspid/native/text.hpp"
#include "cuspid/strided_memory_view.hpp"

namespace cuspid::dlpack {

inline constexpr DLPackVersion version{1, 3};

inline MemorySpace space_of(DLDeviceType type) {
  switch (type) {
    case kDLCPU: return MemorySpace::host;
    case kDLCUDA: return MemorySpace::device;
    case kDLCUDAHost: return MemorySpace::pinned;
    case kDLCUDAManaged: return MemorySpace::managed;
    default: fail<ExchangeError>("device not supported: DLPack device type ", static_cast<int>(type));
  }
}

inline DLDevice device_of(const ArrayFacts& facts) noexcept {
  switch (facts.space) {
    case MemorySpace::device: return {kDLCUDA, facts.device_id};
    case MemorySpace::pinned: return {kDLCUDAHost, 0};
    case MemorySpace::managed: return {kDLCUDAManaged, 0};
    default: return {kDLCPU, 0};
  }
}

/// Checks a tensor and describes it without allocating.
inline ArrayFacts facts_of(const DLTensor& tensor, std::uint64_t flags = 0) {
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  if (rank > StridedLayout::max_rank || (rank > 0 && tensor.shape == nullptr)) {
    fail<ExchangeError>("a DLPack tensor needs a shape of 0 to ", StridedLayout::max_rank, " axes, got ",
                        tensor.ndim);
  }
  const auto type = std::bit_cast<DataType>(tensor.dtype);
  if (type.size() == 0 || type.bits * type.lanes % 8 != 0)
    fail<ExchangeError>("Unsupported dtype ", type.name(), ": its elements are not whole bytes");
  const MemorySpace space = space_of(tensor.device.device_type);
  return {.data = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset),
          .type = type,
          .space = space,
          .device_id = space == MemorySpace::host ? -1 : tensor.device.device_id,
          .is_readonly = (flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0,
          .is_contiguous = tensor.strides == nullptr ||
                           StridedLayout::is_contiguous_c({tensor.shape, rank}, {tensor.strides, rank})};
}

/// These two take a tensor that facts_of() has accepted.
inline StridedLayout::Numbers shape_of(const DLTensor& tensor) noexcept {
  return {tensor.shape, static_cast<std::size_t>(tensor.ndim)};
}

inline std::optional<StridedLayout::Numbers> strides_of(const DLTensor& tensor) noexcept {
  if (tensor.strides == nullptr) return std::nullopt;
  return StridedLayout::Numbers(tensor.strides, static_cast<std::size_t>(tensor.ndim));
}

inline void check_version(DLPackVersion given) {
  if (given.major != version.major)
    fail<ExchangeError>("the tensor is of DLPack version ", given.major, ", and only version 1 is known");
}

/// Takes the tensor over, also when it throws: its deleter runs when the last copy of the view goes.
inline StridedMemoryView import_tensor(DLManagedTensorVersioned* tensor) {
  Owner owner(tensor, [](DLManagedTensorVersioned* self) {
    if (self->deleter != nullptr) self->deleter(self);
  });
  check_version(tensor->version);
  const ArrayFacts facts = facts_of(tensor->dl_tensor, tensor->flags);
  return {facts, shape_of(tensor->dl_tensor), strides_of(tensor->dl_tensor), std::move(owner)};
}

/// Points into `view`, and owns nothing.
inline DLTensor describe(const StridedMemoryView& view) {
  const DataType type = view.type();
  if (!type.is_known()) throw ExchangeError("a view without dtype information cannot be exported");
  if (type.size() == 0) throw ExchangeError("Unsupported dtype: DLPack carries numbers only");
  const StridedLayout& layout = view.layout();
  return {.data = layout.volume() == 0 ? nullptr : view.data(),
          .device = device_of(view.facts()),
          .ndim = static_cast<std::int32_t>(layout.ndim()),
          .dtype = {static_cast<std::uint8_t>(type.kind), type.bits, type.lanes},
          .shape = const_cast<std::int64_t*>(layout.shape().data()),
          .strides = const_cast<std::int64_t*>(layout.strides().data()),
          .byte_offset = 0};
}

/// The result keeps the memory, and `also`, alive until its deleter is called.
template <class Managed = DLManagedTensorVersioned>
[[nodiscard]] Managed* export_tensor(StridedMemoryView view, Owner also = nullptr) {
  struct Export {
    StridedMemoryView view;
    Owner also;
    Managed tensor{};
  };
  auto held = std::make_unique<Export>(std::move(view), std::move(also));
  Managed& tensor = held->tensor;
  tensor.dl_tensor = describe(held->view);
  if constexpr (std::same_as<Managed, DLManagedTensorVersioned>) {
    tensor.version = version;
    tensor.flags = held->view.facts().is_readonly ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  }
  tensor.deleter = [](Managed* self) { delete static_cast<Export*>(self->manager_ctx); };
  tensor.manager_ctx = held.release();
  return &tensor;
}

}  // namespace cuspid::dlpack

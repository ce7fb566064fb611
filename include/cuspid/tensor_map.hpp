#pragma once

// Descriptors for the tensor memory accelerator (TMA) of compute capability 9.0 and later. Whatever is given
// for each axis is in the order of the tensor's own axes, slowest first; PTX counts coordinates the other
// way.

#include "cuspid/device.hpp"
#include "cuspid/strided_memory_view.hpp"

struct CUtensorMap_st;

namespace cuspid {

namespace detail {
struct TensorMapState;
}

// The values of these enums are the driver's.
enum class TensorMapDataType : std::uint8_t {
  uint8,
  uint16,
  uint32,
  int32,
  uint64,
  int64,
  float16,
  float32,
  float64,
  bfloat16,
  float32_ftz,
  tfloat32,
  tfloat32_ftz
};
enum class TensorMapInterleave : std::uint8_t { none, interleave_16b, interleave_32b };
/// How rows are shuffled over the banks of shared memory.
enum class TensorMapSwizzle : std::uint8_t { none, swizzle_32b, swizzle_64b, swizzle_128b };
/// How much the L2 cache fetches at a time.
enum class TensorMapL2Promotion : std::uint8_t { none, l2_64b, l2_128b, l2_256b };
/// What a load gives outside the tensor: zeros, or a special NaN.
enum class TensorMapOOBFill : std::uint8_t { none, nan_request_zero_fma };
/// Whether a wide load takes `pixels_per_column` pixels, or 128.
enum class TensorMapIm2ColWideMode : std::uint8_t { w, w128 };

/// Throws std::invalid_argument for a type that the TMA cannot move.
CUSPID_API TensorMapDataType tensor_map_data_type(DataType type);

struct TensorMapOptions {
  std::optional<Extents> element_strides = {};      ///< The step along each axis, from 1 to 8.
  std::optional<TensorMapDataType> data_type = {};  ///< Unset is the tensor's own; the size must be the same.
  TensorMapInterleave interleave = TensorMapInterleave::none;
  TensorMapSwizzle swizzle = TensorMapSwizzle::none;
  TensorMapL2Promotion l2_promotion = TensorMapL2Promotion::none;
  TensorMapOOBFill oob_fill = TensorMapOOBFill::none;
};

/// What an im2col load takes from a tensor of axes (N, [[D,] H,] W, C).
struct Im2ColBox {
  /// For each axis between N and C, how far the box's corners lie from the image's; for W alone in a wide
  /// map.
  Extents lower_corner = {};
  Extents upper_corner = {};
  std::int64_t channels_per_pixel = 0;
  std::int64_t pixels_per_column = 0;
};

/// How the TMA reads or writes a tensor, which it keeps alive. Pass it for a `const __grid_constant__
/// CUtensorMap` parameter. The factories throw std::invalid_argument for whatever breaks one of the
/// hardware's limits.
class CUSPID_API TensorMapDescriptor
    : public Handle<TensorMapDescriptor, detail::TensorMapState, const CUtensorMap_st*> {
 public:
  static constexpr const char* class_name = "TensorMapDescriptor";
  using Handle::Handle;

  /// Each transfer moves one box, whose extents run from 1 to 256.
  static TensorMapDescriptor tiled(const StridedMemoryView& tensor, const Extents& box_dim,
                                   const TensorMapOptions& options = {});
  static TensorMapDescriptor im2col(const StridedMemoryView& tensor, const Im2ColBox& box,
                                    const TensorMapOptions& options = {});
  /// Needs compute capability 10.0, and a swizzle of 64 or 128 bytes.
  static TensorMapDescriptor im2col_wide(const StridedMemoryView& tensor, const Im2ColBox& box,
                                         TensorMapIm2ColWideMode mode = TensorMapIm2ColWideMode::w,
                                         const TensorMapOptions& options = {
                                             .swizzle = TensorMapSwizzle::swizzle_128b});

  /// The same map over another tensor on the same device: one of the same layout, or else dense memory that
  /// is large enough.
  [[nodiscard]] TensorMapDescriptor with_address(const StridedMemoryView& tensor) const;

  [[nodiscard]] Device device() const;
  /// "tiled", "im2col" or "im2col_wide".
  [[nodiscard]] const char* kind() const;
  [[nodiscard]] std::size_t rank() const;
  /// With the data type filled in.
  [[nodiscard]] const TensorMapOptions& options() const;

  [[nodiscard]] Argument as_argument() const;
};

}  // namespace cuspid

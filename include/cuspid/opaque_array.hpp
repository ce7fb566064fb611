#pragma once

#include <ranges>
#include <span>
#include <vector>

#include "cuspid/array_format.hpp"
#include "cuspid/buffer.hpp"
#include "cuspid/device.hpp"

struct CUarray_st;
struct CUmipmappedArray_st;

namespace cuspid {

namespace detail {
struct ArrayState;
struct MipmapState;
}  // namespace detail

struct CUSPID_API OpaqueArrayOptions {
  std::vector<std::int64_t> shape = {};  ///< Width, then height and depth if it has them.
  ElementFormat element = {};
  bool is_surface_load_store = false;  ///< Allow a SurfaceObject on it.

  /// Throws std::invalid_argument.
  void validate() const;
};

/// Device memory in the hardware's own layout, which kernels reach through a texture or a surface.
class CUSPID_API OpaqueArray : public Handle<OpaqueArray, detail::ArrayState, CUarray_st*> {
 public:
  static constexpr const char* class_name = "OpaqueArray";
  using Handle::Handle;

  OpaqueArray(const Device& device, const OpaqueArrayOptions& options);
  /// Borrows an array made elsewhere in `context`, keeping `owner` alive in its place.
  static OpaqueArray from_native(CUarray_st* array, const Context& context, Owner owner = nullptr);

  [[nodiscard]] const OpaqueArrayOptions& options() const;
  /// Of its elements laid out row after row, as copies have them.
  [[nodiscard]] std::size_t size_bytes() const;
  [[nodiscard]] Device device() const;

  /// Queue a copy of the whole array. The buffer may be larger.
  void copy_from(const Buffer& source, const Stream& stream) const;
  void copy_to(const Buffer& destination, const Stream& stream) const;

  /// The same for ordinary host memory, and they wait for the copy. A range of numbers has its type checked.
  void upload(std::span<const std::byte> source, const Stream& stream) const;
  void download(std::span<std::byte> destination, const Stream& stream) const;

  template <std::ranges::contiguous_range Range>
  void upload(const Range& source, const Stream& stream) const {
    check_values<Range>();
    upload(std::span<const std::byte>(std::as_bytes(std::span(source))), stream);
  }
  template <std::ranges::contiguous_range Range>
  void download(Range&& destination, const Stream& stream) const {
    check_values<Range>();
    download(std::span<std::byte>(std::as_writable_bytes(std::span(destination))), stream);
  }

 private:
  template <class Range>
  void check_values() const {
    options().element.check_data_type(DataType::of<std::ranges::range_value_t<Range>>());
  }
};

struct CUSPID_API MipmappedArrayOptions {
  OpaqueArrayOptions base = {};  ///< Level 0. Each further level halves every extent, down to 1.
  int num_levels = 1;

  /// Throws std::invalid_argument.
  void validate() const;
};

/// One image at several resolutions.
class CUSPID_API MipmappedArray : public Handle<MipmappedArray, detail::MipmapState, CUmipmappedArray_st*> {
 public:
  static constexpr const char* class_name = "MipmappedArray";
  using Handle::Handle;

  MipmappedArray(const Device& device, const MipmappedArrayOptions& options);

  /// The result keeps all levels alive.
  [[nodiscard]] OpaqueArray get_level(int level) const;

  [[nodiscard]] const MipmappedArrayOptions& options() const;
  [[nodiscard]] Device device() const;
};

}  // namespace cuspid

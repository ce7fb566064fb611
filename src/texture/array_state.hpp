#pragma once

#include "base/release.hpp"
#include "cuspid/opaque_array.hpp"
#include "loader/entries/texture.hpp"

namespace cuspid::detail {

struct ArrayState {
  Context context;
  OpaqueArrayOptions options;
  Owner owner = nullptr;  ///< What holds the storage of a borrowed array.
  CUarray owned = nullptr;

  ~ArrayState() {
    if (owned != nullptr)
      release_in(context, "freeing an OpaqueArray", [this] { CUSPID_CU(cuArrayDestroy, owned); });
  }
};

struct MipmapState {
  Context context;
  MipmappedArrayOptions options;
  CUmipmappedArray owned = nullptr;

  ~MipmapState() {
    if (owned != nullptr)
      release_in(context, "freeing a MipmappedArray", [this] { CUSPID_CU(cuMipmappedArrayDestroy, owned); });
  }
};

}  // namespace cuspid::detail

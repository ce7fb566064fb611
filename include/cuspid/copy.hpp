#pragma once

#include <optional>
#include <span>

#include "cuspid/buffer.hpp"
#include "cuspid/location.hpp"

namespace cuspid {

/// Hints for a copy. A driver before 13.0 ignores them, and refuses `during_api_call`.
struct CopyOptions {
  /// When the source may be read. The numbers are the driver's.
  enum class AccessOrder : std::uint8_t { stream = 1, during_api_call = 2, any = 3 };

  AccessOrder src_access_order = AccessOrder::stream;
  std::optional<Location> src_location_hint = std::nullopt;
  std::optional<Location> dst_location_hint = std::nullopt;
  bool prefer_overlap_with_compute = false;
};

/// Queues copies that may run in any order. `options` is empty, or has one item for all, or one for each.
/// Throws TypeMismatch for the legacy default stream and for a capturing one.
CUSPID_API void copy_batch(const Stream& stream, std::span<const Buffer> sources,
                           std::span<const Buffer> destinations, std::span<const CopyOptions> options = {});

}  // namespace cuspid

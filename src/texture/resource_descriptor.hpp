#pragma once

#include "cuspid/texture.hpp"
#include "loader/entries/texture.hpp"

namespace cuspid::detail {

/// A ResourceDescriptor in the driver's terms.
struct DriverResource {
  CUDA_RESOURCE_DESC description;
  ElementFormat element;
  Owner storage;
};

/// Throws std::invalid_argument for storage that `device` cannot sample.
DriverResource describe_resource(const ResourceDescriptor& resource, const Device& device);

/// Names the alignment or limit that made the driver refuse the resource, or returns nothing.
std::string broken_resource_limit(const DriverResource& resource, const Device& device);

}  // namespace cuspid::detail

#include "cuspid/native/text.hpp"
#include "cuspid/partition.hpp"
#include "loader/entries/partition.hpp"

namespace cuspid {

void WorkqueueResourceOptions::validate() const {
  if (concurrency_limit && *concurrency_limit < 1)
    fail<std::invalid_argument>("concurrency_limit must be >= 1, got ", *concurrency_limit);
}

WorkqueueResource::WorkqueueResource(const CUdevResource& resource)
    : resource_(std::make_shared<CUdevResource>(resource)) {}

WorkqueueSharingScope WorkqueueResource::sharing_scope() const {
  return static_cast<WorkqueueSharingScope>(resource_->wqConfig.sharingScope);
}

int WorkqueueResource::concurrency_limit() const {
  return static_cast<int>(resource_->wqConfig.wqConcurrencyLimit);
}

Device WorkqueueResource::device() const { return Device(resource_->wqConfig.device); }

void WorkqueueResource::configure(const WorkqueueResourceOptions& options) const {
  options.validate();
  CUdevWorkqueueConfigResource& config = resource_->wqConfig;
  if (options.sharing_scope)
    config.sharingScope = static_cast<CUdevWorkqueueConfigScope>(*options.sharing_scope);
  if (options.concurrency_limit) config.wqConcurrencyLimit = *options.concurrency_limit;
}

}  // namespace cuspid

// Asks devices and contexts for their resources, and makes contexts from them.

#include "base/context_state.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/partition.hpp"
#include "loader/entries/partition.hpp"

namespace cuspid {

DeviceResources Device::resources() const { return {*this, std::nullopt}; }
DeviceResources Context::resources() const { return {device(), *this}; }

CUdevResource DeviceResources::query(int type) const {
  CUdevResource resource{};
  const auto wanted = static_cast<CUdevResourceType>(type);
  if (context_) {
    CUSPID_CU(cuCtxGetDevResource, context_->native(), &resource, wanted);
  } else {
    CUSPID_CU(cuDeviceGetDevResource, device_.ordinal(), &resource, wanted);
  }
  return resource;
}

SMResource DeviceResources::sm() const { return {query(CU_DEV_RESOURCE_TYPE_SM), device_, false}; }

WorkqueueResource DeviceResources::workqueue() const {
  detail::require_driver({13, 1}, "WorkqueueResource");
  return WorkqueueResource(query(CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG));
}

Context Device::create_context(const ContextOptions& options) const {
  if (options.resources.empty())
    throw std::invalid_argument("resources must be provided: a green context needs at least one");
  std::vector<CUdevResource> resources;
  for (const auto& resource : options.resources) {
    const auto* sm = std::get_if<SMResource>(&resource);
    const auto* workqueue = std::get_if<WorkqueueResource>(&resource);
    if (sm != nullptr && sm->is_dry_run())
      throw std::invalid_argument("a dry-run SMResource makes no context; split again without dry_run");
    if (sm != nullptr && sm->sm_count() == 0)
      throw std::invalid_argument("an SMResource of 0 SMs makes no context");
    if (const Device home = sm != nullptr ? sm->device_ : workqueue->device(); home != *this)
      fail<std::invalid_argument>("the resource belongs to device ", home.ordinal(), ", not to device ",
                                  ordinal_);
    resources.push_back(sm != nullptr ? *sm->native() : *workqueue->native());
  }
  // Retained for good, or the driver would start and stop it with every green context.
  static_cast<void>(primary_context());
  CUdevResourceDesc description = nullptr;
  CUSPID_CU(cuDevResourceGenerateDesc, &description, resources.data(), resources.size());
  CUgreenCtx green = nullptr;
  CUSPID_CU(cuGreenCtxCreate, &green, description, ordinal_, CU_GREEN_CTX_DEFAULT_STREAM);
  return detail::adopt_green_context(green, ordinal_);
}

}  // namespace cuspid

#include <algorithm>

#include "cuspid/native/text.hpp"
#include "cuspid/partition.hpp"
#include "loader/entries/partition.hpp"

namespace cuspid {
namespace {

constexpr Version first_structured_split{13, 1};

struct DriverSplit {
  std::vector<CUdevResource> groups;
  CUdevResource remainder{};
};

void check_group(const SMGroup& group) {
  for (const auto& [name, value] :
       {std::pair{"count", group.count},
        {"coscheduled_sm_count", group.coscheduled_sm_count},
        {"preferred_coscheduled_sm_count", group.preferred_coscheduled_sm_count}}) {
    if (value < 0) fail<std::invalid_argument>(name, " must be non-negative, got ", value);
  }
}

void check_split(CUresult status, const char* call, const SMResource& input,
                 const std::vector<SMGroup>& groups) {
  if (status != CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION && status != CUDA_ERROR_INVALID_VALUE)
    return detail::check(status, call);
  std::string counts;
  for (const SMGroup& group : groups) counts += concat(counts.empty() ? "" : ", ", group.count);
  detail::throw_status(
      status, concat(input.sm_count(), " SMs, which sit together in runs of ", input.coscheduled_alignment(),
                     ", cannot be split into groups of (", counts,
                     "); to split a split's result again, make a context of it and use "
                     "that context's resources"));
}

DriverSplit split_evenly(const SMResource& input, const std::vector<SMGroup>& groups) {
  const SMGroup plain{.count = groups.front().count};
  if (std::ranges::count(groups, plain) != std::ssize(groups))
    detail::require_driver(first_structured_split, "a split with unequal counts, coscheduling or backfill");
  DriverSplit split{std::vector<CUdevResource>(groups.size())};
  auto made = static_cast<unsigned>(groups.size());
  CUresult status = CUSPID_CU_STATUS(cuDevSmResourceSplitByCount, split.groups.data(), &made, input.native(),
                                     &split.remainder, 0, plain.count);
  if (status == CUDA_SUCCESS && made < groups.size()) status = CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION;
  check_split(status, "cuDevSmResourceSplitByCount", input, groups);
  return split;
}

DriverSplit split_structured(const SMResource& input, const std::vector<SMGroup>& groups, bool dry_run) {
  std::vector<CU_DEV_SM_RESOURCE_GROUP_PARAMS> wanted;
  wanted.reserve(groups.size());
  for (const SMGroup& group : groups) {
    wanted.push_back({static_cast<unsigned>(group.count), static_cast<unsigned>(group.coscheduled_sm_count),
                      static_cast<unsigned>(group.preferred_coscheduled_sm_count),
                      group.backfill ? CU_DEV_SM_RESOURCE_GROUP_BACKFILL : CU_DEV_SM_RESOURCE_GROUP_DEFAULT});
  }
  DriverSplit split{std::vector<CUdevResource>(groups.size())};
  check_split(CUSPID_CU_STATUS(cuDevSmResourceSplit, dry_run ? nullptr : split.groups.data(), wanted.size(),
                               input.native(), &split.remainder, 0, wanted.data()),
              "cuDevSmResourceSplit", input, groups);
  if (dry_run) {  // The driver then answers through the parameters alone.
    split.remainder = *input.native();
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      split.groups[i].type = CU_DEV_RESOURCE_TYPE_SM;
      split.groups[i].sm = {wanted[i].smCount, input.native()->sm.minSmPartitionSize,
                            wanted[i].coscheduledSmCount, wanted[i].flags};
      split.remainder.sm.smCount -= wanted[i].smCount;
    }
  }
  return split;
}

}  // namespace

SMResource::SMResource(const CUdevResource& resource, const Device& device, bool is_dry_run)
    // An empty remainder comes back marked invalid, with its fields unspecified.
    : resource_(std::make_shared<CUdevResource>(resource.type == CU_DEV_RESOURCE_TYPE_SM ? resource
                                                                                         : CUdevResource{})),
      device_(device),
      is_dry_run_(is_dry_run) {}

int SMResource::sm_count() const { return static_cast<int>(resource_->sm.smCount); }
int SMResource::min_partition_size() const { return static_cast<int>(resource_->sm.minSmPartitionSize); }
int SMResource::coscheduled_alignment() const {
  return static_cast<int>(resource_->sm.smCoscheduledAlignment);
}
unsigned SMResource::flags() const { return resource_->sm.flags; }

SMSplit SMResource::split(const std::vector<SMGroup>& groups, bool dry_run) const {
  if (groups.empty()) throw std::invalid_argument("a split needs at least one group, but count is empty");
  if (is_dry_run_) throw std::invalid_argument("a dry-run SMResource cannot be split");
  std::ranges::for_each(groups, check_group);
  const DriverSplit made = driver_version() >= first_structured_split
                               ? split_structured(*this, groups, dry_run)
                               : split_evenly(*this, groups);
  SMSplit split{{}, {made.remainder, device_, dry_run}};
  for (const CUdevResource& group : made.groups) split.groups.push_back({group, device_, dry_run});
  return split;
}

}  // namespace cuspid

#pragma once

// Green contexts run their kernels on a part of a device:
//
//   const auto [groups, rest] = device.resources().sm().split({{.count = 16}});
//   const Stream stream = device.create_context({.resources = {groups[0]}}).create_stream();

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "cuspid/device.hpp"

struct CUdevResource_st;

namespace cuspid {

/// One group to split off. A field left at 0 is the driver's choice; all but `count` need CUDA 13.1.
struct SMGroup {
  int count = 0;
  int coscheduled_sm_count = 0;  ///< Multiprocessors that sit together, which bounds the size of clusters.
  int preferred_coscheduled_sm_count = 0;
  bool backfill = false;  ///< Make up the count with multiprocessors that do not sit together.

  bool operator==(const SMGroup&) const = default;
};

struct SMSplit;

/// A set of multiprocessors.
class CUSPID_API SMResource {
 public:
  [[nodiscard]] int sm_count() const;
  /// These two are 0 with a driver before CUDA 13.0.
  [[nodiscard]] int min_partition_size() const;
  [[nodiscard]] int coscheduled_alignment() const;
  [[nodiscard]] unsigned flags() const;

  /// Makes one disjoint set for each group. Before CUDA 13.1 the groups must be alike, and their count is
  /// rounded up to the alignment. A dry run tells the sizes, but its results make no context.
  [[nodiscard]] SMSplit split(const std::vector<SMGroup>& groups, bool dry_run = false) const;

  [[nodiscard]] bool is_dry_run() const noexcept { return is_dry_run_; }
  [[nodiscard]] const CUdevResource_st* native() const noexcept { return resource_.get(); }

 private:
  friend class Device;
  friend class DeviceResources;
  SMResource(const CUdevResource_st& resource, const Device& device, bool is_dry_run);

  std::shared_ptr<const CUdevResource_st> resource_;
  Device device_;
  bool is_dry_run_;
};

struct SMSplit {
  std::vector<SMResource> groups;
  SMResource remainder;  ///< May be empty.
};

enum class WorkqueueSharingScope : std::uint8_t {
  device_ctx,          ///< Share the queues with every context.
  green_ctx_balanced,  ///< Avoid those of other balanced green contexts, where possible.
};

/// A field left unset keeps its value.
struct WorkqueueResourceOptions {
  std::optional<WorkqueueSharingScope> sharing_scope = {};
  std::optional<int> concurrency_limit = {};  ///< How many streams are expected to be busy at once.

  /// Throws std::invalid_argument.
  CUSPID_API void validate() const;
};

/// The hardware queues that a green context asks for. Copies share the settings.
class CUSPID_API WorkqueueResource {
 public:
  [[nodiscard]] WorkqueueSharingScope sharing_scope() const;
  [[nodiscard]] int concurrency_limit() const;
  [[nodiscard]] Device device() const;
  /// Affects only contexts made afterwards.
  void configure(const WorkqueueResourceOptions& options) const;

  [[nodiscard]] const CUdevResource_st* native() const noexcept { return resource_.get(); }

 private:
  friend class DeviceResources;
  explicit WorkqueueResource(const CUdevResource_st& resource);

  std::shared_ptr<CUdevResource_st> resource_;
};

/// What a device or a context has to share out.
class CUSPID_API DeviceResources {
 public:
  [[nodiscard]] SMResource sm() const;
  /// Throws FunctionNotFound with a driver before CUDA 13.1.
  [[nodiscard]] WorkqueueResource workqueue() const;

 private:
  friend class Context;
  friend class Device;
  DeviceResources(const Device& device, std::optional<Context> context)
      : device_(device), context_(std::move(context)) {}

  [[nodiscard]] CUdevResource_st query(int type) const;

  Device device_;
  std::optional<Context> context_;
};

struct ContextOptions {
  /// Several sets of multiprocessors must come from one split.
  std::vector<std::variant<SMResource, WorkqueueResource>> resources = {};
};

}  // namespace cuspid

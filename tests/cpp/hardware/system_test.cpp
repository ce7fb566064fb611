#include "cuspid/system.hpp"

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <thread>

#include "cuspid/native/library_search.hpp"
#include "support.hpp"

namespace cuspid::test {
namespace {

using testing::ElementsAre;

/// Runs against tests/stand_ins/nvml.cpp, and never in a process that may need the real NVML.
class HardwareSystem : public testing::Test {
 protected:
  void SetUp() override {
    if (!on_cpu_device()) GTEST_SKIP() << "needs CUSPID_DEVICE=cpu";
    const auto path =
        std::filesystem::canonical("/proc/self/exe").parent_path() / "stand_ins/libnvidia-ml.so.1";
    stand_in_ = dlopen(path.c_str(), RTLD_NOW);
    ASSERT_NE(stand_in_, nullptr) << dlerror();
    ASSERT_EQ(native::load_library("nvml").handle, stand_in_);
    ASSERT_EQ(gpu().name(), "Stand-in");
  }

  static system::Device gpu(unsigned index = 0) { return system::Device::from_index(index); }
  [[nodiscard]] int open_event_sets() const {
    return reinterpret_cast<int (*)()>(dlsym(stand_in_, "standInOpenEventSets"))();
  }

 private:
  void* stand_in_ = nullptr;
};

TEST_F(HardwareSystem, ListsAndTextsAreReadWhole) {
  EXPECT_THAT(system::get_kernel_mode_driver_version(), ElementsAre(595, 8, 1));
  EXPECT_EQ(system::get_driver_branch(), "r595_00");
  EXPECT_EQ(system::Device::all_with_cpu_affinity(0), system::Device::all());
  EXPECT_EQ(gpu().compute_running_processes().at(1).pid, 72);
  EXPECT_THAT(gpu().get_cpu_affinity(system::AffinityScope::socket), ElementsAre(0, 2, 127));
  EXPECT_THAT(gpu().supported_pstates(), ElementsAre(0, 8));
  EXPECT_EQ(gpu().temperature().get_thermal_settings(system::ThermalTarget::all).size(), 1);
  EXPECT_EQ(gpu().get_nvlinks().at(1).version(), (Version{4, 0}));
  EXPECT_EQ(gpu(1).mig().get_all_devices().at(0).mig().parent(), gpu(1));
  EXPECT_EQ(std::get<std::int64_t>(gpu().get_field_values({{6}}).at(0).value()), -6);
}

TEST_F(HardwareSystem, WhatABoardLacksCanBeToldFromOtherFailures) {
  std::vector<int> busy;
  for (const system::Device& gpu : system::Device::all()) {
    try {
      busy.push_back(static_cast<int>(gpu.utilization().gpu));
    } catch (const system::NvmlError& error) {
      if (error.code() != system::NvmlError::not_supported) throw;
    }
  }
  EXPECT_THAT(busy, ElementsAre(61));
}

TEST_F(HardwareSystem, ThreadsMayAskAtOnce) {
  const auto ask = [] { EXPECT_EQ(gpu().memory_info().total, 1ULL << 36); };
  const std::jthread first(ask);
  const std::jthread second(ask);
}

TEST_F(HardwareSystem, AFanIsSetAndHandedBack) {
  const system::FanInfo fan = gpu().get_fan(1);
  fan.set_speed(90);
  EXPECT_EQ(fan.speed(), 90);
  fan.set_default_speed();
  EXPECT_EQ(fan.control_policy(), system::FanControlPolicy::temperature_controlled);
}

TEST_F(HardwareSystem, EventSetsAreFreedAlsoAfterAFailure) {
  {
    const system::DeviceEvents events(gpu(), {system::EventType::xid_critical_error});
    EXPECT_EQ(events.wait().event_data, 79);
    EXPECT_THROW(static_cast<void>(events.wait(std::chrono::milliseconds(1))), system::NvmlError);
    EXPECT_EQ(system::RegisteredSystemEvents({system::SystemEventType::bind}).wait({}, 4).at(0).device(),
              gpu());
    EXPECT_THROWS(system::DeviceEvents(gpu(1), {system::EventType::clock}), system::NvmlError,
                  "Not Supported");
    EXPECT_EQ(open_event_sets(), 1);
  }
  EXPECT_EQ(open_event_sets(), 0);
}

}  // namespace
}  // namespace cuspid::test

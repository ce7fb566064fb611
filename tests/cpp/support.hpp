#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>

#include "cuspid/cuspid.hpp"
#include "cuspid/native/symbols.hpp"

namespace cuspid::test {

inline bool on_cpu_device() { return native::backend() == native::Backend::cpu; }

inline bool has_device() {
  try {
    return has_driver() && Device::count() > 0;
  } catch (const Error&) {
    return false;
  }
}

/// The base of tests that need a GPU or the CPU device.
class DeviceTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_device()) GTEST_SKIP() << "needs a GPU or CUSPID_DEVICE=cpu";
    stream_ = device().create_stream();
  }

  static Device device() { return Device(0); }
  [[nodiscard]] const Stream& stream() const { return *stream_; }

 private:
  std::optional<Stream> stream_;
};

/// The base of tests that need NVIDIA hardware.
class GpuTest : public DeviceTest {
 protected:
  void SetUp() override {
    if (on_cpu_device()) GTEST_SKIP() << "needs a GPU";
    DeviceTest::SetUp();
  }
};

/// Whether `body` throws an `Exception` whose message holds `words`.
template <class Exception, class Body>
testing::AssertionResult throws(Body&& body, const std::string& words) {
  try {
    body();
  } catch (const Exception& error) {
    if (std::string(error.what()).find(words) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message lacks '" << words << "': " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace cuspid::test

#define EXPECT_THROWS(statement, Exception, words) \
  EXPECT_TRUE(::cuspid::test::throws<Exception>([&] { static_cast<void>(statement); }, words))

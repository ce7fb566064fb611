#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <future>

#include "support.hpp"

/// Calls a driver entry point directly and yields its status.
#define RAW(name, version, ...) \
  reinterpret_cast<PFN_##name##_v##version>(::cuspid::native::driver_symbol(#name, version))(__VA_ARGS__)

#define EXPECT_OK(status) EXPECT_EQ(status, CUDA_SUCCESS)
#define EXPECT_STATUS(name, status) EXPECT_EQ(status, CUDA_ERROR_##name)

namespace cuspid::test {

/// The base of tests that call the driver themselves. They pin down where the CPU device must behave as a GPU
/// does, by running on both.
class RawDriverTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped()) return;
    device().set_current();
    other_ = device().create_stream();
    memory_ = device().allocate(memory_size, stream());
    stream().sync();
  }

  static constexpr std::size_t memory_size = 1024;
  [[nodiscard]] CUstream first() const { return stream().native(); }
  [[nodiscard]] CUstream second() const { return other_->native(); }
  [[nodiscard]] CUdeviceptr memory() const { return reinterpret_cast<CUdeviceptr>(memory_->native()); }

  [[nodiscard]] CUresult fill(CUstream on, unsigned value = 0) const {
    return RAW(cuMemsetD32Async, 3020, memory(), value, 1, on);
  }

  [[nodiscard]] unsigned first_word() const {
    unsigned word = 0;
    EXPECT_OK(RAW(cuCtxSynchronize, 2000));
    EXPECT_OK(RAW(cuMemcpyDtoH, 3020, &word, memory(), sizeof word));
    return word;
  }

 private:
  std::optional<Stream> other_;
  std::optional<Buffer> memory_;
};

/// A handle that is destroyed at the end of its scope.
template <class Handle>
class Scoped {
 public:
  Scoped(const char* destroyer, int version)
      : destroy_(reinterpret_cast<CUresult (*)(Handle)>(native::driver_symbol(destroyer, version))) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { reset(); }

  void reset() {
    if (handle_ == Handle{}) return;
    EXPECT_OK(destroy_(std::exchange(handle_, {})));
  }
  Handle* out() {
    reset();
    return &handle_;
  }
  operator Handle() const { return handle_; }

 private:
  Handle handle_{};
  CUresult (*destroy_)(Handle);
};

struct RawEvent : Scoped<CUevent> {
  explicit RawEvent(unsigned flags = 0) : Scoped("cuEventDestroy", 4000) {
    EXPECT_OK(RAW(cuEventCreate, 2000, out(), flags));
  }
};

struct RawGraph : Scoped<CUgraph> {
  RawGraph() : Scoped("cuGraphDestroy", 10000) { EXPECT_OK(RAW(cuGraphCreate, 10000, out(), 0)); }
};

struct RawExecutable : Scoped<CUgraphExec> {
  RawExecutable() : Scoped("cuGraphExecDestroy", 10000) {}
  CUresult instantiate(CUgraph graph, unsigned flags = 0) {
    return RAW(cuGraphInstantiateWithFlags, 11040, out(), graph, flags);
  }
};

/// Holds back a stream's later work until it is opened or goes.
class HostGate {
 public:
  explicit HostGate(CUstream stream) {
    const auto wait = [](void* data) {
      std::unique_ptr<std::future<void>>(static_cast<std::future<void>*>(data))->wait();
    };
    EXPECT_OK(RAW(cuLaunchHostFunc, 10000, stream, wait, new std::future(opened_.get_future())));
  }
  void open() { opened_ = {}; }

 private:
  std::promise<void> opened_;
};

}  // namespace cuspid::test

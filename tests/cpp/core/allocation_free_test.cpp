// Counts the library's own heap allocations. The sanitizers replace operator new themselves.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

#include <dlfcn.h>

#include <cstdlib>
#include <new>
#include <string_view>

#include "support.hpp"

namespace {

thread_local bool is_counting = false;
thread_local int allocations_by_the_library = 0;

/// The driver's own allocations are not the library's to avoid.
bool is_in_the_library(void* code) {
  Dl_info place{};
  return dladdr(code, &place) != 0 && std::string_view(place.dli_fname).ends_with("/libcuspid.so");
}

}  // namespace

[[gnu::visibility("default")]] void* operator new(std::size_t size) {
  if (is_counting && is_in_the_library(__builtin_return_address(0))) ++allocations_by_the_library;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
[[gnu::visibility("default")]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::visibility("default")]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace cuspid {
namespace {

using HeapTest = test::DeviceTest;

TEST_F(HeapTest, OnlyTheFirstLaunchOfAKernelAllocates) {
  const Kernel kernel =
      Program("extern \"C\" __global__ void store(float* out, float value) { *out = value; }")
          .compile()
          .get_kernel("store");
  const Buffer out = device().allocate(4, stream());
  const auto allocations_of_a_launch = [&] {
    is_counting = true;
    launch(stream(), {}, kernel, out, 2);
    is_counting = false;
    return std::exchange(allocations_by_the_library, 0);
  };
  EXPECT_GT(allocations_of_a_launch(), 0);
  EXPECT_EQ(allocations_of_a_launch(), 0);
}

}  // namespace
}  // namespace cuspid

#endif

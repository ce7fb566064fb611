#include "cuspid/tensor_map.hpp"

#include <gmock/gmock.h>

#include <random>

#include "support.hpp"

namespace cuspid::test {
namespace {

using HardwareTensorMap = DeviceTest;

TEST_F(HardwareTensorMap, IsMadeOrNamesTheHardwareNeeded) {
  const Array matrix = Array::empty(stream(), {64, 64}, DataType::of<float>());
  if (device().compute_capability().major < 9) {
    EXPECT_THROWS(TensorMapDescriptor::tiled(matrix.view(), {8, 32}), Error, "compute capability 9.0");
    return;
  }
  const auto map =
      TensorMapDescriptor::tiled(matrix.view(), {8, 32}, {.swizzle = TensorMapSwizzle::swizzle_128b});
  EXPECT_EQ(map.options().data_type, TensorMapDataType::float32);
  EXPECT_EQ(map.as_argument().size, 128);
  EXPECT_THROWS(map.with_address(matrix.part({0}).view()), std::invalid_argument, "or 16384 dense bytes");
}

TEST_F(HardwareTensorMap, AnyNumbersGiveAMapOrAnExplanation) {
  const Buffer memory = device().allocate(1 << 20, stream());
  std::mt19937 random(8);
  const auto numbers = [&](std::size_t count, const Extents& choices) {
    Extents picked(count);
    for (std::int64_t& number : picked) number = choices[random() % choices.size()];
    return picked;
  };
  const Extents wild{4, 4, 4, 4, 4, 4, 8, 8, 1, 0, -1, 257, INT64_MAX, INT64_MIN};
  int passed_the_checks = 0;
  for (int round = 0; round < 1000; ++round) {
    const std::size_t rank = random() % 7;
    const StridedMemoryView tensor(memory, {numbers(rank, {1, 4, 8}), 4}, DataType::of<float>());
    try {
      if (round % 2 == 0) {
        TensorMapDescriptor::tiled(tensor, numbers(rank, wild), {.element_strides = numbers(rank, wild)});
      } else {
        const Extents corner = numbers(random() % 4, wild);
        TensorMapDescriptor::im2col(tensor, {corner, corner, numbers(1, wild)[0], numbers(1, wild)[0]});
      }
      ++passed_the_checks;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("compute capability 9.0"));
      ++passed_the_checks;
    } catch (const std::invalid_argument& error) {
      EXPECT_THAT(error.what(), testing::ContainsRegex("got|spans"));
    }
  }
  EXPECT_GT(passed_the_checks, 20);
}

}  // namespace
}  // namespace cuspid::test

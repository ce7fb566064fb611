#include "cuspid/texture.hpp"

#include <gmock/gmock.h>

#include "cuspid/graphics_resource.hpp"
#include "support.hpp"

namespace cuspid::test {
namespace {

using HardwareTextureChecks = DeviceTest;
using HardwareTexture = GpuTest;

TEST(HardwareArrayFormat, DataMustBeTheChannelsTypeOrBytesOrOnePackedElement) {
  const ElementFormat rgba{ArrayFormat::uint8, 4};
  const ElementFormat pair{ArrayFormat::float32, 2};
  EXPECT_NO_THROW(rgba.check_data_type(DataType::of<std::uint32_t>()));
  EXPECT_NO_THROW(pair.check_data_type(DataType::of<float>()));
  EXPECT_NO_THROW(pair.check_data_type(DataType::of<std::uint8_t>()));
  EXPECT_NO_THROW(pair.check_data_type(DataType::of<std::int8_t>()));
  EXPECT_NO_THROW(pair.check_data_type(*DataType::named("complex64")));
  EXPECT_THROWS(rgba.check_data_type(DataType::of<float>()), TypeMismatch,
                "holds uint8, but the data is float32");
  EXPECT_THROWS(pair.check_data_type(DataType::of<double>()), TypeMismatch,
                "holds float32, but the data is float64");
}

TEST_F(HardwareTextureChecks, ComeBeforeTheDriver) {
  const Buffer buffer = device().allocate(64, stream());
  EXPECT_THROWS(OpaqueArray(device(), {.shape = {4, -1}}), std::invalid_argument, "shape[1] must be >= 1");
  EXPECT_THROWS(MipmappedArray(device(), {{.shape = {4}}, 4}), std::invalid_argument,
                "num_levels must be in [1, 3]");
  EXPECT_THROWS(TextureObject(device(), LinearResource{buffer, {}, 68}), std::invalid_argument,
                "exceeds buffer.size");
  EXPECT_THROWS(TextureObject(device(), Pitch2DResource{buffer, {}, 1, SIZE_MAX, 32}), std::invalid_argument,
                "exceeds buffer.size");
  EXPECT_THROWS(SurfaceObject(device(), LinearResource{buffer}), std::invalid_argument, "array-backed");
  EXPECT_THROWS(GraphicsResource::from_gl_buffer(1, {.read_only = true, .write_discard = true}),
                std::invalid_argument, "exclude each other");
}

TEST_F(HardwareTexture, AKernelSamplesOneArrayIntoAnother) {
  const Kernel kernel =
      Program(R"(__global__ void midpoints(cudaTextureObject_t in, cudaSurfaceObject_t out) {
    surf1Dwrite(tex1D<float>(in, threadIdx.x + 1.0f), out, 4 * threadIdx.x);
  })")
          .compile()
          .get_kernel("midpoints");

  const OpaqueArray input(device(), {.shape = {3}, .element = {ArrayFormat::float32, 1}});
  const OpaqueArray output(device(), {.shape = {2}, .is_surface_load_store = true});
  input.upload(std::vector{0.0F, 2.0F, 8.0F}, stream());
  const TextureObject texture(device(), input, {.filter_mode = FilterMode::linear});
  const SurfaceObject surface(device(), output);
  launch(stream(), {.grid = 1, .block = 2}, kernel, texture, surface);
  std::vector<float> result(2);
  output.download(result, stream());

  EXPECT_THAT(result, testing::ElementsAre(1, 5));
  EXPECT_THROWS(input.upload(std::vector(3, 1.0), stream()), TypeMismatch, "float64");
}

}  // namespace
}  // namespace cuspid::test

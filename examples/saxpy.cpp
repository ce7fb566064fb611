#include <cuspid/cuspid.hpp>
#include <iostream>

constexpr auto source = R"(__global__ void saxpy(float a, const float* x, float* y, int n) {
  if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) y[i] += a * x[i];
})";

int main() {
  const auto stream = cuspid::Device().create_stream();
  const auto saxpy = cuspid::compile(source).get_kernel("saxpy");
  const auto x = cuspid::to_device(stream, std::vector(1000, 1.0F));
  const auto y = cuspid::to_device(stream, std::vector(1000, 2.0F));
  cuspid::launch(stream, {.grid = 4, .block = 256}, saxpy, 3, x, y, 1000);
  const std::vector<float> result = cuspid::to_host(stream, y);
  std::cout << result.front() << '\n';
  return result == std::vector(1000, 5.0F) ? 0 : 1;
}

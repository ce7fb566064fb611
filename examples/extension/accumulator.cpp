// A class written in C++ that takes cuspid's Stream and Buffer from Python and keeps them.

#include <nanobind/nanobind.h>

#include <cuspid/cuspid.hpp>

namespace nb = nanobind;

constexpr auto source = R"(__global__ void add(float* total, const float* values, size_t n) {
  if (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n) total[i] += values[i];
})";

struct Accumulator {
  cuspid::Stream stream;
  cuspid::Buffer total;
  cuspid::Kernel kernel = cuspid::compile(source).get_kernel("add");

  void add(cuspid::Buffer values) const {  // A copy, so that Python may close its own meanwhile.
    if (values.size() != total.size()) throw std::invalid_argument("the buffers differ in size");
    const std::size_t n = total.size() / sizeof(float);
    const nb::gil_scoped_release unlocked;
    cuspid::launch(stream, {.grid = (n + 255) / 256, .block = 256}, kernel, total, values, n);
  }
};

NB_MODULE(accumulator, m) {
  nb::module_::import_("cuspid.core");  // Registers the classes.
  nb::class_<Accumulator>(m, "Accumulator")
      .def(nb::init<cuspid::Stream, cuspid::Buffer>())
      .def("add", &Accumulator::add)
      .def_prop_ro("total", [](const Accumulator& self) { return self.total; });
}

#include "cuspid/nvtx.hpp"

#include "common/binding.hpp"

namespace cuspid::python {
namespace {

const LazyArea nvtx_area("nvtx", [](nb::module_& m) {
  const auto def_labelled = [&](const char* name, void (*emit)(const std::string&, std::int64_t)) {
    m.def(
        name,
        [emit](const std::string& text, std::optional<std::int64_t> color) {
          emit(text, color.value_or(nvtx::any_color));
        },
        "name"_a, "color"_a.none());
  };
  def_labelled("nvtx_mark", nvtx::mark);
  def_labelled("nvtx_push", nvtx::push);
  m.def("nvtx_pop", nvtx::pop);
});

}  // namespace
}  // namespace cuspid::python

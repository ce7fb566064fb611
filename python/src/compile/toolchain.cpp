#include "cuspid/toolchain.hpp"

#include "common/errors.hpp"
#include "compile/area.hpp"

namespace cuspid::python {
namespace {

void bind_toolchain(nb::module_& m) {
  m.def("library_version", [](std::string_view library) {
    const auto version = library == "cuda"        ? driver_version
                         : library == "nvrtc"     ? nvrtc_version
                         : library == "nvJitLink" ? nvjitlink_version
                                                  : nvvm_ir_version;
    return unlocked(version).str();
  });
  m.def("toolkit_headers", [] {
    const ToolkitHeaders& headers = unlocked(toolkit_headers);
    nb::list folders;
    for (const auto& folder : headers.folders) folders.append(lenient_str(folder.native()));
    return nb::make_tuple(headers.version ? headers.version->str() : "", folders);
  });
  m.def("toolchain_problems", [] {
    nb::list problems;
    for (const auto& problem : unlocked(toolchain_problems)) problems.append(problem);
    return problems;
  });
}

const LazyArea toolchain_area("toolchain", bind_toolchain);

}  // namespace
}  // namespace cuspid::python

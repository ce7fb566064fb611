#include <nanobind/stl/vector.h>

#include "common/binding.hpp"
#include "cuspid/native/file_search.hpp"
#include "cuspid/native/library_search.hpp"

namespace cuspid::python {
namespace {

nb::object path_str(const std::filesystem::path& path) {
  return nb::steal(PyUnicode_DecodeFSDefault(path.c_str()));
}

void bind_search(nb::module_& m) {
  using native::FileKind;
  nb::enum_<FileKind>(m, "FileKind")
      .value("headers", FileKind::headers)
      .value("program", FileKind::program)
      .value("bitcode", FileKind::bitcode)
      .value("static_library", FileKind::static_library);

  m.def("set_package_directories", [](nb::list entries) {
    std::vector<std::filesystem::path> directories;
    for (const nb::handle entry : entries) directories.emplace_back(text_argument(entry, "sys.path"));
    native::set_package_directories(std::move(directories));
  });
  m.def("library_names", &native::library_names);
  m.def("load_library", [](const std::string& name) {
    const auto* library = unlocked([&] { return &native::load_library(name); });
    return nb::make_tuple(path_str(library->path), address(library->handle), library->found_via);
  });
  m.def("known_files", [](FileKind kind) {
    nb::list rows;
    for (const auto& row : native::known_files(kind))
      rows.append(nb::make_tuple(row.name, row.file, row.in_toolkit));
    return rows;
  });
  m.def("find_file", [](FileKind kind, const std::string& name) {
    const auto search = native::find_files(kind, name);
    if (search.found.empty()) return nb::make_tuple(nb::none(), path_str(search.failure));
    return nb::make_tuple(path_str(search.found.front().path), search.found.front().found_via);
  });
}

const LazyArea search_area("pathfinder", bind_search);

}  // namespace
}  // namespace cuspid::python

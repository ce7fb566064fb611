#include "cuspid/native/library_search.hpp"

#include <algorithm>
#include <cerrno>
#include <list>
#include <map>
#include <mutex>
#include <optional>

#include "cuspid/native/symbols.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/toolchain_error.hpp"
#include "cuspid/version.hpp"
#include "os/shared_library.hpp"
#include "os/signals.hpp"
#include "search/library_catalogue.hpp"
#include "search/places.hpp"

namespace cuspid::native {
namespace {

using detail::LibraryRow;
using detail::Origin;

const LibraryRow& library_row(std::string_view name) {
  const auto* row = std::ranges::find(detail::library_rows, name, &LibraryRow::name);
  if (row != std::end(detail::library_rows)) return *row;
  fail<UnknownLibrary>("Unknown library name: '", name, "'. Known names: ", detail::join(library_names()));
}

std::string unversioned_name(const LibraryRow& row) {
  return concat("lib", row.stem.empty() ? row.name : row.stem, ".so");
}

std::vector<std::string> sonames(const LibraryRow& row) {
  auto names = detail::words(row.versions);
  for (auto& name : names) name = concat(unversioned_name(row), '.', name);
  if (names.empty()) names.push_back(unversioned_name(row));
  return names;
}

struct Candidate {
  std::filesystem::path file;  // A bare soname leaves the search to the system's loader.
  std::string found_via;

  [[nodiscard]] bool is_cuda_13() const {
    return file.string().ends_with(".13") || file.string().find("/cu13/") != std::string::npos;
  }
};

std::list<Candidate> candidates(const LibraryRow& row) {
  detail::Places places;
  if (row.origin != Origin::driver) {
    detail::add_wheel_places(places, concat("nvidia/cu13/lib ", row.wheel_folders));
    detail::add_variable_places(places, "CONDA_PREFIX", row.root_folders);
  }
  places.push_back({"", "system-search"});
  if (row.origin != Origin::driver) {
    detail::add_variable_places(places, std::string(row.variable), row.root_folders);
    detail::add_cuda_path_places(places, row.root_folders);
    detail::add_system_toolkit_places(places, row.root_folders);
  }
  std::list<Candidate> files;
  for (const auto& [folder, via] : places) {
    for (const auto& soname : sonames(row)) files.push_back({folder / soname, via});
    // The one wheel whose library has no version in its name.
    if (folder.string().ends_with("cuda_nvcc/nvvm/lib64"))
      files.push_back({folder / unversioned_name(row), via});
  }
  return files;
}

bool driver_predates_cuda_13() {
  return backend() == Backend::gpu && has_driver() && driver_version().major < 13;
}

LoadedLibrary find_library(const LibraryRow& row) {
  for (const auto& soname : sonames(row)) {
    if (void* handle = os::find_open_library(soname)) {
      return {handle, os::library_path(handle), "was-already-loaded-from-elsewhere"};
    }
  }
  for (const auto& dependency : detail::words(row.dependencies)) {
    try {
      load_library(dependency);
    } catch (const LibraryNotFound&) {
      continue;  // If this build of the library needs it, dlopen will say so.
    }
  }
  auto files = candidates(row);
  const bool wants_cuda_12 = row.origin == Origin::compiler && driver_predates_cuda_13();
  if (wants_cuda_12) {
    files.sort([](const Candidate& a, const Candidate& b) { return !a.is_cuda_13() && b.is_cuda_13(); });
  }
  std::string tried;
  for (const auto& [file, via] : files) {
    std::error_code ignored;
    if (file.is_absolute() && !std::filesystem::exists(file, ignored)) {
      tried += "\n  " + file.string();
      continue;
    }
    std::string error;
    if (void* handle = os::open_library(file, os::SymbolScope::global, error)) {
      return {handle, os::library_path(handle), via};
    }
    // A lack of descriptors passes, so it must not count as "not installed".
    if (file.is_absolute() || error.ends_with(std::generic_category().message(EMFILE)))
      fail<std::runtime_error>("Failed to dlopen ", file.string(), ": ", error);
    tried += "\n  the system's loader: " + error;
  }
  const std::string advice = row.origin != Origin::driver ? detail::install_advice(row.wheel, wants_cuda_12)
                             : row.name != "cuda"
                                 ? "It comes with the NVIDIA driver."
                                 : "Install the NVIDIA driver (in a container, start it with --gpus all), "
                                   "or set CUSPID_DEVICE=cpu (for pytest, --cuspid-device=cpu) to run "
                                   "kernels on the CPU for testing.";
  fail<LibraryNotFound>(detail::join(sonames(row), " or "), " was not found. ", advice, " Tried:", tried);
}

}  // namespace

const LoadedLibrary& load_library(std::string_view name) {
  struct Loaded {
    std::mutex mutex;
    std::map<std::string_view, LoadedLibrary> libraries;
  };
  static auto& loaded = *new Loaded;  // Threads may still ask while the process exits.
  const LibraryRow& row = library_row(name);
  {
    const std::scoped_lock lock(loaded.mutex);
    if (const auto known = loaded.libraries.find(name); known != loaded.libraries.end()) return known->second;
  }
  // Unlocked, since a search opens the driver and other libraries. Threads that race get one handle.
  LoadedLibrary found = find_library(row);
  // NVRTC up to 13.0 would end the process at a Ctrl-C in its first compile, and leave SA_RESTART behind.
  if (row.origin == Origin::compiler) os::deny_signal_handlers(found.handle);
  const std::scoped_lock lock(loaded.mutex);
  return loaded.libraries.emplace(row.name, std::move(found)).first->second;
}

std::vector<std::string> library_names(bool toolkit_only) {
  std::vector<std::string> names;
  for (const auto& row : detail::library_rows) {
    if (!toolkit_only || row.origin == Origin::toolkit || row.origin == Origin::compiler) {
      names.emplace_back(row.name);
    }
  }
  return names;
}

}  // namespace cuspid::native

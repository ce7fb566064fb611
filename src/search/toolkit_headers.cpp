#include "search/toolkit_headers.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <list>
#include <mutex>

#include "cuspid/native/file_search.hpp"
#include "cuspid/native/library_search.hpp"
#include "cuspid/native/symbols.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/toolchain.hpp"
#include "loader/gpu_compiler.hpp"
#include "os/files.hpp"
#include "os/shared_library.hpp"

namespace cuspid {
namespace {

namespace fs = std::filesystem;

struct Installation {
  ToolkitHeaders chosen;
  std::vector<fs::path> all_folders;  // Real paths, of every version.

  bool operator==(const Installation& other) const {
    return chosen.folders == other.chosen.folders && all_folders == other.all_folders;
  }
};

std::optional<Version> headers_version(const fs::path& folder) {
  constexpr std::string_view definition = "#define CUDART_VERSION";
  std::ifstream header(folder / "cuda_runtime_api.h");
  if (!header && (errno == EMFILE || errno == ENFILE)) {
    throw fs::filesystem_error("cannot read", folder / "cuda_runtime_api.h",
                               {errno, std::generic_category()});
  }
  for (std::string line; std::getline(header, line);) {
    if (!line.starts_with(definition)) continue;
    const auto number = static_cast<int>(std::strtol(line.c_str() + definition.size(), nullptr, 10));
    return Version{number / 1000, number % 1000 / 10};
  }
  return std::nullopt;
}

void add_real_folder(std::vector<fs::path>& folders, const fs::path& folder) {
  std::error_code missing;
  const fs::path real = fs::canonical(folder, missing);
  if (!missing && std::ranges::find(folders, real) == folders.end()) folders.push_back(real);
}

/// CUDA 13 keeps CCCL in a subfolder, and the wheels of CUDA 12 each have a folder of their own.
void add_with_companions(std::vector<fs::path>& folders, const fs::path& runtime) {
  add_real_folder(folders, runtime / "cccl");
  add_real_folder(folders, runtime);
  if (runtime.parent_path().filename() != "cuda_runtime") return;
  for (const char* wheel : {"cuda_cccl", "cuda_nvcc", "curand"}) {
    add_real_folder(folders, runtime.parent_path().parent_path() / wheel / "include");
  }
}

Installation find_installation() {
  const auto& nvidia = detail::gpu_compiler();
  std::vector<fs::path> runtimes;
  if (nvidia) add_real_folder(runtimes, nvidia->path.parent_path() / "../include");
  for (const auto& found : native::find_files(native::FileKind::headers, "cudart").found)
    add_real_folder(runtimes, found.path);

  // Headers may use what their own compiler added, so older ones suit better than newer ones.
  const Version compiler = nvidia ? nvidia->version : nvrtc_version();
  const auto distance = [&](Version version) {
    return std::pair(version > compiler, std::abs(version.minor - compiler.minor));
  };
  Installation installation;
  ToolkitHeaders& chosen = installation.chosen;
  for (const fs::path& runtime : runtimes) {
    const auto version = headers_version(runtime);
    if (!version) continue;
    add_with_companions(installation.all_folders, runtime);
    if (version->major != compiler.major) continue;
    if (!chosen.version || distance(*version) < distance(*chosen.version)) chosen = {.version = version};
    // Wheels may hold a part of the headers, and a toolkit of the same version the rest.
    if (version == chosen.version) add_with_companions(chosen.folders, runtime);
  }

  const auto holds_cccl = [](const fs::path& folder) {
    return os::file_status(folder / "cuda/std/version").has_value();
  };
  chosen.has_cccl = std::ranges::any_of(chosen.folders, holds_cccl);
  for (const auto& found : native::find_files(native::FileKind::headers, "cccl").found) {
    add_real_folder(installation.all_folders, found.path);
    if (chosen.has_cccl || (found.path.filename() == "cccl") != (compiler.major >= 13)) continue;
    add_real_folder(chosen.folders, found.path);
    chosen.has_cccl = true;
  }
  return installation;
}

constinit std::atomic<const Installation*> latest_installation = nullptr;

const Installation& installation() {
  if (const Installation* known = latest_installation) return *known;
  // Callers hold references, and threads may compile during exit, so every distinct finding stays.
  static auto& findings = *new std::list<Installation>;
  static std::mutex mutex;
  Installation found = find_installation();
  const std::scoped_lock lock(mutex);
  if (findings.empty() || findings.back() != found) findings.push_back(std::move(found));
  return *(latest_installation = &findings.back());
}

}  // namespace

const ToolkitHeaders& toolkit_headers() { return installation().chosen; }

bool detail::is_toolkit_folder(const fs::path& folder) {
  std::error_code missing;
  return std::ranges::any_of(installation().all_folders,
                             [&](const fs::path& known) { return fs::equivalent(known, folder, missing); });
}

const std::vector<fs::path>& detail::installed_toolkit_folders() { return installation().all_folders; }

const fs::path& detail::standard_header_folder() {
  static const auto& folder = *new fs::path(os::own_library_directory() / "standard_headers");
  return folder;
}

std::string detail::missing_headers_advice() {
  const ToolkitHeaders& headers = toolkit_headers();
  if (native::backend() == native::Backend::cpu || (headers.version && headers.has_cccl)) return {};
  latest_installation = nullptr;
  const Version compiler = nvrtc_version();
  return concat(headers.version ? "CCCL (CUB, Thrust, libcu++) is" : "The toolkit's headers are",
                " not installed for NVRTC ", compiler.str(), ": run `pip install 'cuspid[cu", compiler.major,
                "]'`, or set CUDA_PATH to a toolkit of that version.");
}

}  // namespace cuspid

#include "compile/nvcc.hpp"

#include <algorithm>
#include <iomanip>
#include <map>
#include <mutex>
#include <sstream>

#include "base/fields.hpp"
#include "cache/side_cache.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/file_search.hpp"
#include "cuspid/native/symbols.hpp"
#include "cuspid/native/text.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "search/toolkit_headers.hpp"

namespace cuspid::detail {
namespace {

namespace fs = std::filesystem;

/// These would change the result behind the back of the cache, or the wording of messages.
std::vector<std::string> neutral_environment() {
  return {"LC_ALL=C",           "CPATH=",    "CPLUS_INCLUDE_PATH=", "LD_PRELOAD=",   "NVCC_PREPEND_FLAGS=",
          "NVCC_APPEND_FLAGS=", "INCLUDES=", "SYSTEM_INCLUDES=",    "CUDAFE_FLAGS=", "PTXAS_FLAGS=",
          "OCG_FLAGS="};
}

/// Keeps what `find` returns for a key, unless it is empty or throws.
template <class Find>
auto found_once(const std::string& key, Find find) {
  static std::mutex mutex;
  static auto& known = *new std::map<std::string, decltype(find())>;  // Threads may compile during exit.
  if (const std::scoped_lock lock(mutex); known.contains(key)) return known.at(key);
  auto found = find();
  if (const std::scoped_lock lock(mutex); found != decltype(found)()) known[key] = found;
  return found;
}

/// What `ask` learns from some programs. It is kept on disk until they change, so a cache hit starts none.
template <class Ask>
os::CommandOutcome ask_once(const std::vector<std::string>& programs, Ask ask) {
  std::string key = "answer 1";
  for (const std::string& program : programs) put_field(key, os::file_stamp(program));
  const auto store = side_cache("compilers", 1 << 20);
  if (auto entry = store ? store->get(key) : std::nullopt) return {true, std::move(entry->value)};
  os::CommandOutcome outcome = ask();
  if (store && outcome.succeeded) put_if_possible(*store, key, {outcome.output});
  return outcome;
}

/// The rest of the line of a dry run that starts with `name`.
std::string dry_run_value(const std::string& output, const std::string& name) {
  const std::size_t line = output.rfind("#$ " + name + '=');
  if (line == std::string::npos) return {};
  const std::size_t start = line + name.size() + 4;
  return output.substr(start, output.find('\n', start) - start);
}

void add_header_folder(std::vector<fs::path>& folders, const fs::path& folder) {
  std::error_code missing;
  if (fs::path real = fs::canonical(folder, missing); !missing) folders.push_back(std::move(real));
}

/// Where a host compiler seeks headers by itself. Empty if it cannot be run.
std::vector<fs::path> host_header_folders(const std::string& compiler) {
  return found_once(compiler, [&] {
    std::vector<fs::path> folders;
    try {
      std::istringstream lines(ask_once({os::find_program(compiler)}, [&] {
                                 return os::run(
                                     {{compiler, "-E", "-v", "-xc++", "/dev/null"}, neutral_environment()});
                               }).output);
      std::string line;
      while (std::getline(lines, line) && !line.starts_with("#include <...>")) {
      }
      while (std::getline(lines, line) && line.starts_with(' ')) add_header_folder(folders, line.substr(1));
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the result says so.
    }
    return folders;
  });
}

/// Throws LibraryNotFound if it does not work.
Nvcc examine_nvcc(const std::string& program, const std::string& host_compiler) {
  Nvcc nvcc{program, host_compiler};
  const auto [succeeded, output] = ask_once({program, os::find_program(host_compiler)}, [&] {
    const os::ScratchFolder workspace(temporary_folder_for_nvcc());
    return nvcc.run({"--dryrun", "-ptx", workspace.path("none.cu")}, workspace);
  });
  const auto number_after = [&text = output](std::string_view macro) {
    const std::size_t at = text.find(macro);
    return at == std::string::npos ? 0 : static_cast<int>(std::strtol(&text[at + macro.size()], nullptr, 10));
  };
  nvcc.version = {number_after("__CUDACC_VER_MAJOR__="), number_after("__CUDACC_VER_MINOR__=")};
  if (!succeeded || nvcc.version.major == 0) fail<LibraryNotFound>(program, " does not work: ", output);

  const fs::path home = dry_run_value(output, "_HERE_");
  nvcc.parts = {program, os::find_program(host_compiler), home / "nvcc", home / "ptxas",
                fs::path(dry_run_value(output, "CICC_PATH")) / "cicc"};
  std::istringstream flags(dry_run_value(output, "INCLUDES") + ' ' +
                           dry_run_value(output, "SYSTEM_INCLUDES"));
  for (std::string flag; flags >> std::quoted(flag);)
    add_header_folder(nvcc.folders, flag.substr(flag.starts_with("-I") ? 2 : 0));
  std::ranges::copy(host_header_folders(host_compiler), std::back_inserter(nvcc.folders));
  return nvcc;
}

std::shared_ptr<const Nvcc> choose_nvcc(std::vector<std::string> programs, const std::string& host_compiler) {
  if (programs.empty()) {
    for (const auto& found : native::find_files(native::FileKind::program, "nvcc").found)
      programs.push_back(found.path.string());
    programs.push_back(os::find_program("nvcc"));
  }
  if (host_header_folders(host_compiler).empty()) {
    fail<LibraryNotFound>("nvcc needs a host compiler, but '", host_compiler,
                          "' cannot be run. Install g++, or set NVCC_CCBIN to a C++ compiler.");
  }
  std::string problems;
  for (const std::string& program : programs) {
    try {
      Nvcc nvcc = examine_nvcc(program, host_compiler);
      if (!has_driver() || nvcc.version.major <= driver_version().major)
        return std::make_shared<const Nvcc>(std::move(nvcc));
      problems += concat("\n  ", program, " is of CUDA ", nvcc.version.str(),
                         ", whose code the driver (CUDA ", driver_version().str(), ") cannot load");
    } catch (const LibraryNotFound& error) {
      problems += concat("\n  ", error.what());
    } catch (const std::system_error& error) {
      problems += concat("\n  ", program, ": ", error.code().message());
    }
  }
  fail<LibraryNotFound>(
      "nvcc was not found. Run `pip install 'cuspid[nvcc]'`, or set CUDA_PATH to a CUDA toolkit, or "
      "CUSPID_NVCC to its nvcc. Tried:",
      problems);
}

}  // namespace

std::shared_ptr<const Nvcc> Nvcc::find() {
  const std::string host_compiler = os::environment("NVCC_CCBIN").value_or("g++");
  std::vector<std::string> chosen;
  if (const auto program = os::environment("CUSPID_NVCC")) chosen.push_back(os::find_program(*program));
  return found_once(concat(host_compiler, '\n', chosen.empty() ? "" : chosen.front()),
                    [&] { return choose_nvcc(chosen, host_compiler); });
}

os::CommandOutcome Nvcc::run(std::vector<std::string> arguments, const os::ScratchFolder& workspace,
                             std::function<void()> poll) const {
  // It only preprocesses, so a host compiler that is newer than nvcc mostly serves.
  arguments.insert(arguments.begin(), {program, "-ccbin", host_compiler, "-allow-unsupported-compiler"});
  std::vector<std::string> settings = neutral_environment();
  settings.push_back("TMPDIR=" + workspace.path());
  return os::run({std::move(arguments), std::move(settings), std::move(poll)});
}

bool is_safe_for_nvcc(std::string_view argument) {
  return std::ranges::all_of(argument, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+./=@").find(static_cast<char>(c)) != std::string::npos;
  });
}

fs::path temporary_folder_for_nvcc() {
  const fs::path folder = fs::absolute(fs::temp_directory_path());
  return is_safe_for_nvcc(folder.string()) ? folder : "/tmp";
}

std::vector<fs::path> host_code_folders() {
  if (native::backend() == native::Backend::gpu) return Nvcc::find()->folders;
  std::vector<fs::path> folders = installed_toolkit_folders();
  std::ranges::copy(host_header_folders(os::environment("CUSPID_CPU_COMPILER").value_or("c++")),
                    std::back_inserter(folders));
  return folders;
}

}  // namespace cuspid::detail

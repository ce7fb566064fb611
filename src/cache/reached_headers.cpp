#include "cache/reached_headers.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "cache/include_scan.hpp"
#include "cache/sha256.hpp"
#include "compile/toolkit_headers.hpp"
#include "cuspid/native/symbols.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/toolchain.hpp"
#include "os/files.hpp"

namespace cuspid::detail {
namespace {

namespace fs = std::filesystem;

/// Past this, a compile goes uncached.
constexpr std::uint64_t most_header_bytes = std::uint64_t{256} << 20;

/// Whether a toolkit header may ask for this name although no toolkit has it: those of the host's C and C++
/// libraries, and of optional packages.
bool is_system_header(const fs::directory_entry& entry) {
  constexpr std::string_view names =
      " assert.h complex.h ctype.h dlfcn.h errno.h float.h inttypes.h limits.h math.h stdarg.h stdbool.h "
      "stddef.h"
      " stdint.h stdio.h stdlib.h string.h time.h unistd.h wchar.h algorithm array atomic bit cassert cfloat"
      " chrono climits cmath compare complex concepts cstddef cstdint cstdio cstdlib cstring ctime exception"
      " functional initializer_list iterator limits memory new numeric stdexcept string tuple type_traits"
      " typeinfo utility version dlpack nvtx3 sys ";
  return names.find(' ' + entry.path().filename().native() + ' ') != std::string_view::npos;
}

/// Follows every name into every folder that has it, not only the first. That covers #include_next and any
/// order of search, at worst for a needless miss.
class HeaderWalk {
 public:
  HeaderWalk(fs::path source_folder, const ProgramOptions& options)
      : source_folder_(std::move(source_folder)), options_(options) {
    for (const fs::path folder : options.include_path) {
      (is_toolkit_folder(folder) ? toolkit_folders_ : user_folders_).push_back(folder);
    }
    const auto& installed = toolkit_headers().folders;
    toolkit_folders_.insert(toolkit_folders_.end(), installed.begin(), installed.end());
  }

  ReachedHeaders fingerprint(std::string_view source) && {
    hashes_contents_ = true;
    read_program(source);
    if (reaches_toolkit_) follow_toolkit();
    result_.digest = hash_.digest();
    return std::move(result_);
  }

  std::map<std::string, fs::path> repairs(std::string_view source) && {
    read_program(source);
    std::map<std::string, fs::path> repairs;
    for (const auto& [spelling, files] : resolved_) {
      for (const fs::path& file : files) {
        if (!not_plain_.contains(file)) continue;
        if (files.size() == 1) {
          repairs.emplace(spelling, file);
        } else if (has_cr_line_ends(os::read_file(file))) {
          fail<std::invalid_argument>("the lines of ", file.native(), " end in CR alone, and '", spelling,
                                      "' names another header too; save it with LF or CRLF line ends");
        }
      }
    }
    return repairs;
  }

 private:
  void read_program(std::string_view source) {
    for (const auto& name : options_.pre_include) follow({name, true}, "");
    for (const auto& macro : options_.define_macro) read_text(macro, source_folder_);
    read_text(source, source_folder_);
    for (const auto& [name, text] : options_.headers) read_text(text, fs::path(name).parent_path());
    read_pending();
  }

  void read_text(std::string_view text, const fs::path& folder) {
    const IncludeScan scan = scan_includes(text);
    if (scan.is_incomplete) result_.is_complete = false;
    for (const Include& include : scan.includes) follow(include, folder);
  }

  void follow(const Include& include, const fs::path& includer_folder) {
    if (!followed_.emplace(include.name, include.is_quoted ? includer_folder.native() : "<>").second) return;
    fs::path first;
    const auto try_folder = [&](const fs::path& folder) {
      if (add_file(folder / include.name) && first.empty()) first = folder / include.name;
    };
    if (include.is_quoted || fs::path(include.name).is_absolute()) try_folder(includer_folder);
    std::ranges::for_each(user_folders_, try_folder);
    resolved_[include.name].insert(first.empty() ? first : in_real_folder(first));
    // The CPU device looks there from any header.
    if (include.is_quoted && native::backend() == native::Backend::cpu)
      add_file(source_folder_ / include.name);
    for (const fs::path& folder : toolkit_folders_) {
      if (!os::file_status(folder / include.name)) continue;
      hash_.add_field(os::file_stamp(folder / include.name));
      reaches_toolkit_ = true;
    }
    // NVRTC's bundled headers may not be unpacked yet, so nothing tells what they could ask of the user's.
    if (options_.use_bundled_headers && first.empty() && !user_folders_.empty()) result_.is_complete = false;
  }

  /// A linked file seeks its own includes beside the link. Real folders keep "../a/x.h" from recurring
  /// forever. Empty if the folder is gone.
  static fs::path in_real_folder(const fs::path& file) {
    std::error_code error;
    const fs::path folder = fs::canonical(file.parent_path() / ".", error);
    return error ? fs::path() : folder / file.filename();
  }

  /// Whether there is such a file.
  bool add_file(const fs::path& path) {
    const auto status = os::file_status(path);
    if (!status || status->is_directory) return false;
    const fs::path real = in_real_folder(path);
    const auto [known, is_new] = ordinals_.emplace(real, ordinals_.size());
    hash_.add_field(path.native()).add_field(std::to_string(known->second));
    if (!is_new) return true;
    bytes_ += status->size;
    if (real.empty() || !status->is_regular || bytes_ > most_header_bytes) {
      result_.is_complete = false;
    } else {
      result_.witness += concat(status->changed.time_since_epoch().count(), ' ');
      pending_.push_back(path);
    }
    return true;
  }

  void read_pending() {
    for (; !pending_.empty(); pending_.pop_front()) {
      try {
        const std::string text = os::read_file(pending_.front());
        if (hashes_contents_) hash_.add_field(text);
        const std::string plain = plain_text(text);
        if (plain != text) not_plain_.insert(in_real_folder(pending_.front()));
        read_text(plain, pending_.front().parent_path());
      } catch (const fs::filesystem_error&) {
        result_.is_complete = false;
      }
    }
  }

  /// The toolkit's headers are not read, but the user's folders come first for their includes too. So
  /// whatever those hold under a name that the toolkit could ask for counts as reached.
  void follow_toolkit() {
    for (const fs::path& folder : toolkit_folders_) hash_.add_field(toolkit_folder_stamp(folder));
    try {
      for (const fs::path& folder : user_folders_) {
        if (!fs::is_directory(folder / ".")) continue;
        for (const fs::path& file : files_that_shadow_toolkit(folder / ".")) add_file(file);
      }
    } catch (const fs::filesystem_error&) {
      result_.is_complete = false;
    }
    read_pending();
  }

  [[nodiscard]] std::set<fs::path> files_that_shadow_toolkit(const fs::path& folder) const {
    std::set<fs::path> files;
    for (const auto& entry : fs::directory_iterator(folder)) {
      const auto has_namesake = [&](const fs::path& toolkit) {
        return os::file_status(toolkit / entry.path().filename()).has_value();
      };
      if (!is_system_header(entry) && std::ranges::none_of(toolkit_folders_, has_namesake)) continue;
      files.insert(entry.path());
      if (!entry.is_directory()) continue;
      for (const auto& inner :
           fs::recursive_directory_iterator(entry, fs::directory_options::follow_directory_symlink)) {
        files.insert(inner.path());
      }
    }
    return files;
  }

  fs::path source_folder_;
  const ProgramOptions& options_;
  bool hashes_contents_ = false;
  std::vector<fs::path> user_folders_;
  std::vector<fs::path> toolkit_folders_;

  std::set<std::pair<std::string, std::string>> followed_;
  std::map<fs::path, std::size_t> ordinals_;
  std::map<std::string, std::set<fs::path>> resolved_;  // An empty path stands for none of the user's.
  std::set<fs::path> not_plain_;
  std::deque<fs::path> pending_;
  std::uint64_t bytes_ = 0;
  bool reaches_toolkit_ = false;
  Sha256 hash_;
  ReachedHeaders result_;
};

}  // namespace

ReachedHeaders reach_headers(std::string_view source, const fs::path& source_folder,
                             const ProgramOptions& options) {
  return HeaderWalk(source_folder, options).fingerprint(source);
}

std::map<std::string, fs::path> headers_to_repair(std::string_view source, const fs::path& source_folder,
                                                  const ProgramOptions& options) {
  return HeaderWalk(source_folder, options).repairs(source);
}

}  // namespace cuspid::detail

#include "cache/reached_headers.hpp"

#include <algorithm>
#include <deque>

#include "cache/folder_index.hpp"
#include "cache/include_scan.hpp"
#include "cache/installed_headers.hpp"
#include "cache/sha256.hpp"
#include "cuspid/native/text.hpp"
#include "os/files.hpp"
#include "search/toolkit_headers.hpp"

namespace cuspid::detail {
namespace {

namespace fs = std::filesystem;

/// Past this, a compile goes uncached.
constexpr std::uint64_t most_header_bytes = std::uint64_t{256} << 20;

/// Follows every name into every folder of the user's that has it, not only the first. That covers
/// #include_next and any order of search, at worst for a needless miss.
class HeaderWalk {
 public:
  HeaderWalk(const ProgramOptions& options, const HeaderSearch& search) : options_(options), search_(search) {
    std::vector<fs::path> own;
    for (const fs::path folder : options.include_path) {
      if (is_toolkit_folder(folder))
        installed_folders_.push_back(fs::absolute(folder));
      else
        own.push_back(folder);
    }
    has_user_folders_ = !own.empty();
    user_folders_.emplace(std::move(own), result_.files);
    installed_folders_.insert(installed_folders_.end(), search.installed.begin(), search.installed.end());
  }

  ReachedHeaders fingerprint(std::string_view source) && {
    hashes_contents_ = true;
    read_program(source);
    for (const std::string& name : search_.implicit) follow({name, false}, "");
    while (follow_installed()) read_pending();
    result_.digest = hash_.digest();
    result_.bytes += bytes_;
    return std::move(result_);
  }

  HeaderSurvey survey(std::string_view source) && {
    read_program(source);
    for (const auto& [spelling, files] : resolved_) {
      if (options_.headers.contains(spelling)) continue;
      for (const fs::path& file : files) {
        if (file.empty()) survey_.not_the_users.insert(spelling);
        if (not_regular_.contains(file)) survey_.endless = file;
        if (!not_plain_.contains(file)) continue;
        if (files.size() == 1) {
          survey_.to_repair.emplace(spelling, file);
        } else if (has_cr_line_ends(os::read_file(file))) {
          survey_.beyond_repair = {spelling, file};
        }
      }
    }
    return std::move(survey_);
  }

 private:
  void read_program(std::string_view source) {
    for (const auto& name : options_.pre_include) follow({name, true}, "");
    for (const auto& macro : options_.define_macro) read_text(macro, search_.source_folder);
    read_text(source, search_.source_folder);
    for (const auto& [name, text] : options_.headers) read_text(text, fs::path(name).parent_path());
    read_pending();
  }

  void read_text(std::string_view text, const fs::path& folder) {
    const IncludeScan scan = scan_includes(text);
    if (scan.is_incomplete) result_.is_complete = false;
    looks_past_first_ |= scan.has_include_next;
    for (const Include& include : scan.includes) follow(include, folder);
  }

  void follow(const Include& include, const fs::path& includer_folder) {
    if (!followed_.emplace(include.name, include.is_quoted ? includer_folder.string() : "<>").second) return;
    fs::path first = include.is_quoted ? add_file(includer_folder / include.name) : fs::path();
    const fs::path on_path = add_files_on_path(include);
    if (first.empty()) first = on_path;
    resolved_[include.name].insert(first);
    // NVRTC's bundled headers may not be unpacked yet, so nothing tells what they could ask of the user's.
    if (options_.use_bundled_headers && first.empty() && has_user_folders_) result_.is_complete = false;
  }

  /// Returns the first.
  fs::path add_files_on_path(const Include& include) {
    fs::path first;
    if (include.is_quoted && search_.tries_source_folder_from_headers)
      first = add_file(search_.source_folder / include.name);
    for (const std::string& path : user_folders_->candidates(include.name)) {
      if (const fs::path file = add_file(path); first.empty()) first = file;
    }
    return first;
  }

  /// A linked file seeks its own includes beside the link. Real folders keep "../a/x.h" from recurring
  /// forever. Empty if the folder is gone.
  static fs::path in_real_folder(const fs::path& file) {
    std::error_code error;
    const fs::path folder = fs::canonical(file.parent_path() / ".", error);
    return error ? fs::path() : folder / file.filename();
  }

  /// Its path in its real folder, or an empty one if there is no such file.
  fs::path add_file(const fs::path& path) {
    const auto [seen, is_unseen] = real_paths_.try_emplace(path.string());
    if (!is_unseen) return seen->second;
    const auto status = result_.files.look_at(seen->first);
    if (!status || status->is_directory) return {};
    const fs::path& real = seen->second = in_real_folder(path);
    const auto [known, is_new] = ordinals_.emplace(real.string(), ordinals_.size());
    hash_.add_field(seen->first).add_field(std::to_string(known->second));
    if (!is_new) return real;
    bytes_ += status->size;
    if (!status->is_regular && real != "/dev/null") not_regular_.insert(real);
    if (real.empty() || !status->is_regular || bytes_ > most_header_bytes) {
      result_.is_complete = false;
    } else {
      result_.witness += std::to_string(status->changed.time_since_epoch().count()) + ' ';
      pending_.push_back(path);
    }
    return real;
  }

  void read_pending() {
    for (; !pending_.empty(); pending_.pop_front()) {
      const fs::path& path = pending_.front();
      try {
        const std::string text = os::read_file(path);
        if (hashes_contents_) hash_.add_field(text);
        if (is_utf16(text)) {
          survey_.in_utf16.push_back(path);
          continue;
        }
        const std::string plain = plain_text(text);
        if (plain != text) not_plain_.insert(real_paths_.at(path.string()));
        read_text(plain, path.parent_path());
        if (!hashes_contents_) survey_.texts.push_back(plain);
      } catch (const fs::filesystem_error&) {
        result_.is_complete = false;
      }
    }
  }

  /// Adds the installed headers that the user's name, and the user's that those could reach in turn. False if
  /// there were no more.
  bool follow_installed() {
    std::set<std::string> names;
    for (const auto& entry : resolved_) {
      const std::string& name = entry.first;
      if (!looks_past_first_ && !entry.second.contains({})) continue;
      if (!tried_as_installed_.insert(name).second) continue;
      const auto holds_it = [&](const fs::path& folder) {
        return result_.files.look_at((folder / name).string()).has_value();
      };
      if (std::ranges::any_of(installed_folders_, holds_it)) names.insert(name);
    }
    if (names.empty()) return !pending_.empty();
    const auto installed = installed_headers(installed_folders_, names);
    hash_.add_field(installed->digest);
    result_.files.add(installed->files);
    result_.bytes += installed->bytes;
    if (!installed->is_complete) result_.is_complete = false;
    for (const Include& include : installed->sought) add_files_on_path(include);
    return true;
  }

  const ProgramOptions& options_;
  const HeaderSearch& search_;
  ReachedHeaders result_;
  HeaderSurvey survey_;
  bool hashes_contents_ = false;
  bool has_user_folders_ = false;
  bool looks_past_first_ = false;
  std::optional<FolderIndex> user_folders_;
  std::vector<fs::path> installed_folders_;

  std::set<std::pair<std::string, std::string>> followed_;
  std::set<std::string> tried_as_installed_;
  std::map<std::string, fs::path> real_paths_;
  std::map<std::string, std::size_t> ordinals_;
  std::map<std::string, std::set<fs::path>> resolved_;  // An empty path stands for none of the user's.
  std::set<fs::path> not_plain_;
  std::set<fs::path> not_regular_;
  std::deque<fs::path> pending_;
  std::uint64_t bytes_ = 0;
  Sha256 hash_;
};

}  // namespace

ReachedHeaders reach_headers(std::string_view source, const ProgramOptions& options,
                             const HeaderSearch& search) {
  return HeaderWalk(options, search).fingerprint(source);
}

HeaderSurvey survey_headers(std::string_view source, const ProgramOptions& options,
                            const HeaderSearch& search) {
  return HeaderWalk(options, search).survey(source);
}

}  // namespace cuspid::detail

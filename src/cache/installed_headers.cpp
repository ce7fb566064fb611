#include "cache/installed_headers.hpp"

#include <deque>
#include <map>
#include <mutex>
#include <unordered_set>

#include "base/fields.hpp"
#include "cache/folder_index.hpp"
#include "cache/sha256.hpp"
#include "cache/side_cache.hpp"

namespace cuspid::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t most_stored_list_bytes = std::uint64_t{32} << 20;
constexpr std::size_t most_lists_in_memory = 32;

/// The compilers' own libraries name headers by macros, but each such header is also named plainly.
bool comes_with_a_compiler(std::string_view text) {
  return text.find("NVIDIA") != std::string_view::npos ||
         text.find("Free Software Foundation") != std::string_view::npos ||
         text.find("LLVM Project") != std::string_view::npos;
}

class InstalledWalk {
 public:
  explicit InstalledWalk(const std::vector<fs::path>& folders) : index_(folders, result_.files) {}

  InstalledHeaders run(const std::set<std::string>& names) && {
    for (const std::string& name : names) seek({name, false});
    for (; !pending_.empty(); pending_.pop_front()) read(pending_.front());
    result_.digest = hash_.digest();
    return std::move(result_);
  }

 private:
  void seek(const Include& include) {
    if (!sought_.insert((include.is_quoted ? '"' : '<') + include.name).second) return;
    result_.sought.push_back(include);
    for (const std::string& path : index_.candidates(include.name)) add_file(path);
  }

  /// Whether there is such a file.
  bool add_file(const std::string& path) {
    const auto [known, is_new] = exists_.emplace(path, false);
    if (!is_new) return known->second;
    const auto status = result_.files.look_at(path);
    if (!status || status->is_directory) return false;
    // Paths through ".." can lead to one file without end.
    if (identities_.insert(status->identity).second || path.find("/../") == std::string::npos)
      pending_.push_back(path);
    return known->second = true;
  }

  void read(const std::string& path) try {
    const std::string text = os::read_file(path);
    result_.bytes += text.size();
    // SHA-256 of CUB's 10 MB would take a twentieth as long as compiling it.
    hash_.add_field(std::to_string(std::hash<std::string>()(path) ^ std::hash<std::string>()(text)));
    const IncludeScan scan = scan_includes(text);
    if (scan.is_incomplete && !comes_with_a_compiler(text)) result_.is_complete = false;
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    for (const Include& include : scan.includes) {
      if (!include.is_quoted || !add_file(folder + include.name) || scan.has_include_next) seek(include);
    }
  } catch (const fs::filesystem_error&) {
    result_.is_complete = false;
  }

  InstalledHeaders result_;
  FolderIndex index_;
  std::unordered_set<std::string> sought_;
  std::unordered_map<std::string, bool> exists_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> identities_;
  std::deque<std::string> pending_;
  Sha256 hash_;
};

std::string encode_list(const InstalledHeaders& headers) {
  std::string bytes;
  put_field(bytes, headers.digest);
  put_field(bytes, headers.files.encode());
  put_field(bytes, std::to_string(headers.bytes));
  for (const auto& [name, is_quoted] : headers.sought) put_field(bytes, (is_quoted ? '"' : '<') + name);
  return bytes;
}

InstalledHeaders decode_list(std::string_view bytes) {
  InstalledHeaders headers;
  headers.digest = next_field(bytes).value_or("");
  headers.files = FileStates::decode(next_field(bytes).value_or(""));
  headers.bytes = std::stoull(std::string(next_field(bytes).value_or("0")));
  while (const auto name = next_field(bytes))
    headers.sought.push_back({std::string(name->substr(name->empty() ? 0 : 1)), name->starts_with('"')});
  return headers;
}

InstalledHeaders load_or_walk(const std::string& key, const std::vector<fs::path>& folders,
                              const std::set<std::string>& names) {
  const auto store = side_cache("header-lists", most_stored_list_bytes);
  if (const auto entry = store ? store->get(key) : std::nullopt) {
    if (InstalledHeaders stored = decode_list(entry->value); stored.files.are_unchanged()) return stored;
  }
  InstalledHeaders walked = InstalledWalk(folders).run(names);
  if (store && walked.is_complete) put_if_possible(*store, key, {encode_list(walked)});
  return walked;
}

}  // namespace

std::shared_ptr<const InstalledHeaders> installed_headers(const std::vector<fs::path>& folders,
                                                          const std::set<std::string>& names) {
  struct Lists {
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<const InstalledHeaders>> by_key;
  };
  static auto& lists = *new Lists;  // Threads may compile during exit.

  std::string key = "header list 2";
  for (const fs::path& folder : folders) put_field(key, folder.string());
  put_field(key, "");
  for (const std::string& name : names) put_field(key, name);

  std::shared_ptr<const InstalledHeaders> headers;
  if (const std::scoped_lock lock(lists.mutex); lists.by_key.contains(key)) headers = lists.by_key.at(key);
  if (headers && headers->is_complete && headers->files.are_unchanged()) return headers;
  headers = std::make_shared<const InstalledHeaders>(load_or_walk(key, folders, names));
  const std::scoped_lock lock(lists.mutex);
  if (lists.by_key.size() >= most_lists_in_memory) lists.by_key.clear();
  return lists.by_key[key] = headers;
}

}  // namespace cuspid::detail

#include "cache/folder_index.hpp"

#include <algorithm>
#include <numeric>

namespace cuspid::detail {
namespace {

std::string in_lower_case(std::string_view name) {
  std::string lower(name);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
  return lower;
}

}  // namespace

std::vector<std::string> FolderIndex::candidates(const std::string& name) {
  if (name.starts_with('/')) return {name};
  std::vector<std::string> paths;
  for (const std::size_t index : holders(name)) paths.push_back((folders_[index] / name).string());
  return paths;
}

FolderIndex::Holders FolderIndex::holders(std::string_view name) {
  const std::size_t start = name.rfind('/') + 1;
  const Listing& around = listing(name.substr(0, start));
  const std::string entry = in_lower_case(name.substr(start));
  if (entry.empty() || entry == "." || entry == "..") return around.all;
  const auto found = around.by_entry.find(entry);
  if (found == around.by_entry.end()) return around.unreadable;
  Holders merged;
  std::ranges::set_union(found->second, around.unreadable, std::back_inserter(merged));
  return merged;
}

const FolderIndex::Listing& FolderIndex::listing(std::string_view subfolder) {
  if (const auto known = listings_.find(std::string(subfolder)); known != listings_.end())
    return known->second;
  Listing made;
  if (subfolder.empty()) {
    made.all.resize(folders_.size());
    std::iota(made.all.begin(), made.all.end(), 0);
  } else {
    made.all = holders(subfolder.substr(0, subfolder.size() - 1));
  }
  for (const std::size_t index : made.all) {
    const std::filesystem::path folder = folders_[index] / subfolder / ".";
    if (const auto status = seen_.look_at(folder.string()); !status || !status->is_directory) continue;
    const auto entries = os::folder_entries(folder);
    if (!entries) made.unreadable.push_back(index);
    for (const std::string& entry : entries.value_or(std::vector<std::string>())) {
      Holders& holders = made.by_entry[in_lower_case(entry)];
      if (holders.empty() || holders.back() != index) holders.push_back(index);
    }
  }
  return listings_.emplace(subfolder, std::move(made)).first->second;
}

}  // namespace cuspid::detail

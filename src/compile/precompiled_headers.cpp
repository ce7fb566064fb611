#include "compile/precompiled_headers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <utility>

#include "cache/side_cache.hpp"
#include "compile/nvrtc_process.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/program_cache.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "os/scratch_folder.hpp"
#include "signature/source_tokens.hpp"

namespace cuspid::detail {
namespace {

namespace fs = std::filesystem;

/// Less than this is parsed about as quickly as a precompiled header is loaded.
constexpr std::uint64_t least_header_bytes = 1'500'000;
constexpr std::uint64_t most_note_bytes = 64 << 10;

/// The directives at the start of a source: up to its last #include <...>, which leaves out the headers that
/// are likely to be edited, and then up to its last #include of any kind.
std::vector<std::string> leading_directives(std::string_view source) {
  std::string text;
  std::array<std::size_t, 2> lengths{};
  std::array<bool, 2> is_due{};
  SourceTokens tokens(source);
  int depth = 0;
  for (auto line = tokens.next(); line.starts_with('#'); line = tokens.next()) {
    SourceTokens words(line.substr(1));
    const std::string_view name = words.next();
    depth += name.starts_with("if") ? 1 : name == "endif" ? -1 : 0;
    text.append(line);
    if (name == "include") is_due = {is_due[0] || words.next() == "<", true};
    for (const int kind : {0, 1}) {
      if (depth == 0 && std::exchange(is_due[kind], false)) lengths[kind] = text.size();
    }
  }
  std::vector<std::string> choices;
  if (lengths[0] > 0) choices.push_back(text.substr(0, lengths[0]));
  if (lengths[1] > lengths[0]) choices.push_back(text.substr(0, lengths[1]));
  return choices;
}

/// Empty if the process fails.
std::optional<NvrtcOutcome> run_with_flag(NvrtcJob job, const std::string& flag) try {
  // Its cache would start the driver.
  job.flags.insert(job.flags.end(), {flag, "--pch-messages=true", "--no-cache"});
  return run_in_nvrtc_process(std::move(job), Addresses::repeatable);
} catch (const CompileError&) {
  return std::nullopt;
}

/// Removes the line of a log that ends with the quoted name of `file`. False if there is none.
bool take_message(std::string& log, std::string_view verb, const std::string& file) {
  const std::string message = concat(verb, " precompiled header file \"", file, "\"\n");
  const std::size_t at = log.find(message);
  if (at == std::string::npos) return false;
  const std::size_t start = log.rfind('\n', at) + 1;
  log.erase(start, at + message.size() - start);
  return true;
}

/// One set of directives under one set of flags. A note tells how often it was compiled the slow way, and
/// which file, if any, was made of it.
class PrecompiledHeader {
 public:
  PrecompiledHeader(const DiskCache& cache, const std::string& key)
      : folder_(cache.folder() / "precompiled"),
        max_bytes_(*cache.max_size()),
        key_(key),
        file_(folder_ / (in_hex(key) + ".pch")),
        notes_(folder_, std::min(max_bytes_, most_note_bytes)),
        note_(notes_.get(key).value_or(CacheEntry{"0"})) {}

  [[nodiscard]] bool exists() const { return note_.notes == os::file_stamp(file_); }

  /// A file is made after the first slow compile, the second, the fourth and so on, which bounds the time
  /// lost on headers that cannot be kept.
  [[nodiscard]] bool is_due() const { return std::has_single_bit(std::stoull(note_.value)); }
  void count_slow_compile() {
    note_ = notes_.get(key_).value_or(note_);  // Another compile may have made the file meanwhile.
    if (!exists()) put_if_possible(notes_, key_, {std::to_string(std::stoull(note_.value) + 1)});
  }

  /// False if another compile is making one.
  bool make(NvrtcJob job, const std::function<bool()>& is_still_current) {
    const os::FolderLock lock(folder_);
    if (!lock.is_held()) return false;
    const os::ScratchFolder staging(folder_);
    const std::string staged = staging.path("header.pch");
    auto outcome = run_with_flag(std::move(job), "--create-pch=" + staged);
    // A warning from the headers would be missing from the logs of later compiles.
    if (!outcome || outcome->status != 0 || !take_message(outcome->log, "creating", staged) ||
        outcome->log.find("warning") != std::string::npos || !is_still_current() ||
        !make_room(fs::file_size(staged)))
      return true;
    fs::permissions(staged, fs::perms::owner_read | fs::perms::owner_write);
    fs::rename(staged, file_);
    // Should this file be evicted, it takes more slow compiles to make it again.
    notes_.put(key_, note_ = {std::to_string(std::stoull(note_.value) * 2 + 1), os::file_stamp(file_)});
    return true;
  }

  std::optional<NvrtcOutcome> use(const NvrtcJob& job) {
    auto outcome = run_with_flag(job, "--use-pch=" + file_.string());
    if (outcome && take_message(outcome->log, "using", file_.string())) return outcome;
    fs::remove(file_);
    return std::nullopt;
  }

 private:
  /// The oldest go first.
  [[nodiscard]] bool make_room(std::uint64_t bytes) const {
    if (bytes > max_bytes_) return false;
    std::vector<std::pair<fs::file_time_type, fs::path>> files;
    for (const auto& item : fs::directory_iterator(folder_)) {
      if (item.path().extension() == ".pch") files.emplace_back(item.last_write_time(), item.path());
    }
    std::ranges::sort(files, std::greater());
    for (const auto& [time, file] : files) {
      bytes += file == file_ ? 0 : fs::file_size(file);
      if (bytes > max_bytes_) fs::remove(file);
    }
    return true;
  }

  fs::path folder_;
  std::uint64_t max_bytes_;
  std::string key_;
  fs::path file_;
  DiskCache notes_;
  CacheEntry note_;
};

/// What compiles faster gains nothing from a process of its own.
std::chrono::milliseconds least_time_to_precompile() {
  const std::string text = os::environment("CUSPID_PRECOMPILE_MS").value_or("300");
  unsigned count = 0;
  if (const auto parsed = std::from_chars(text.data(), text.data() + text.size(), count);
      parsed.ec != std::errc() || *parsed.ptr != '\0')
    fail<std::invalid_argument>("CUSPID_PRECOMPILE_MS is '", text, "', but must be a number of milliseconds");
  return std::chrono::milliseconds(count);
}

}  // namespace

NvrtcOutcome run_with_precompiled_headers(const NvrtcJob& job,
                                          const std::function<Fingerprint(std::string_view)>& fingerprint_of,
                                          const std::function<NvrtcOutcome()>& run_as_usual) {
  const auto least_time = least_time_to_precompile();
  const auto cache = default_cache();
  std::string directives;
  Fingerprint before;
  for (std::string& choice : leading_directives(job.source)) {
    Fingerprint read = fingerprint_of(choice);
    if (!read.is_complete || read.header_bytes < std::max(least_header_bytes, 2 * before.header_bytes))
      continue;
    directives = std::move(choice);
    before = std::move(read);
  }
  if (!cache || directives.empty()) return run_as_usual();

  // The file is too large for a checksum, so one that a power cut may have torn is never used.
  Sha256 key;
  key.add_field(before.digest).add_field(directives).add_field(os::boot_identity());
  PrecompiledHeader header(*cache, key.add_field(fs::path(job.name).parent_path().string()).digest());
  try {
    if (!header.exists() && header.is_due()) {
      const auto is_still_current = [&] { return fingerprint_of(directives).reads_the_same_as(before); };
      // A compile that meets another's making does not count against the headers.
      if (!header.make({directives, job.name, job.header_names, job.header_texts, job.flags},
                       is_still_current))
        return run_as_usual();
    }
    if (auto outcome = header.exists() ? header.use(job) : std::nullopt) return *std::move(outcome);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): a full disk costs speed only.
  }
  const auto start = std::chrono::steady_clock::now();
  NvrtcOutcome outcome = run_as_usual();
  if (std::chrono::steady_clock::now() - start >= least_time) header.count_slow_compile();
  return outcome;
}

}  // namespace cuspid::detail

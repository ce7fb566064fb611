#include "frontend/remembered_code.hpp"

#include <algorithm>
#include <mutex>

#include "compile/object_code_state.hpp"
#include "cuspid/device.hpp"
#include "image/image.hpp"
#include "os/process.hpp"

namespace cuspid::detail {
namespace {

constexpr std::size_t most_remembered_codes = 128;
constexpr std::size_t most_remembered_bytes = std::size_t{64} << 20;

std::string circumstances_of(const ProgramOptions& options) {
  std::string text = options.arch.empty() ? std::to_string(Device().ordinal()) : "";
  os::append_environment(text, {"CUSPID_", "XDG_CACHE_HOME=", "NVCC_"});
  return text;
}

}  // namespace

struct CompileCall::Entry {
  std::string source;
  ProgramOptions options;
  std::vector<std::string> expressions;
  std::string circumstances;
  ObjectCode code;
  FileStates files;
  bool has_variables;

  [[nodiscard]] bool answers(const CompileCall& call) const {
    return source == call.source_ && circumstances == call.circumstances_ &&
           expressions == call.expressions_ && options == call.options_;
  }

  [[nodiscard]] std::size_t bytes() const {
    std::size_t total = source.size() + code.image().size();
    for (const auto& [name, text] : options.headers) total += text.size();
    return total;
  }
};

struct CompileCall::Table {
  struct Row {
    std::size_t hash;
    std::shared_ptr<const Entry> entry;
  };

  std::mutex mutex;
  std::vector<Row> rows;  // The latest used is first.

  static Table*& get() {
    // Never destroyed, as the driver may be gone by then. The child of a fork must not use its parent's code.
    static Table* table = (os::on_fork_in_child([] { get() = new Table; }), new Table);
    return table;
  }

  /// Moves the call's row to the front.
  bool find(const CompileCall& call) {
    const auto row = std::ranges::find_if(
        rows, [&](const Row& each) { return each.hash == call.hash_ && each.entry->answers(call); });
    if (row == rows.end()) return false;
    std::rotate(rows.begin(), row, row + 1);
    return true;
  }
};

CompileCall::CompileCall(std::string_view source, const ProgramOptions& options,
                         const std::vector<std::string>& expressions)
    : source_(source),
      options_(options),
      expressions_(expressions),
      circumstances_(circumstances_of(options)) {
  // Equal hashes are compared in full, so the ends of a long source suffice.
  const std::size_t part = std::min<std::size_t>(source.size(), 256);
  const std::hash<std::string_view> hash;
  hash_ = hash(source.substr(0, part)) ^ source.size();
  if (part < source.size()) hash_ += hash(source.substr(source.size() - part));
  for (const std::string& text : options.define_macro) hash_ = hash_ * 31 + hash(text);
  for (const std::string& text : expressions) hash_ = hash_ * 31 + hash(text);
}

std::optional<ObjectCode> CompileCall::recall() const {
  Table& table = *Table::get();
  std::shared_ptr<const Entry> entry;
  if (const std::scoped_lock lock(table.mutex); table.find(*this)) entry = table.rows.front().entry;
  if (!entry || !entry->files.are_unchanged()) return std::nullopt;
  const ObjectCode& code = entry->code;
  if (!entry->has_variables && !ObjectCodeState::of(code).is_altered) return code;
  // Each result starts with its variables and its kernels' attributes as the source has them.
  ObjectCode fresh = ObjectCode::from_image(code.type(), code.image(), code.info());
  if (!entry->has_variables) remember(fresh, entry->files);
  return fresh;
}

void CompileCall::remember(const ObjectCode& code, FileStates files) const {
  const bool is_stateful = has_variables(code.image());
  // Variables can be large, so such code is kept without what was loaded of it.
  auto entry = std::make_shared<const Entry>(
      Entry{std::string(source_), options_, expressions_, circumstances_,
            is_stateful ? ObjectCode::from_image(code.type(), code.image(), code.info()) : code,
            std::move(files), is_stateful});
  std::vector<Table::Row> dropped;  // Unloading can block, so it waits for the lock to go.
  Table& table = *Table::get();
  const std::scoped_lock lock(table.mutex);
  if (!table.find(*this)) table.rows.insert(table.rows.begin(), {hash_, nullptr});
  table.rows.front().entry.swap(entry);
  std::size_t kept = 0;
  for (std::size_t bytes = 0; kept < std::min(table.rows.size(), most_remembered_codes) &&
                              (bytes += table.rows[kept].entry->bytes()) <= most_remembered_bytes;)
    ++kept;
  dropped.assign(table.rows.begin() + static_cast<std::ptrdiff_t>(kept), table.rows.end());
  table.rows.resize(kept);
}

}  // namespace cuspid::detail

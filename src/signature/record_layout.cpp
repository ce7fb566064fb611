#include "cuspid/record_layout.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "os/demangle.hpp"
#include "signature/type_table.hpp"

namespace cuspid {
namespace {

/// Adds the fields of a class that is known by its name, such as __half. False for any other.
bool add_known_fields(RecordLayout& layout, const char* symbol, std::uint64_t offset, std::uint64_t size) {
  detail::TypeTable table;
  const detail::Type& type = table.find(os::demangle(symbol));
  if (type.size != size || !type.has_layout()) return false;
  for (const detail::Scalar& scalar : detail::scalars_of(type))
    layout.fields.push_back({offset + scalar.offset(), scalar.type->size, scalar.type->number});
  return true;
}

}  // namespace

const RecordLayout* RecordLayout::shared() const {
  struct Registry {
    std::mutex mutex;
    std::multimap<std::string, RecordLayout> by_name;
  };
  static auto& registry = *new Registry;
  const std::scoped_lock lock(registry.mutex);
  const auto [first, last] = registry.by_name.equal_range(name);
  const auto found = std::find_if(first, last, [&](const auto& entry) { return entry.second == *this; });
  return &(found != last ? found : registry.by_name.emplace(name, *this))->second;
}

const RecordLayout* detail::find_record_layout(const char* symbol, std::span<const unsigned char> bytes,
                                               std::size_t alignment, std::span<const MarkedMember> members) {
  RecordLayout layout{os::demangle(symbol), bytes.size(), {}};
  if (add_known_fields(layout, symbol, 0, bytes.size())) return layout.shared();
  std::size_t end = 0;
  for (const MarkedMember& member : members) {
    std::size_t offset = end;
    while (offset < bytes.size() && bytes[offset] == 0) ++offset;
    end = offset + member.size;
    if (end > bytes.size()) return nullptr;
    const auto marked = bytes.subspan(offset, member.type.is_known() ? member.size : 1);
    if (std::cmp_not_equal(std::ranges::count(marked, member.mark), marked.size())) return nullptr;
    if (!add_known_fields(layout, member.symbol, offset, member.size))
      layout.fields.push_back({offset, member.size, member.type});
  }
  // A member that took no marker has stopped the count, or is zero among the others.
  const bool is_whole = !members.empty() && (end + alignment - 1) / alignment * alignment == bytes.size();
  return is_whole ? layout.shared() : nullptr;
}

}  // namespace cuspid

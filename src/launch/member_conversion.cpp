// Structs, vector types and rows that are given member by member.

#include <algorithm>
#include <cstring>

#include "cuspid/native/text.hpp"
#include "cuspid/strided_layout.hpp"
#include "launch/conversion.hpp"

namespace cuspid::detail {
namespace {

using Chosen = std::vector<const Member*>;

std::string member_names(const Type& type) {
  constexpr std::size_t most_listed = 20;
  std::string names;
  for (const Member& member : std::span(type.members).first(std::min(type.members.size(), most_listed)))
    names += (names.empty() ? "" : ", ") + member.name;
  return type.members.size() > most_listed ? names + ", ..." : names;
}

/// Of a union, the first member counts, as between braces in C.
template <class Visit>
void for_each_member_in_order(const Type& type, const Visit& visit) {
  std::uint64_t end = 0;
  for (const Member& member : type.members) {
    if (member.bit_offset < end) continue;
    visit(member);
    // An empty member may share its place with the next.
    if (member.type->is_row() || !member.type->has_members || !member.type->members.empty())
      end = member.bit_end();
  }
}

void convert_in_order(const Argument& values, const Slot& slot) {
  const Type& type = slot.type;
  std::uint64_t count = type.count;
  for_each_member_in_order(type, [&](const Member& /*member*/) { ++count; });
  if (values.size != count)
    slot.refuse(values, concat("it takes ", count, type.members.empty() ? "" : ": ", member_names(type)));
  const Argument* next = values.members;
  for_each_member_in_order(type, [&](const Member& member) { convert(*next++, slot.inner(member)); });
  for (std::uint64_t i = 0; i < type.count; ++i) convert(*next++, slot.element(i));
}

void convert_by_name(const Argument& values, const Slot& slot) {
  const Type& type = slot.type;
  if (type.is_row()) slot.refuse(values, "its elements have no names");
  Chosen chosen;
  const auto chosen_over = [&](const Member& member) {
    const auto found = std::ranges::find_if(
        chosen, [&](const Member* other) { return other == &member || other->overlaps(member); });
    return found == chosen.end() ? nullptr : *found;
  };
  for (std::size_t i = 0; i < values.size; ++i) {
    const auto member = std::ranges::find(type.members, values.names[i], &Member::name);
    if (member == type.members.end())
      slot.refuse(values, concat("it has no member '", values.names[i], "', only ", member_names(type)));
    if (const Member* other = chosen_over(*member))
      slot.refuse(values,
                  concat("its members '", other->name, "' and '", member->name, "' share their bytes"));
    chosen.push_back(&*member);
    convert(values.members[i], slot.inner(*member));
  }
  for (const Member& member : type.members) {
    if (chosen_over(member) == nullptr)
      slot.refuse(values, concat("its member '", member.name, "' is missing"));
  }
}

/// Reads an array in host memory as members within members, one level for each axis.
class HostValues {
 public:
  HostValues(const Argument& array, const Slot& slot) : array_(array), slot_(slot), layout_(*array.layout) {}

  Argument read(std::size_t axis = 0, std::int64_t offset = 0) {
    if (axis == layout_.ndim()) return element(offset);
    std::vector<Argument> values;
    values.reserve(layout_.shape()[axis]);
    for (std::int64_t i = 0; i < layout_.shape()[axis]; ++i)
      values.push_back(read(axis + 1, offset + i * layout_.strides()[axis]));
    return Argument(lists_.emplace_back(std::move(values)));
  }

 private:
  [[nodiscard]] Argument element(std::int64_t offset) const {
    const ArrayFacts& facts = *array_.facts;
    const auto size = static_cast<std::size_t>(layout_.itemsize());
    const std::byte* bytes = static_cast<const std::byte*>(facts.data) + offset * layout_.itemsize();
    if (facts.type.size() == 0 && facts.record != nullptr)
      return {Argument::Kind::structure, std::span(bytes, size), facts.record};
    const auto number = read_number(bytes, facts.type);
    if (!number) slot_.refuse(array_);
    return *number;
  }

  const Argument& array_;
  const Slot& slot_;
  const StridedLayout& layout_;
  std::vector<std::vector<Argument>> lists_;
};

}  // namespace

void convert_members(const Argument& members, const Slot& slot) {
  const Type& type = slot.type;
  if (type.is_number()) slot.refuse(members, "that is an unsupported type for it");
  if (type.kind == ParameterKind::pointer)
    slot.refuse(members, "that is an unsupported type for it; copy host values with cuspid.to_device");
  if (!type.has_layout()) {
    slot.refuse(members,
                "its members are not known, so pass a NumPy record or a ctypes structure of that size");
  }
  std::memset(slot.out, 0, type.size);
  members.names != nullptr ? convert_by_name(members, slot) : convert_in_order(members, slot);
}

void convert_host_values(const Argument& array, const Slot& slot) {
  if (array.facts->space != MemorySpace::host || array.layout == nullptr)
    slot.refuse(array, "only an array in ordinary host memory can give it its values");
  const StridedLayout& layout = *array.layout;
  const Type& type = slot.type;
  if (layout.volume() == 0 || std::cmp_greater(layout.volume(), type.size))
    slot.refuse(array, concat("its shape is ", to_string(layout.shape())));
  HostValues reader(array, slot);
  const Argument values = reader.read();
  const bool is_records = array.facts->type.size() == 0;
  if (is_records && layout.ndim() == 1 && layout.volume() == 1 &&
      std::cmp_equal(layout.itemsize(), type.size))
    return convert(*values.members, slot);
  if (layout.ndim() != 1 || is_records || type.scalar == nullptr || values.size != type.lanes)
    return convert(values, slot);
  // One axis fills the numbers of any struct that consists of one kind.
  const std::vector<Scalar> scalars = scalars_of(type);
  if (scalars.size() != values.size) return convert(values, slot);
  std::memset(slot.out, 0, type.size);
  for (std::size_t i = 0; i < values.size; ++i)
    convert(values.members[i],
            {slot.call, *scalars[i].type, slot.out + scalars[i].offset(), &slot, nullptr, i});
}

}  // namespace cuspid::detail

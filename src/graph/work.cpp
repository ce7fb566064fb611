#include <forward_list>

#include "cuspid/graph_work.hpp"
#include "memory/allocation.hpp"

namespace cuspid::work {
namespace {

/// A graph can be launched on any stream, so an export of the buffer can no longer wait for just one.
void note_use_in_graph(const Owner& buffer) { detail::Allocation::of(buffer).has_left_home = true; }

}  // namespace

Arguments::Arguments(std::span<const Argument> arguments) {
  struct Storage {
    std::vector<Argument> arguments;
    std::vector<Owner> owners;
    std::forward_list<ArrayFacts> arrays;
    std::forward_list<std::vector<std::byte>> bytes;
  };
  auto storage = std::make_shared<Storage>(std::vector(arguments.begin(), arguments.end()));
  storage->owners.reserve(arguments.size());
  for (Argument& argument : storage->arguments) {
    if (argument.owner != nullptr) {
      argument.owner = &storage->owners.emplace_back(*argument.owner);
      if (argument.is_buffer) note_use_in_graph(*argument.owner);
    }
    if (argument.kind == Argument::Kind::array) {
      argument.facts = &storage->arrays.emplace_front(*argument.facts);
    } else if (argument.kind == Argument::Kind::structure || argument.kind == Argument::Kind::raw) {
      const auto* start = static_cast<const std::byte*>(argument.bytes);
      argument.bytes = storage->bytes.emplace_front(start, start + argument.size).data();
    }
  }
  view_ = storage->arguments;
  storage_ = std::move(storage);
}

Memory::Memory(const Buffer& buffer)
    : address(buffer.checked_native()), owner(buffer.share()), size(buffer.size()) {
  note_use_in_graph(owner);
}

}  // namespace cuspid::work

#pragma once

// What each kind of memory is to an Enqueue. The results point into what they were made from.

#include "cuspid/argument.hpp"
#include "memory/allocation.hpp"

namespace cuspid::detail {

inline Operand operand_of(const Buffer& buffer, Access access) {
  const auto begin = reinterpret_cast<std::uintptr_t>(address_of(buffer));
  return {&buffer.share(), &buffer.state().usage, {begin, begin + buffer.size()}, access, buffer.ordering()};
}

[[gnu::always_inline]] inline Operand operand_of(const ArrayFacts& array, const Owner* owner, Access access) {
  if (array.is_owned_by_buffer) [[likely]]
    return {owner, &Allocation::of(*owner).usage, {array.begin, array.end}, access, array.ordering};
  return {.owner = owner,
          .access = access,
          .ordering = array.ordering,
          .outlives_work = array.outlives_work,
          .producer = {array.producer, array.library,
                       array.space == MemorySpace::device ? array.device_id : -1, array.is_producer_current}};
}

[[gnu::always_inline]] inline Operand operand_of(const Argument& argument, Access access) {
  if (argument.kind == Argument::Kind::array) return operand_of(*argument.facts, argument.owner, access);
  if (argument.is_buffer)
    return {argument.owner, &Allocation::of(*argument.owner).usage, {}, access, argument.ordering};
  Operand operand =
      argument.carries_memory ? static_cast<const CarriedMemory*>(argument.owner->get())->operand : Operand{};
  operand.owner = argument.owner;
  return operand;
}

}  // namespace cuspid::detail

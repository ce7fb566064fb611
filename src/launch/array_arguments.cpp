#include "launch/array_arguments.hpp"

#include <algorithm>

#include "base/stream_state.hpp"
#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"
#include "memory/ordering.hpp"

namespace cuspid::detail {
namespace {

bool can_pass_as(DataType given, DataType wanted) {
  using enum DataType::Kind;
  if (!given.is_known() || !wanted.is_known()) return true;
  if (given.kind == complex) return wanted.kind == floating && given.bits == 2 * wanted.bits;
  if (given.kind == boolean && wanted.kind == unsigned_integer) return given.bits == wanted.bits;
  return given.kind == wanted.kind && given.bits == wanted.bits;
}

/// Calls `order` for each array, but once only for those that follow one with the same producer.
template <class Order>
void for_each_producer(std::span<const Argument> arguments, const Order& order) {
  std::optional<CUstream> last;
  for (const Argument& argument : arguments) {
    if (argument.kind != Argument::Kind::array) continue;
    const auto& producer = argument.facts->producer;
    if (!producer || std::exchange(last, producer) != producer) order(argument);
  }
}

}  // namespace

void check_array(const ArrayFacts& array, const Parameter& parameter, DataType element, const Stream& stream,
                 const std::string& kernel, std::size_t index) {
  const auto position = [&] { return concat("kernel '", kernel, "', argument ", index + 1, ": "); };
  if (array.space == MemorySpace::device) {
    const auto& known = stream.state().context;
    const int device = known ? known->state().device : stream.context().state().device;
    if (array.device_id != device) {
      fail<std::invalid_argument>(position(), "the array is on device ", array.device_id,
                                  ", but the kernel runs on device ", device);
    }
  } else if (array.space == MemorySpace::host && locate(array.data).space == MemorySpace::host) {
    fail<TypeMismatch>(position(),
                       "unsupported type of memory: the array is in host memory that the device "
                       "cannot reach; copy it with cuspid.to_device, pin it with cuspid.pin, or pass its "
                       "bytes with cuspid.raw");
  }
  if (!can_pass_as(array.type, element))
    fail<TypeMismatch>(position(), "expected ", parameter.type, ", got an array of ", array.type.name());
  if (!array.is_contiguous) {
    fail<std::invalid_argument>(position(),
                                "the array is not contiguous in C order; copy it, or pass its address "
                                "to a kernel that follows its strides");
  }
}

void wait_for_producers(std::span<const Argument> arguments, const Stream& stream) {
  for_each_producer(arguments, [&](const Argument& array) { wait_for_producer(*array.facts, stream); });
}

void hand_back_arrays(std::span<const Argument> arguments, const Stream& stream) {
  for_each_producer(arguments, [&](const Argument& array) {
    hand_back(*array.facts, array.owner != nullptr ? *array.owner : nullptr, stream);
  });
}

}  // namespace cuspid::detail

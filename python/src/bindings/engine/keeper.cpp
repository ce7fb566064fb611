#include "bindings/engine/keeper.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <iterator>
#include <new>

#include "bindings/engine/refusal.hpp"
#include "cuspid/native/system_calls.hpp"

namespace cuspid::bindings {
namespace {

constexpr std::size_t alignment = alignof(std::max_align_t);

bool holds_pointer(std::span<const std::byte> bytes, const std::byte* cell) {
  const std::less_equal<> at_most;
  return at_most(bytes.data(), cell) && at_most(cell + sizeof(void*), bytes.data() + bytes.size());
}

}  // namespace

struct Keeper::Held {
  Held* next;
  std::span<PyObject*> objects;
  Py_buffer* buffer;
};

struct alignas(alignment) Keeper::Block {
  Block* next;
};

std::uint64_t CountField::read(const std::byte* pointer_cell) const noexcept {
  std::uint64_t value = 0;
  std::memcpy(&value, pointer_cell + distance, size);
  return value;
}

bool Pin::is_intact() const noexcept { return std::memcmp(cell, &items, sizeof items) == 0; }

std::byte* Keeper::allocate(std::size_t count, std::size_t size) {
  std::size_t bytes = 0;
  const bool is_possible = !__builtin_mul_overflow(count, size, &bytes) && bytes < PY_SSIZE_T_MAX;
  if (is_possible && bytes < arena_.size()) [[likely]] {
    std::byte* memory = arena_.data();
    std::memset(memory, 0, bytes);
    arena_ = arena_.subspan(std::min(arena_.size(), (bytes + alignment - 1) / alignment * alignment));
    return memory;
  }
  void* memory = is_possible ? std::calloc(1, sizeof(Block) + bytes) : nullptr;
  if (memory == nullptr) refuse(PyExc_MemoryError, "no memory for ", count, " items of ", size, " bytes");
  blocks_ = new (memory) Block{blocks_};
  return static_cast<std::byte*>(memory) + sizeof(Block);
}

Keeper::Held& Keeper::add_held(std::size_t size) {
  held_ = new (allocate(1, size)) Held{held_, {}, nullptr};
  return *held_;
}

std::span<PyObject* const> Keeper::hold_all(std::span<PyObject* const> objects) {
  Held& held = add_held(sizeof(Held) + objects.size_bytes());
  held.objects = {reinterpret_cast<PyObject**>(&held + 1), objects.size()};
  std::ranges::transform(objects, held.objects.begin(), [](PyObject* object) { return Py_NewRef(object); });
  return held.objects;
}

const Py_buffer& Keeper::hold_buffer(PyObject* object) {
  Held& held = add_held(sizeof(Held) + sizeof(Py_buffer));
  auto* buffer = reinterpret_cast<Py_buffer*>(&held + 1);
  if (PyObject_GetBuffer(object, buffer, PyBUF_STRIDES) != 0) nb::raise_python_error();
  held.buffer = buffer;
  if (PyBuffer_IsContiguous(buffer, 'A') == 0) refuse(PyExc_ValueError, "the buffer is not contiguous");
  return *buffer;
}

void Keeper::release() noexcept {
  for (const Held* held = held_; held != nullptr; held = held->next) {
    if (held->buffer != nullptr) PyBuffer_Release(held->buffer);
    for (PyObject* object : held->objects) Py_DECREF(object);
  }
  while (blocks_ != nullptr) std::free(std::exchange(blocks_, blocks_->next));
}

Keeper& Keeper::owner_for(const std::byte* cell) {
  return is_for_call_ ? *this : *pins.emplace_back(Pin{cell, std::make_shared<Keeper>()}).owner;
}

void Keeper::share_pins(const Keeper& source, std::span<const std::byte> bytes, const std::byte* copy) {
  for (const Pin& pin : source.pins) {
    if (holds_pointer(bytes, pin.cell)) pins.emplace_back(pin).cell = copy + (pin.cell - bytes.data());
  }
}

std::vector<Pin> Keeper::take_pins(std::span<const std::byte> bytes) {
  const auto inside =
      std::ranges::partition(pins, [bytes](const Pin& pin) { return !holds_pointer(bytes, pin.cell); });
  std::vector<Pin> taken(std::move_iterator(inside.begin()), std::move_iterator(inside.end()));
  pins.erase(inside.begin(), inside.end());
  return taken;
}

void Keeper::clear_pointers() const noexcept {
  for (const Pin& pin : pins) {
    if (pin.items != nullptr && os::is_mapped(pin.cell, sizeof(void*)) && pin.is_intact())
      std::memset(const_cast<std::byte*>(pin.cell), 0, sizeof(void*));
  }
}

const Pin* Keeper::find_pin(const std::byte* cell) const noexcept {
  const auto found = std::ranges::find(pins, cell, &Pin::cell);
  return found != pins.end() && found->block != nullptr && found->is_intact() ? &*found : nullptr;
}

void Keeper::check_counts(std::span<const std::byte> bytes) const {
  for (const Pin& pin : pins) {
    if (pin.count.name == nullptr || !holds_pointer(bytes, pin.cell) || !pin.is_intact()) continue;
    if (const std::uint64_t count = pin.count.read(pin.cell); count > pin.length) {
      refuse(PyExc_RuntimeError, "List is too small: ", pin.length, " < ", pin.count.name, " = ", count);
    }
  }
}

}  // namespace cuspid::bindings

// The types of fields that hold several values.

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include <cstring>
#include <string>

#include "bindings/engine/conversions.hpp"
#include "bindings/engine/structure.hpp"
#include "cuspid/native/system_calls.hpp"

namespace cuspid::bindings {
namespace {

/// A `char[]` that is read and written whole.
class FixedBytes : public Type {
 public:
  using Type::Type;

  void store(PyObject* value, std::byte* cell, Keeper& /*keeper*/) const override {
    Keeper reading;
    if (PyList_Check(value) || PyTuple_Check(value)) {
      const auto items = reading.hold_all(read_items(value, reading));
      check_length(items.size());
      for (PyObject* item : items)
        *cell++ = static_cast<std::byte>(read_integer(item, {INT8_MIN, UINT8_MAX}));
      return;
    }
    if (PyObject_CheckBuffer(value) == 0) refuse_type("bytes", value);
    const Py_buffer& given = reading.hold_buffer(value);
    check_length(given.len);
    std::memcpy(cell, given.buf, size);
  }
  nb::object load(const std::byte* cell, const Keeper* /*keeper*/) const override {
    return nb::bytes(cell, size);
  }

 private:
  void check_length(std::size_t length) const {
    if (length != size) refuse(PyExc_ValueError, "length must be ", size, ", is ", length);
  }
};

/// A `char[]` that ends at its first NUL.
class FixedText : public Type {
 public:
  FixedText(std::size_t size, ScalarPtr text) : Type(size), text_(std::move(text)) {}

  void store(PyObject* value, std::byte* cell, Keeper& /*keeper*/) const override {
    Keeper reading;
    const auto* given = reinterpret_cast<const char*>(text_->pack(value, reading));
    const std::size_t length = std::strlen(given);
    if (length >= size) refuse(PyExc_ValueError, "the text has ", length, " bytes; the limit is ", size - 1);
    std::strncpy(reinterpret_cast<char*>(cell), given, size);
  }
  nb::object load(const std::byte* cell, const Keeper* /*keeper*/) const override {
    const std::string terminated(reinterpret_cast<const char*>(cell), size);
    return text_->unpack(word_of(terminated.c_str()));
  }

 private:
  ScalarPtr text_;
};

class FixedArray : public Type {
 public:
  FixedArray(TypePtr item, std::size_t length)
      : Type(item->size * length), item_(std::move(item)), length_(length) {}

  void store(PyObject* value, std::byte* cell, Keeper& keeper) const override {
    Keeper reading;
    const auto items = reading.hold_all(read_items(value, reading));
    if (items.size() != length_) refuse(PyExc_ValueError, "length must be ", length_, ", is ", items.size());
    for (std::size_t i = 0; i < length_; ++i) item_->store(items[i], cell + i * item_->size, keeper);
  }
  nb::object load(const std::byte* cell, const Keeper* keeper) const override {
    return load_list(*item_, cell, length_, keeper);
  }

 private:
  TypePtr item_;
  std::size_t length_;
};

/// A pointer to items: either the struct's own copy of a list, or an array that the library left there.
class ArrayPointer : public Type {
 public:
  ArrayPointer(TypePtr item, const std::string& count_name, std::ptrdiff_t distance, std::size_t count_size,
               bool is_output)
      : Type(sizeof(void*)), item_(std::move(item)), count_name_(count_name), is_output_(is_output) {
    if (count_size != 0) count_ = {count_name_.c_str(), distance, count_size};
  }

  void store(PyObject* value, std::byte* cell, Keeper& keeper) const override {
    Keeper reading;
    const auto given = reading.hold_all(read_items(value, reading));
    const nb::object made = new_block(given.size() * item_->size);
    StructObject& block = as_struct(made.ptr());
    std::byte* items = given.empty() ? nullptr : block.address;
    for (std::size_t i = 0; i < given.size(); ++i)
      item_->store(given[i], items + i * item_->size, *block.keeper);
    const auto owner = std::make_shared<Keeper>();
    owner->hold(made.ptr());
    keeper.pins.push_back({cell, owner, made.ptr(), items, given.size(), count_});
    std::memcpy(cell, &items, sizeof items);
  }
  nb::object load(const std::byte* cell, const Keeper* keeper) const override {
    const std::byte* items = nullptr;
    std::memcpy(&items, cell, sizeof items);
    if (items == nullptr) return is_output_ ? zeroed_items(count_.read(cell)) : nb::list();
    if (const Pin* pin = keeper != nullptr ? keeper->find_pin(cell) : nullptr) {
      const Pin kept = *pin;  // Making the items can run code that sets the field.
      const auto* item_struct = dynamic_cast<const StructType*>(item_.get());
      if (item_struct == nullptr) return load_list(*item_, items, kept.length, nullptr);
      StructObject& block = as_struct(kept.block);
      nb::list views;
      for (std::size_t i = 0; i < kept.length; ++i)
        views.append(item_struct->view(block, block.address + i * item_->size));
      return views;
    }
    const std::size_t length = count_.name != nullptr ? count_.read(cell) : 1;
    // In a union, the pointer may be another member's number.
    if (length > UINT32_MAX || !os::is_mapped(items, length * item_->size)) {
      refuse(PyExc_ValueError, "there are no ", length, " items at ", native::hex(items));
    }
    return load_list(*item_, items, length, nullptr);
  }

 private:
  /// What an array that the library has yet to make reads as.
  nb::object zeroed_items(std::size_t length) const {
    constexpr std::size_t most = 65536;  // In a union, the count may be another member's number.
    if (length > most) refuse(PyExc_ValueError, count_name_, " is ", length, "; the limit is ", most);
    return load_list(*item_, Keeper().allocate(length, item_->size), length, nullptr);
  }

  TypePtr item_;
  std::string count_name_;
  bool is_output_;
  CountField count_;
};

}  // namespace

void bind_aggregate_types(nb::module_& module) {
  bind_factory<Type, FixedBytes, std::size_t>(module, "fixed_bytes");
  bind_factory<Type, FixedText, std::size_t, ScalarPtr>(module, "fixed_text");
  bind_factory<Type, FixedArray, TypePtr, std::size_t>(module, "fixed_array");
  bind_factory<Type, ArrayPointer, TypePtr, std::string, std::ptrdiff_t, std::size_t, bool>(module,
                                                                                            "array_pointer");
}

}  // namespace cuspid::bindings

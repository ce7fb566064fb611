#pragma once

#include <span>

#include "bindings/engine/type.hpp"

namespace cuspid::bindings {

/// An instance of any struct or union class: its own memory, or a view of someone else's.
struct StructObject {
  PyObject base;
  std::byte* address;
  std::size_t size;
  PyObject* owner;   ///< For a view: the outermost struct, or another object that keeps the memory.
  Keeper* keeper;    ///< Only in the outermost struct, once a pointer field has been set.
  void* allocation;  ///< Null in a view.
  bool is_readonly;

  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return {address, size}; }
  StructObject& root() noexcept;
  /// Converts `value` into `cell`, which is part of this struct. A refusal changes nothing.
  void assign(const Type& type, PyObject* value, std::byte* cell);
};

inline StructObject& as_struct(PyObject* object) noexcept { return *reinterpret_cast<StructObject*>(object); }

bool is_struct(PyObject* object) noexcept;

/// Zeroed memory with a keeper, as an instance of the base class of structs.
nb::object new_block(std::size_t size);

class StructType : public Type {
 public:
  /// Values are made as `declared`. `accepted` is the base of all the typedefs of the struct.
  StructType(std::size_t size, std::size_t alignment, nb::object declared, nb::object accepted);

  void store(PyObject* value, std::byte* cell, Keeper& keeper) const override;
  [[nodiscard]] nb::object load(const std::byte* cell, const Keeper* keeper) const override;

  /// A zeroed instance. That is `spare`, an earlier one, if nothing else refers to it.
  [[nodiscard]] nb::object make(nb::object spare = {}) const;
  /// An instance that is the part of `parent` at `cell`.
  [[nodiscard]] nb::object view(StructObject& parent, std::byte* cell) const;
  /// The memory of `value`, once it is known to be an instance whose counts fit its lists.
  [[nodiscard]] std::byte* argument(PyObject* value) const;

 private:
  [[nodiscard]] StructObject& instance(PyObject* value) const;

  std::size_t alignment_;
  LazyClass declared_;
  LazyClass accepted_;
};

using StructTypePtr = std::shared_ptr<StructType>;

void bind_structures(nb::module_& module);
void bind_fields(nb::module_& module);

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

}  // namespace cuspid::bindings

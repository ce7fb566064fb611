#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "bindings/engine/keeper.hpp"
#include "bindings/engine/refusal.hpp"

// The conversions between Python and C, shared by arguments, results, fields and the items of arrays.

namespace cuspid::bindings {

static_assert(std::endian::native == std::endian::little && sizeof(void*) == 8,
              "a value is taken from the first bytes of its word");

/// Any scalar, as it travels in a register. A signed one is sign-extended.
using Word = std::uint64_t;

inline Word word_of(const void* address) noexcept { return reinterpret_cast<Word>(address); }

class Type {
 public:
  explicit Type(std::size_t size) noexcept : size(size) {}
  virtual ~Type() = default;

  virtual void store(PyObject* value, std::byte* cell, Keeper& keeper) const = 0;
  /// A copy of what `cell` holds. `keeper`, if any, owns what the pointers in it point to.
  [[nodiscard]] virtual nb::object load(const std::byte* cell, const Keeper* keeper) const = 0;
  /// As store(), for an item of a list argument.
  virtual void store_item(PyObject* value, std::byte* cell, Keeper& keeper) const {
    store(value, cell, keeper);
  }

  const std::size_t size;
};

/// A type that fits in a word.
class Scalar : public Type {
 public:
  using Type::Type;

  [[nodiscard]] virtual Word pack(PyObject* value, Keeper& keeper) const = 0;
  /// Reads only the first `size` bytes of the word.
  [[nodiscard]] virtual nb::object unpack(Word word) const = 0;

  void store(PyObject* value, std::byte* cell, Keeper& keeper) const override;
  [[nodiscard]] nb::object load(const std::byte* cell, const Keeper* keeper) const override;
};

/// A scalar that may point into the object it was made from.
class Pointer : public Scalar {
 public:
  Pointer() noexcept : Scalar(sizeof(void*)) {}
  void store(PyObject* value, std::byte* cell, Keeper& keeper) const final {
    Scalar::store(value, cell, keeper.owner_for(cell));
  }
  [[nodiscard]] nb::object unpack(Word word) const override {
    return checked(PyLong_FromUnsignedLongLong(word));
  }
};

using TypePtr = std::shared_ptr<Type>;
using ScalarPtr = std::shared_ptr<Scalar>;

/// A class of the bindings, which is made only when a value of it is first needed.
class LazyClass {
 public:
  explicit LazyClass(nb::object make) noexcept : make_(std::move(make)) {}
  [[nodiscard]] PyTypeObject* get() const {
    if (!made_.is_valid()) [[unlikely]]
      made_ = make_();
    return reinterpret_cast<PyTypeObject*>(made_.ptr());
  }

 private:
  nb::object make_;
  mutable nb::object made_;
};

/// Makes `Concrete` constructible from Python, as a function `name` that returns a `Base`.
template <class Base, class Concrete, class... Arguments>
void bind_factory(nb::module_& module, const char* name) {
  module.def(name, [](Arguments... arguments) -> std::shared_ptr<Base> {
    return std::make_shared<Concrete>(std::move(arguments)...);
  });
}

void bind_scalar_types(nb::module_& module);
void bind_aggregate_types(nb::module_& module);
void bind_kernel_parameters(nb::module_& module);
void bind_callbacks(nb::module_& module);

}  // namespace cuspid::bindings

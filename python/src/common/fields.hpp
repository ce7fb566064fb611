#pragma once

// Converts the fields of option dataclasses.

#include <initializer_list>
#include <utility>
#include <vector>

#include "common/binding.hpp"

namespace cuspid::python {

/// As integer_argument(), for a narrower type.
template <class Integer = int>
Integer narrow_argument(nb::handle value, const char* name) {
  const std::int64_t wide = integer_argument(value, name);
  if (!std::in_range<Integer>(wide)) {
    fail<std::invalid_argument>(name, " must be in [", +std::numeric_limits<Integer>::min(), ", ",
                                +std::numeric_limits<Integer>::max(), "], got ", wide);
  }
  return static_cast<Integer>(wide);
}

template <class Integer = int>
std::optional<Integer> optional_integer(nb::handle value, const char* name) {
  if (value.is_none()) return std::nullopt;
  return narrow_argument<Integer>(value, name);
}

inline std::vector<std::int64_t> integers_argument(nb::handle values, const char* name) {
  if (!nb::isinstance<nb::iterable>(values))
    fail<TypeMismatch>(name, " must be a tuple of ints, got ", class_of(values));
  std::vector<std::int64_t> integers;
  for (const nb::handle value : values) integers.push_back(integer_argument(value, name));
  return integers;
}

inline float float_argument(nb::handle value, const char* name) {
  double real = 0;
  if (!nb::try_cast(value, real)) fail<TypeMismatch>(name, " must be a number, got ", class_of(value));
  return static_cast<float>(real);
}

/// A copy of the T inside `object`, which is safe to use without the GIL.
template <class T>
T handle_argument(nb::handle object, const char* name) {
  const T* given = instance<T>(object);
  if (given == nullptr)
    fail<TypeMismatch>(name, " must be of type ", T::class_name, ", got ", class_of(object));
  return *given;
}

/// Pairs the members of a C++ enum with those of a string enum in Python, which lists them in the same order.
class StringEnum {
 public:
  template <class Enum>
  StringEnum(const char* module, const char* name, std::initializer_list<Enum> members)
      : type_(module, name) {
    for (const Enum member : members) values_.push_back(static_cast<std::int64_t>(member));
  }

  /// Takes a member or its string.
  template <class Enum>
  Enum read(nb::handle value, const char* name) {
    return static_cast<Enum>(value_of(value, name));
  }

  /// None for a value that Python's enum lacks.
  template <class Enum>
  nb::object show(Enum member) {
    return member_of(static_cast<std::int64_t>(member));
  }

 private:
  std::int64_t value_of(nb::handle value, const char* name);
  nb::object member_of(std::int64_t value);

  Imported type_;
  std::vector<std::int64_t> values_;
};

}  // namespace cuspid::python

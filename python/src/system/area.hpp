#pragma once

#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <functional>

#include "cuspid/system.hpp"
#include "system/enums.hpp"

namespace cuspid::python {

inline constexpr const char* system_module = "cuspid.core.system";
inline constexpr const char* records_module = "cuspid.core.system._records";

/// Makes a getter from a field or method of T whose result is one or several enums.
template <class T, class Member>
auto enum_getter(Member T::* member) {
  return [member](const T& self) { return enum_object(std::invoke(member, self)); };
}

/// Makes a setter from a method of T that takes a bool. Any number serves, but "off" must not mean True.
template <class T>
auto switch_setter(void (T::*set)(bool) const) {
  return [set](const T& self, nb::handle enabled) {
    if (PyNumber_Check(enabled.ptr()) == 0)
      fail<TypeMismatch>("the mode must be a bool, got ", class_of(enabled));
    (self.*set)(is_true(enabled));
  };
}

/// The elements of `items`, one at a time.
template <class T>
nb::object iterate(std::vector<T> items) {
  return nb::iter(nb::cast(std::move(items)));
}

/// Binds a record, whose repr shows its fields.
template <class T>
nb::class_<T> bind_record(nb::module_& m, const char* name, const char* doc) {
  static constinit Imported describe(records_module, "describe");
  return bind_class<T>(m, system_module, name, doc).def("__repr__", [](nb::handle self) {
    return (*describe)(self);
  });
}

void bind_system_components(nb::module_& m);
void bind_system_device(nb::module_& m);
void bind_system_events(nb::module_& m);
void bind_system_records(nb::module_& m);

}  // namespace cuspid::python

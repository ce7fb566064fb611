#pragma once

#include "common/fields.hpp"
#include "cuspid/texture.hpp"
#include "device/device.hpp"

namespace cuspid::python {

inline constexpr const char* texture_module = "cuspid.core.texture";

/// `format` is an ArrayFormatType, its string or a NumPy dtype.
ElementFormat element_argument(nb::handle format, nb::handle num_channels);
nb::object format_object(ArrayFormat format);

/// Python keeps a descriptor as plain fields, so that closing its source frees the memory.
ResourceDescriptor resource_argument(nb::handle descriptor);

/// The properties that describe a T. close() copies them into the object's __dict__, where they stay
/// readable.
template <class T>
inline std::vector<const char*> fact_names;

template <class T, class Getter>
void def_fact(nb::class_<T>& type, const char* name, Getter get, const char* doc = "") {
  fact_names<T>.push_back(name);
  type.def_prop_ro(
      name,
      [name, get](nb::pointer_and_handle<T> self) -> nb::object {
        return self.p->is_closed() ? self.h.attr("_facts")[name] : nb::cast(get(*self.p));
      },
      doc);
}

template <class T>
void close_texture_handle(nb::pointer_and_handle<T> self) {
  if (self.p->is_closed()) return;
  nb::dict facts;
  for (const char* name : fact_names<T>) facts[name] = self.h.attr(name);
  self.h.attr("_facts") = facts;
  self.h.attr("_resource") = nb::none();
  self.p->close();
}

/// Binds a handle class with what all four here share.
template <class T>
nb::class_<T> bind_texture_handle(nb::module_& m, const char* factory, const char* doc) {
  auto type = bind_class<T>(m, texture_module, T::class_name, nb::dynamic_attr(), doc);
  forbid_construction(type, factory);
  def_fact(type, "device", [](const T& self) { return device_object(self.device()); });
  type.def_prop_ro(
          "handle", [](const T& self) { return self.is_closed() ? 0 : self.hash(); },
          "The driver's handle, as an int.")
      .def_prop_ro("is_closed", [](const T& self) { return self.is_closed(); })
      .def("close", &close_texture_handle<T>, "Give up this reference. What depends on it keeps it alive.")
      .def("__enter__", [](nb::handle self) { return self; })
      .def("__exit__", [](nb::handle self, const nb::args&) { self.attr("close")(); });
  return type;
}

nb::object create_opaque_array(const Device& device, nb::handle options);
nb::object create_mipmapped_array(const Device& device, nb::handle options);
nb::object create_texture_object(const Device& device, nb::handle resource, nb::handle options);
nb::object create_surface_object(const Device& device, nb::handle resource);

void bind_arrays(nb::module_& m);
void bind_resource_descriptor(nb::module_& m);
void bind_samplers(nb::module_& m);

}  // namespace cuspid::python

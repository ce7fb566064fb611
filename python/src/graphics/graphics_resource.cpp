#include "cuspid/graphics_resource.hpp"

#include "common/fields.hpp"
#include "device/stream.hpp"

namespace cuspid::python {
namespace {

using Resource = nb::pointer_and_handle<GraphicsResource>;

// The Python object keeps what is mapped in this attribute: dropping the result of map() must not unmap.
constexpr const char* mapped_attribute = "_mapped";

GraphicsFlags flags_argument(nb::handle given) {
  GraphicsFlags flags;
  if (given.is_none()) return flags;
  for (const nb::handle name : nb::isinstance<nb::str>(given) ? nb::make_tuple(given) : nb::tuple(given)) {
    const auto is = [&](const char* known) { return name.equal(nb::str(known)); };
    if (is("read_only")) {
      flags.read_only = true;
    } else if (is("write_discard")) {
      flags.write_discard = true;
    } else if (is("surface_load_store")) {
      flags.surface_load_store = true;
    } else if (is("texture_gather")) {
      flags.texture_gather = true;
    } else if (!is("none")) {
      fail<std::invalid_argument>("Unknown register flag ", repr_of(name),
                                  "; the choices are 'none', 'read_only', "
                                  "'write_discard', 'surface_load_store' and 'texture_gather'");
    }
  }
  return flags;
}

nb::object map_buffer(Resource self, nb::handle stream) {
  const GraphicsResource resource = *self.p;
  const Stream ordered_on = stream_argument(stream);
  nb::object buffer = wrap(unlocked([&] { return resource.map(ordered_on); }));
  self.h.attr(mapped_attribute) = buffer;
  return buffer;
}

nb::object map_array(Resource self, nb::handle stream, unsigned layer, unsigned level) {
  static constinit Imported array_type("cuspid.core.texture", "OpaqueArray");
  const GraphicsResource resource = *self.p;
  const Stream ordered_on = stream_argument(stream);
  nb::object array =
      wrap(unlocked([&] { return resource.map_array(ordered_on, layer, level); }), *array_type);
  self.h.attr(mapped_attribute) = array;
  return array;
}

void unmap(Resource self, nb::handle stream) {
  const GraphicsResource resource = *self.p;
  const auto ordered_on = stream.is_none() ? std::nullopt : std::optional(stream_argument(stream));
  unlocked([&] { resource.unmap(ordered_on); });
  self.h.attr(mapped_attribute).attr("close")();
}

void close_resource(Resource self, nb::handle stream) {
  if (self.p->is_mapped()) unmap(self, stream);
  self.p->close();
}

nb::object from_gl_buffer(nb::type_object cls, nb::handle gl_buffer, nb::handle flags, nb::handle stream) {
  const auto name = narrow_argument<unsigned>(gl_buffer, "gl_buffer");
  const GraphicsFlags settings = flags_argument(flags);
  const auto ordered_on = stream.is_none() ? std::nullopt : std::optional(stream_argument(stream));
  nb::object resource = wrap(unlocked([&] {
                               return GraphicsResource::from_gl_buffer(
                                   name, settings, ordered_on ? ordered_on->device() : Device());
                             }),
                             subclass_of<GraphicsResource>(cls));
  if (ordered_on) resource.attr("_stream") = *ordered_on;
  return resource;
}

nb::object from_gl_image(nb::type_object cls, nb::handle image, nb::handle target, nb::handle flags) {
  const auto name = narrow_argument<unsigned>(image, "image");
  const auto kind = narrow_argument<unsigned>(target, "target");
  const GraphicsFlags settings = flags_argument(flags);
  return wrap(unlocked([&] { return GraphicsResource::from_gl_image(name, kind, settings); }),
              subclass_of<GraphicsResource>(cls));
}

nb::object enter_resource(Resource self) {
  return nb::hasattr(self.h, "_stream") ? map_buffer(self, self.h.attr("_stream")) : nb::borrow(self.h);
}

void bind_graphics(nb::module_& m) {
  auto type =
      bind_class<GraphicsResource>(m, "cuspid.core", "GraphicsResource", nb::dynamic_attr(),
                                   "An OpenGL buffer or image that kernels can use while it is mapped.");
  forbid_construction(type, "GraphicsResource.from_gl_buffer or from_gl_image");
  def_class_method(type, "from_gl_buffer", &from_gl_buffer, "gl_buffer"_a, nb::kw_only(),
                   "flags"_a = nb::none(), "stream"_a = nb::none(),
                   "Register a buffer. With a `stream`, a `with` block maps it there and yields the Buffer.");
  def_class_method(type, "from_gl_image", &from_gl_image, "image"_a, "target"_a, nb::kw_only(),
                   "flags"_a = nb::none(), "Register a texture or a renderbuffer.");
  const auto handle = [](const GraphicsResource& self) { return address(self.native()); };
  type.def("map", &map_buffer, nb::kw_only(), required_stream(),
           "Hand a buffer to the work on `stream`, as a Buffer. Closing that unmaps it.")
      .def("map_array", &map_array, nb::kw_only(), required_stream(), "layer"_a = 0, "level"_a = 0,
           "Hand an image to the work on `stream`, as an OpaqueArray. Closing that unmaps it.")
      .def("unmap", &unmap, nb::kw_only(), "stream"_a = nb::none(),
           "Hand it back to OpenGL after the work on `stream`, by default the one it was mapped on.")
      .def("close", &close_resource, "stream"_a = nb::none(),
           "Unmap it if need be, and give up the registration.")
      .def_prop_ro("handle", handle, "The CUgraphicsResource, as an int.")
      .def_prop_ro("resource_handle", handle)
      .def_prop_ro("is_mapped", &GraphicsResource::is_mapped)
      .def_prop_ro("is_closed", [](const GraphicsResource& self) { return self.is_closed(); })
      .def("__enter__", &enter_resource)
      .def("__exit__", [](Resource self, const nb::args&) { close_resource(self, nb::none()); })
      .def("__repr__", [](const GraphicsResource& self) {
        return concat("<GraphicsResource handle=", native::hex(self.native()),
                      self.is_closed()   ? " closed"
                      : self.is_mapped() ? " mapped"
                                         : "",
                      '>');
      });
}

const LazyArea graphics_area("graphics", bind_graphics);

}  // namespace
}  // namespace cuspid::python

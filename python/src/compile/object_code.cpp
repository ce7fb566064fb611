#include "cuspid/object_code.hpp"

#include "bindings/handle.hpp"
#include "common/shortcut.hpp"
#include "compile/area.hpp"
#include "cuspid/buffer.hpp"
#include "device/device.hpp"

namespace cuspid::python {
namespace {

constexpr int pickle_version = 2;

ObjectCode make_object_code(CodeType type, nb::handle module, nb::handle name, nb::handle symbol_mapping,
                            std::string declarations = {}, std::string signatures = {}) {
  CodeInfo info{.name = name.is_none() ? "" : text_argument(name, "name"),
                .declarations = std::move(declarations),
                .signatures = std::move(signatures)};
  if (!symbol_mapping.is_none()) {
    for (const nb::handle item : symbol_mapping.attr("items")()) {
      info.symbol_mapping[text_argument(item[0], "a name expression")] = text_argument(item[1], "a symbol");
    }
  }
  if (PyObject_CheckBuffer(module.ptr()) == 0)
    return ObjectCode::from_file(type, text_argument(module, "module"), std::move(info));
  return ObjectCode::from_image(type, bytes_argument(module), std::move(info));
}

nb::object code_as_given(const ObjectCode& self) {
  if (!self.path()) return to_bytes(self.image());
  return nb::steal(PyUnicode_DecodeFSDefault(self.path()->c_str()));
}

/// The name may be a path, and so not UTF-8.
nb::object name_as_given(const ObjectCode& self) {
  return to_bytes(self.info().name).attr("decode")("utf-8", "surrogateescape");
}

nb::dict symbol_mapping(const ObjectCode& self) {
  nb::dict mapping;
  for (const auto& [expression, symbol] : self.info().symbol_mapping)
    mapping[nb::cast(expression)] = to_bytes(symbol);
  return mapping;
}

nb::list all_kernels(const ObjectCode& self) {
  nb::list kernels;
  for (Kernel& kernel : unlocked([&] { return self.get_kernels(); })) kernels.append(wrap(std::move(kernel)));
  return kernels;
}

nb::object kernel_again(const Call& call) {
  const ObjectCode* self = instance<ObjectCode>(call.self);
  const auto name = self != nullptr && call.is(1) ? utf8_view(call.arguments[0]) : std::nullopt;
  auto kernel = name ? self->known_kernel(*name) : std::nullopt;
  return kernel ? wrap(*std::move(kernel)) : nb::object();
}

nb::object global_variable(const ObjectCode& self, nb::handle name, nb::handle device) {
  const std::string text = text_argument(name, "name");
  const Device owner = device.is_none() ? unlocked([] { return Device(); }) : device_argument(device);
  return wrap(unlocked([&] { return self.get_global(text, owner); }));
}

nb::tuple reduce_object_code(nb::pointer_and_handle<ObjectCode> object) {
  const nb::module_ pickles = nb::module_::import_("cuspid.core._pickles");
  const nb::object representative = pickles.attr("representative")(object.h);
  if (!representative.is(object.h))
    return nb::make_tuple(pickles.attr("load_same"), nb::make_tuple(representative));
  const ObjectCode& self = *object.p;
  const std::string signatures = unlocked([&] { return self.complete_signatures(); });
  return nb::make_tuple(
      pickles.attr("load_object_code"),
      nb::make_tuple(pickle_version, to_string(self.type()), code_as_given(self), name_as_given(self),
                     symbol_mapping(self), to_bytes(self.info().declarations), to_bytes(signatures)));
}

}  // namespace

void bind_object_code(nb::module_& m) {
  auto type = bind_class<ObjectCode>(m, "cuspid.core", "ObjectCode", nb::is_weak_referenceable(),
                                     "Compiled code, loaded when a kernel is first asked for.");
  forbid_construction(type, "Program.compile or ObjectCode.from_cubin and its kin");
  def_equality(type);
  for (const CodeType kind : {CodeType::cubin, CodeType::ptx, CodeType::ltoir, CodeType::fatbin,
                              CodeType::object, CodeType::library}) {
    type.def_static(
        concat("from_", to_string(kind)).c_str(),
        [kind](nb::handle module, nb::handle name, nb::handle mapping) {
          return make_object_code(kind, module, name, mapping);
        },
        "module"_a, nb::kw_only(), "name"_a.none() = "", "symbol_mapping"_a = nb::none(),
        "Wrap code given as bytes, or as the path of a file.");
  }
  type.def(
          "get_kernel",
          [](const ObjectCode& self, nb::handle name) {
            const std::string text = text_argument(name, "name");
            return unlocked([&] { return self.get_kernel(text); });
          },
          "name"_a,
          "The kernel with this symbol or name expression, or the only one of this name in the source.")
      .def("get_kernels", &all_kernels, "All its kernels, in the order of their names.")
      .def("get_global", &global_variable, "name"_a, nb::kw_only(), "device"_a = nb::none(),
           "A __device__, __constant__ or __managed__ variable of `device`, or the current one, as a Buffer.")
      .def(
          "get_module",
          [](const ObjectCode& self) {
            return make_handle<"CUmodule">(address(unlocked([&] { return self.native_module(); })));
          },
          "The CUmodule of this code in the current context.")
      .def_prop_ro("code", &code_as_given, "The bytes, or the path that they are in.")
      .def_prop_ro("name", &name_as_given)
      .def_prop_ro(
          "log", [](const ObjectCode& self) { return lenient_str(self.info().log); },
          "The compiler's warnings and reports, also if the code comes from a cache.")
      .def_prop_ro("code_type", [](const ObjectCode& self) { return to_string(self.type()); })
      .def_prop_ro("symbol_mapping", &symbol_mapping,
                   "A copy of the mapping from name expressions to symbols.")
      .def_prop_ro(
          "handle",
          [](const ObjectCode& self) {
            // numba-cuda unloads the libraries whose handles it has read, and a second unload crashes.
            return make_handle<"CUlibrary">(address(unlocked([&] { return self.disown_native(); })));
          },
          "The CUlibrary. Asking for it loads the code, and leaves any unloading to you.")
      .def("__reduce__", &reduce_object_code)
      // A deep copy of a Kernel is the kernel itself, and must share its variables with the code beside it.
      .def(
          "__deepcopy__", [](nb::handle self, nb::handle /*memo*/) { return nb::borrow(self); },
          "memo"_a.none())
      .def("__repr__", [](const ObjectCode& self) {
        return concat("<ObjectCode handle=", native::hex(self.native_if_loaded()), " code_type='",
                      to_string(self.type()), "'>");
      });
  add_shortcut<kernel_again>(type, "get_kernel");

  m.def("restore_object_code", [](std::string_view kind, nb::handle module, nb::handle name,
                                  nb::handle mapping, nb::handle declarations, nb::handle signatures) {
    const auto code_type = parse_code_type(kind);
    if (!code_type) fail<std::invalid_argument>("'", kind, "' is not a type of code");
    return make_object_code(*code_type, module, name, mapping, text_argument(declarations, "declarations"),
                            text_argument(signatures, "signatures"));
  });
}

}  // namespace cuspid::python

#include "bindings/engine/structure.hpp"

#include <nanobind/stl/shared_ptr.h>

#include <array>
#include <cstring>
#include <memory>

#include "bindings/engine/conversions.hpp"

namespace cuspid::bindings {
namespace {

PyTypeObject* struct_base = nullptr;

nb::object new_view(PyTypeObject* type, std::byte* address, std::size_t size, PyObject* owner,
                    bool readonly) {
  nb::object made = checked(type->tp_alloc(type, 0));
  StructObject& view = as_struct(made.ptr());
  view.address = address;
  view.size = size;
  view.owner = Py_XNewRef(owner != nullptr && is_struct(owner) ? &as_struct(owner).root().base : owner);
  view.is_readonly = readonly;
  return made;
}

nb::object new_struct(PyTypeObject* type, std::size_t size, std::size_t alignment) {
  nb::object made = new_view(type, nullptr, size, nullptr, false);
  const std::size_t padding = alignment > alignof(std::max_align_t) ? alignment : 0;
  std::size_t room = size + padding;
  void* memory = as_struct(made.ptr()).allocation = PyMem_Calloc(1, room);
  if (memory == nullptr) throw std::bad_alloc();
  as_struct(made.ptr()).address = static_cast<std::byte*>(std::align(alignment, size, memory, room));
  return made;
}

PyTypeObject* struct_class(nb::handle type) {
  auto* found = reinterpret_cast<PyTypeObject*>(type.ptr());
  if (!type.is_type() || PyType_IsSubtype(found, struct_base) == 0)
    throw nb::type_error("not a struct class");
  return found;
}

PyObject* struct_new(PyTypeObject* type, PyObject* arguments, PyObject* keywords) {
  static const char* names[] = {"_ptr", nullptr};
  static PyObject* const layout_name = PyUnicode_InternFromString("_layout");
  PyObject* pointer = nullptr;
  if ((keywords != nullptr || PyTuple_GET_SIZE(arguments) != 0) &&
      PyArg_ParseTupleAndKeywords(arguments, keywords, "|O", const_cast<char**>(names), &pointer) == 0) {
    return nullptr;
  }
  try {
    const auto layout = nb::cast<nb::tuple>(nb::getattr(reinterpret_cast<PyObject*>(type), layout_name));
    const auto size = nb::cast<std::size_t>(layout[0]);
    auto* address =
        reinterpret_cast<std::byte*>(pointer != nullptr ? read_integer(pointer, address_range) : 0);
    nb::object made = address != nullptr ? new_view(type, address, size, nullptr, false)
                                         : new_struct(type, size, nb::cast<std::size_t>(layout[1]));
    return made.release().ptr();
  } catch (const std::exception& error) {
    report(error, "_ptr");
    return nullptr;
  }
}

/// Lets a subclass pass `_ptr` on, which object.__init__ would refuse.
int struct_init(PyObject* /*self*/, PyObject* /*arguments*/, PyObject* /*keywords*/) { return 0; }

void struct_dealloc(PyObject* self) {
  PyObject_GC_UnTrack(self);
  const StructObject& dying = as_struct(self);
  if (dying.keeper != nullptr && dying.allocation == nullptr) dying.keeper->clear_pointers();
  delete dying.keeper;
  PyMem_Free(dying.allocation);
  Py_XDECREF(dying.owner);
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

int struct_traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(as_struct(self).owner);
  return 0;
}

int struct_buffer(PyObject* self, Py_buffer* buffer, int flags) {
  const StructObject& source = as_struct(self);
  return PyBuffer_FillInfo(buffer, self, source.address, static_cast<Py_ssize_t>(source.size),
                           source.is_readonly ? 1 : 0, flags);
}

PyObject* struct_address(PyObject* self, PyObject* /*unused*/) {
  return PyLong_FromVoidPtr(as_struct(self).address);
}

/// An instance of the base class that holds `value` as a `type`, and keeps alive what it points to.
nb::object packed(const Type& type, nb::handle value) {
  nb::object made = new_block(type.size);
  as_struct(made.ptr()).assign(type, value.ptr(), as_struct(made.ptr()).address);
  return made;
}

}  // namespace

bool is_struct(PyObject* object) noexcept { return PyObject_TypeCheck(object, struct_base) != 0; }

nb::object new_block(std::size_t size) {
  nb::object made = new_struct(struct_base, size, 1);
  as_struct(made.ptr()).keeper = new Keeper;
  return made;
}

StructObject& StructObject::root() noexcept {
  return owner != nullptr && is_struct(owner) ? as_struct(owner) : *this;
}

void StructObject::assign(const Type& type, PyObject* value, std::byte* cell) {
  std::array<std::byte, 64> small{};
  std::vector<std::byte> large(type.size > small.size() ? type.size : 0);
  const std::span staged(large.empty() ? small.data() : large.data(), type.size);
  Keeper given;
  type.store(value, staged.data(), given);

  Keeper*& kept = root().keeper;
  if (kept == nullptr && !given.pins.empty()) kept = new Keeper;
  std::memcpy(cell, staged.data(), staged.size());
  if (kept == nullptr) return;
  // Released last, as that can run code which uses this struct.
  const std::vector<Pin> replaced = kept->take_pins({cell, type.size});
  kept->share_pins(given, staged, cell);
}

StructType::StructType(std::size_t size, std::size_t alignment, nb::object declared, nb::object accepted)
    : Type(size), alignment_(alignment), declared_(std::move(declared)), accepted_(std::move(accepted)) {}

StructObject& StructType::instance(PyObject* value) const {
  if (!Py_IS_TYPE(value, declared_.get()) && PyObject_TypeCheck(value, accepted_.get()) == 0) {
    refuse_type(declared_.get()->tp_name, value);
  }
  if (as_struct(value).size < size) refuse(PyExc_ValueError, "the ", Py_TYPE(value)->tp_name, " is empty");
  return as_struct(value);
}

std::byte* StructType::argument(PyObject* value) const {
  StructObject& given = instance(value);
  if (const Keeper* keeper = given.root().keeper) keeper->check_counts(given.bytes());
  return given.address;
}

void StructType::store(PyObject* value, std::byte* cell, Keeper& keeper) const {
  const std::byte* source = keeper.is_for_call() ? argument(value) : instance(value).address;
  std::memcpy(cell, source, size);
  if (const Keeper* kept = as_struct(value).root().keeper) keeper.share_pins(*kept, {source, size}, cell);
}

nb::object StructType::load(const std::byte* cell, const Keeper* keeper) const {
  nb::object made = make();
  StructObject& copy = as_struct(made.ptr());
  std::memcpy(copy.address, cell, size);
  if (keeper != nullptr && !keeper->pins.empty()) {
    copy.keeper = new Keeper;
    copy.keeper->share_pins(*keeper, {cell, size}, copy.address);
  }
  return made;
}

nb::object StructType::make(nb::object spare) const {
  if (!spare.is_valid() || !python::is_sole_reference(spare.ptr()) ||
      !Py_IS_TYPE(spare.ptr(), declared_.get()) || as_struct(spare.ptr()).keeper != nullptr) {
    return new_struct(declared_.get(), size, alignment_);
  }
  std::memset(as_struct(spare.ptr()).address, 0, size);
  return spare;
}

nb::object StructType::view(StructObject& parent, std::byte* cell) const {
  return new_view(declared_.get(), cell, size, &parent.base, parent.is_readonly);
}

void bind_structures(nb::module_& module) {
  static PyMethodDef methods[] = {{"getPtr", struct_address, METH_NOARGS, "The address of the C struct."},
                                  {}};
  PyType_Slot slots[] = {slot(Py_tp_new, struct_new),
                         slot(Py_tp_dealloc, struct_dealloc),
                         slot(Py_tp_traverse, struct_traverse),
                         slot(Py_bf_getbuffer, struct_buffer),
                         slot(Py_tp_methods, methods),
                         slot(Py_tp_init, struct_init),
                         {}};
  PyType_Spec spec{"cuspid.bindings._engine.Struct", sizeof(StructObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
  nb::object base = checked(PyType_FromSpec(&spec));
  module.attr("Struct") = base;
  struct_base = reinterpret_cast<PyTypeObject*>(base.release().ptr());

  bind_factory<StructType, StructType, std::size_t, std::size_t, nb::object, nb::object>(module, "struct");
  module.def("allocate", [](nb::handle type, std::size_t size, std::size_t alignment) {
    return new_struct(struct_class(type), size, alignment);
  });
  module.def(
      "view",
      [](nb::handle type, Word address, std::size_t size, nb::handle owner, bool readonly) {
        return new_view(struct_class(type), reinterpret_cast<std::byte*>(address), size, owner.ptr(),
                        readonly);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("pack", packed);
  module.def("address_of", [](nb::handle buffer) { return word_of(Keeper().hold_buffer(buffer.ptr()).buf); });
}

}  // namespace cuspid::bindings

#include "common/shortcut.hpp"

#include <cstring>

namespace cuspid::python {
namespace {

/// Descriptors point at their definitions and texts, which therefore last as long as the process.
const char* lasting_doc(nb::handle type, const char* name) {
  const nb::object doc = type.attr(name).attr("__doc__");
  return doc.is_none() ? nullptr : strdup(nb::str(doc).c_str());
}

}  // namespace

nb::dict general_members() {
  static const nb::handle members = nb::dict().release();
  return nb::borrow<nb::dict>(members);
}

nb::handle general_member(nb::handle type, const char* name) {
  const nb::object member = type.attr(name);
  general_members()[nb::make_tuple(type, name)] = member;
  return member.inc_ref();
}

nb::object call_general_method(nb::handle method, const Call& call) {
  const nb::object bound = nb::steal(PyMethod_New(method.ptr(), call.self));
  if (!bound.is_valid()) return {};
  return nb::steal(PyObject_Vectorcall(bound.ptr(), call.arguments, call.positional_count, call.keywords));
}

void replace_method(nb::handle type, const char* name, _PyCFunctionFastWithKeywords function) {
  auto* definition =
      new PyMethodDef{name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function)),
                      METH_FASTCALL | METH_KEYWORDS, lasting_doc(type, name)};
  type.attr(name) = nb::steal(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(type.ptr()), definition));
}

void replace_getter(nb::handle type, const char* name, getter function) {
  auto* definition = new PyGetSetDef{name, function, nullptr, lasting_doc(type, name)};
  type.attr(name) = nb::steal(PyDescr_NewGetSet(reinterpret_cast<PyTypeObject*>(type.ptr()), definition));
}

void add_vectorcall_word(PyTypeObject* type) {
  // Only the collector's allocator clears new instances.
  if (!PyType_IS_GC(type) || type->tp_dictoffset != 0) fail<std::logic_error>(type->tp_name, " has no room");
  type->tp_vectorcall_offset = type->tp_basicsize;
  type->tp_basicsize += sizeof(vectorcallfunc);
  type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
}

}  // namespace cuspid::python

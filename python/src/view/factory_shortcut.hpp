#pragma once

#include "common/shortcut.hpp"
#include "view/view.hpp"

namespace cuspid::python {

/// Stands in front of a class method of the view. Binding the class at each call would cost as much as
/// reading a tensor, so the class itself gets a ready function, and only subclasses the general method.
struct FactoryShortcut {
  nb::object general;  ///< The `classmethod`.
  nb::object ready;

  static PyObject* get(PyObject* descriptor, PyObject* object, PyObject* type) {
    const FactoryShortcut& self = *nb::inst_ptr<FactoryShortcut>(descriptor);
    if (type == reinterpret_cast<PyObject*>(bound_type<View>)) return self.ready.inc_ref().ptr();
    return Py_TYPE(self.general.ptr())->tp_descr_get(self.general.ptr(), object, type);
  }

  static void bind(nb::module_& m) {
    static const PyType_Slot slots[] = {{Py_tp_descr_get, reinterpret_cast<void*>(&get)}, {0, nullptr}};
    bind_class<FactoryShortcut>(m, "cuspid._core", "_FactoryShortcut", nb::type_slots(slots));
  }

  /// Serves `name(obj, stream_ptr)` straight from `import`.
  template <View (*import)(nb::handle, nb::handle)>
  static void add(nb::handle type, const char* name, const char* doc) {
    static PyObject* const keyword = PyUnicode_InternFromString("stream_ptr");
    const _PyCFunctionFastWithKeywords function = [](PyObject* general, PyObject* const* arguments,
                                                     Py_ssize_t count, PyObject* keywords) {
      const Call call{general, arguments, count, keywords};
      if (!call.is(2) && !call.is(1, keyword))
        return PyObject_Vectorcall(general, arguments, count, keywords);
      return result_or_null([&] {
        // Unlike wrap(), this moves no view, which would take a tenth of the call.
        nb::object object = nb::inst_alloc(bound_type<View>);
        if (!object.is_valid()) throw nb::python_error();
        new (nb::inst_ptr<View>(object)) View(import(arguments[0], arguments[1]));
        nb::inst_mark_ready(object);
        return object;
      });
    };
    static PyMethodDef definition{name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function)),
                                  METH_FASTCALL | METH_KEYWORDS, doc};
    const nb::object general = type.attr("__dict__")[name];
    general_members()[nb::make_tuple(type, name)] = general;
    type.attr(name) =
        wrap(FactoryShortcut{general, nb::steal(PyCFunction_New(&definition, type.attr(name).ptr()))});
  }
};

}  // namespace cuspid::python

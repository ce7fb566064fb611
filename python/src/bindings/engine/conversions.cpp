#include "bindings/engine/conversions.hpp"

#include <cmath>
#include <limits>

#include "bindings/handle_object.hpp"

namespace cuspid::bindings {
namespace {

bool converts_to_int(PyObject* value) {
  const PyNumberMethods* methods = Py_TYPE(value)->tp_as_number;
  return methods != nullptr && (methods->nb_index != nullptr || methods->nb_int != nullptr);
}

}  // namespace

Word read_any_integer(PyObject* value, Range range) {
  if (!converts_to_int(value)) refuse_type("an integer", value);
  const nb::object number = PyLong_Check(value) ? nb::borrow(value) : checked(PyNumber_Long(value));
  int overflow = 0;
  const long long narrow = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (overflow == 0 && range.holds(narrow)) return static_cast<Word>(narrow);
  if (overflow > 0) {
    const Word wide = PyLong_AsUnsignedLongLong(number.ptr());
    if (PyErr_Occurred() == nullptr && wide <= range.highest) return wide;
    PyErr_Clear();
  }
  const nb::str digits = nb::steal<nb::str>(checked(PyNumber_ToBase(number.ptr(), 10)).release());
  refuse(PyExc_OverflowError, digits.c_str(), " is outside the range ", range.lowest, " to ", range.highest);
}

double read_real(PyObject* value) {
  if (PyNumber_Check(value) == 0) refuse_type("a number", value);
  const double real = PyFloat_AsDouble(value);
  if (real == -1 && PyErr_Occurred() != nullptr) nb::raise_python_error();
  return real;
}

float narrow_real(double real) {
  constexpr double largest = std::numeric_limits<float>::max();
  const auto narrow = static_cast<float>(real);
  if (std::isinf(narrow) && !std::isinf(real)) {
    refuse(PyExc_OverflowError, real, " is beyond the largest float, ", largest);
  }
  return narrow;
}

bool is_any_handle(PyObject* value) {
  // No static initialiser does the import, which may release the GIL.
  static constinit PyTypeObject* base = nullptr;
  if (base == nullptr) [[unlikely]] {
    nb::object found = nb::module_::import_("cuspid.bindings._types").attr("Handle");
    base = reinterpret_cast<PyTypeObject*>(found.release().ptr());
  }
  return Py_TYPE(value)->tp_base == base || PyObject_TypeCheck(value, base) != 0;
}

Memory read_memory(PyObject* value, Keeper& keeper) {
  if (PyLong_Check(value)) return {read_integer(value, address_range)};
  if (value == Py_None) return {};
  if (PyObject_CheckBuffer(value) == 0) {
    if (is_any_handle(value)) return {python::handle_value(value)};
    if (!converts_to_int(value) || PyFloat_Check(value)) refuse_type("an address, a buffer or None", value);
    return {read_any_integer(value, address_range)};
  }
  // NumPy's integers and arrays both have a buffer and __index__, but only the former are addresses.
  if (PyIndex_Check(value) != 0 && PySequence_Check(value) == 0)
    return {read_any_integer(value, address_range)};
  const Py_buffer& buffer = keeper.hold_buffer(value);
  return {word_of(buffer.buf), &buffer};
}

std::span<PyObject* const> read_items(PyObject* value, Keeper& keeper) {
  if (value == Py_None) return {};
  if (!PyTuple_Check(value) && (python::is_free_threaded || !PyList_Check(value))) {
    if (PySequence_Check(value) == 0 || PyUnicode_Check(value) || PyBytes_Check(value))
      refuse_type("a list or tuple", value);
    const nb::object tuple = checked(PySequence_Tuple(value));
    keeper.hold(value = tuple.ptr());
  }
  return {PySequence_Fast_ITEMS(value), static_cast<std::size_t>(PySequence_Fast_GET_SIZE(value))};
}

nb::object load_list(const Type& item, const std::byte* items, std::size_t length, const Keeper* keeper) {
  nb::object list = checked(PyList_New(static_cast<Py_ssize_t>(length)));
  for (std::size_t i = 0; i < length; ++i) {
    PyList_SET_ITEM(list.ptr(), i, item.load(items + i * item.size, keeper).release().ptr());
  }
  return list;
}

}  // namespace cuspid::bindings

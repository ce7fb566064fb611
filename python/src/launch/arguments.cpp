#include "launch/arguments.hpp"

#include <vector>

#include "bindings/handle.hpp"
#include "common/bytes_view.hpp"
#include "common/shortcut.hpp"
#include "launch/area.hpp"
#include "launch/scalars.hpp"
#include "view/view.hpp"

namespace cuspid::python {
namespace {

struct RawArgument {
  std::vector<std::byte> bytes;
};

std::vector<ArgumentReader> argument_readers;

}  // namespace

void add_argument_reader(ArgumentReader reader) { argument_readers.push_back(reader); }

[[gnu::always_inline]] inline Argument KernelArguments::read(PyObject* object) {
  PyTypeObject* const type = Py_TYPE(object);
  if (type == bound_type<Buffer> && nb::inst_ready(object)) {
    const Buffer& buffer = *nb::inst_ptr<Buffer>(object);
    return {buffer, &*borrowed_.push_back(buffer.share())};
  }
  if (type == &PyLong_Type) {
    int overflow = 0;
    const std::int64_t value = long_value(object, overflow);
    if (overflow == 0) [[likely]]
      return {Argument::Kind::signed_integer, 0, static_cast<std::uint64_t>(value)};
  }
  if (type == &PyFloat_Type) return {PyFloat_AS_DOUBLE(object), 0};
  for (const ScalarLayout* layout = scalar_layouts.data(); layout->type != nullptr; ++layout) {
    if (layout->type == type)
      return scalar_argument(layout->kind, layout->size, reinterpret_cast<char*>(object) + layout->offset);
  }
  return read_uncommon(object);
}

KernelArguments::KernelArguments(const Kernel& kernel, std::span<PyObject* const> objects,
                                 const Stream* stream)
    : kernel_(kernel),
      stream_(stream),
      arguments_(objects.size()),
      owners_(objects.size()),
      borrowed_(objects.size()),
      arrays_(objects.size()) {
  arguments_.append(objects,
                    [this](PyObject* object) __attribute__((always_inline)) { return read(object); });
}

Argument KernelArguments::read_uncommon(nb::handle object) {
  using enum Argument::Kind;
  if (Py_IS_TYPE(object.ptr(), bound_type<PythonArray>) && nb::inst_ready(object)) {
    Argument argument = nb::inst_ptr<PythonArray>(object)->as_argument();
    argument.owner = &*borrowed_.push_back(*argument.owner);
    return argument;
  }
  if (is_device_array_class(object)) return read_array(object);
  if (object.is_none()) return {pointer, 8, 0};
  if (PyBool_Check(object.ptr())) return {boolean, 1, object.is(Py_True)};
  if (PyLong_Check(object.ptr())) return read_large_integer(object);
  if (const Buffer* buffer = instance<Buffer>(object)) return {*buffer, hold(buffer->share())};
  if (const RawArgument* given = instance<RawArgument>(object)) return {raw, given->bytes};
  if (const auto scalar = read_scalar(object, *this)) return *scalar;
  if (PyFloat_Check(object.ptr())) return {PyFloat_AS_DOUBLE(object.ptr()), 0};
  if (PyComplex_Check(object.ptr())) {
    const std::array parts{PyComplex_RealAsDouble(object.ptr()), PyComplex_ImagAsDouble(object.ptr())};
    return hold_bytes(structure, std::as_bytes(std::span(parts)));
  }
  for (const ArgumentReader reader : argument_readers) {
    if (const auto argument = reader(object, *this)) return *argument;
  }
  if (is_handle<"CUdeviceptr">(object.ptr())) return {pointer, 8, handle_value(object.ptr())};
  if (is_handle<"CUgraphConditionalHandle">(object.ptr()) || is_handle<"CUtexObject">(object.ptr()) ||
      is_handle<"CUsurfObject">(object.ptr())) {
    return {unsigned_integer, 8, handle_value(object.ptr())};
  }
  if (offers_array(object)) return read_array(object);
  fail<TypeMismatch>(position(), "unsupported type ", class_of(object),
                     PyObject_CheckBuffer(object.ptr()) != 0
                         ? "; copy host data with cuspid.to_device, or pass its bytes with cuspid.raw"
                         : "");
}

Argument KernelArguments::read_array(nb::handle array) {
  if (const View* view = instance<View>(array)) return view->as_argument();  // Views never change.
  try {
    auto [facts, owner] = array_for_launch(array, stream_);
    return {arrays_.push_back(facts), &owners_.push_back(std::move(owner))};
  } catch (const ExchangeError& error) {
    fail<ExchangeError>(position(), error.what());
  }
}

Argument KernelArguments::read_large_integer(nb::handle number) {
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (overflow == 0) return {Argument::Kind::signed_integer, 0, static_cast<std::uint64_t>(value)};
  const std::uint64_t bits = PyLong_AsUnsignedLongLong(number.ptr());
  if (PyErr_Occurred() == nullptr) return {Argument::Kind::unsigned_integer, 0, bits};
  PyErr_Clear();
  const auto parameters = unlocked([&] { return kernel_.parameters(); });
  if (const std::size_t index = view().size();
      index < parameters.size() && parameters[index].kind == ParameterKind::floating) {
    const double real = PyLong_AsDouble(number.ptr());
    if (PyErr_Occurred() == nullptr) return {real, 0};
    PyErr_Clear();
  }
  fail<std::overflow_error>(position(), "got an integer of ", repr_of(number.attr("bit_length")()),
                            " bits, which is outside the range of its parameter");
}

Argument KernelArguments::hold_bytes(Argument::Kind kind, std::span<const std::byte> bytes) {
  const auto copy = std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
  hold(copy);
  return {kind, *copy};
}

std::string KernelArguments::position() const {
  return concat("kernel '", kernel_.name(), "', argument ", view().size() + 1, ": ");
}

void bind_arguments(nb::module_& m) {
  bind_class<RawArgument>(
      m, "cuspid", "raw",
      "A kernel argument passed as its bytes, unconverted, to a parameter of the same size.")
      .def(
          "__init__",
          [](RawArgument* self, nb::handle value) {
            const BytesView view(value);
            new (self) RawArgument{{view.bytes().begin(), view.bytes().end()}};
          },
          "value"_a);
}

}  // namespace cuspid::python

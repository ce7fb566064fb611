// Buffers, arrays and views as other libraries see them: DLPack and the buffer protocol.

#include "common/errors.hpp"
#include "common/owner.hpp"
#include "cuspid/dlpack.hpp"
#include "view/view.hpp"

namespace cuspid::python {
namespace {

View exported_view(nb::handle self) {
  auto view = own_view(self);
  if (!view) fail<TypeMismatch>("expected a Buffer or a StridedMemoryView, got ", class_of(self));
  return *std::move(view);
}

/// The library knows these only as opaque.
void explain_opaque_dtype(const View& view) {
  if (view.type().kind != DataType::Kind::opaque || !view.dtype.is_valid()) return;
  const char* reason = !view.dtype.attr("names").is_none() ? "Structured dtypes are not supported by DLPack: "
                       : !is_true(view.dtype.attr("isnative"))
                           ? "Non-native-endian dtypes are not supported by DLPack: "
                           : "Unsupported dtype for DLPack: ";
  fail<ExchangeError>(reason, repr_of(view.dtype));
}

template <class Managed>
nb::object make_capsule(const View& view, nb::handle self) {
  static constexpr const char* name =
      std::same_as<Managed, DLManagedTensor> ? "dltensor" : "dltensor_versioned";
  Managed* tensor = dlpack::export_tensor<Managed>(view, own(self));
  PyObject* capsule = PyCapsule_New(tensor, name, [](PyObject* dying) {
    if (PyCapsule_IsValid(dying, name) == 0) return;  // A consumer renames it as it takes the tensor over.
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(dying, name));
    unused->deleter(unused);
  });
  if (capsule != nullptr) return nb::steal(capsule);
  tensor->deleter(tensor);
  throw nb::python_error();
}

nb::object export_dlpack(nb::handle self, nb::handle stream, nb::handle max_version, nb::handle dl_device,
                         nb::handle copy) {
  if (!dl_device.is_none()) throw ExchangeError("dl_device other than None is not supported");
  if (is_true(copy)) throw ExchangeError("copy=True is not supported");
  if (!max_version.is_none() && (!PyTuple_Check(max_version.ptr()) || nb::len(max_version) != 2))
    fail<ExchangeError>("Expected max_version to be a tuple of two ints, got ", repr_of(max_version));
  const bool is_versioned = !max_version.is_none() && integer_argument(max_version[0], "max_version") >= 1;
  const View view = exported_view(self);
  explain_opaque_dtype(view);
  if (!stream.is_none()) {
    if (const auto consumer = protocol_stream(stream)) order_before(view, *consumer);
  } else if (!view.is_host_accessible()) {
    order_before(view, Stream::legacy_default().native());
  }
  return is_versioned ? make_capsule<DLManagedTensorVersioned>(view, self)
                      : make_capsule<DLManagedTensor>(view, self);
}

/// Runs `body` for a C function that reports a Python exception by returning -1.
template <class Body>
int status_of(const Body& body) noexcept {
  try {
    body();
    return 0;
  } catch (...) {
    set_error_from_exception();
    return -1;
  }
}

/// A consumer of the table works on the stream that the table names, which is the legacy default one.
const View& table_view(void* object) {
  const View* view = instance<View>(static_cast<PyObject*>(object));
  if (view == nullptr) throw TypeMismatch("expected a StridedMemoryView");
  explain_opaque_dtype(*view);
  order_before(*view, Stream::legacy_default().native());
  return *view;
}

constinit const DLPackExchangeAPI view_exchange_table{
    .header = {dlpack::version, nullptr},
    .managed_tensor_allocator =
        [](DLTensor*, DLManagedTensorVersioned** out, void* context,
           void (*set_error)(void*, const char*, const char*)) {
          if (out != nullptr) *out = nullptr;
          if (set_error != nullptr)
            set_error(context, "NotImplementedError", "a StridedMemoryView cannot allocate memory");
          return -1;
        },
    .managed_tensor_from_py_object_no_sync =
        [](void* object, DLManagedTensorVersioned** out) {
          return status_of(
              [&] { *out = dlpack::export_tensor(table_view(object), own(static_cast<PyObject*>(object))); });
        },
    .managed_tensor_to_py_object_no_sync =
        [](DLManagedTensorVersioned* tensor, void** out) {
          return status_of([&] { *out = wrap(View{dlpack::import_tensor(tensor)}).release().ptr(); });
        },
    .dltensor_from_py_object_no_sync =
        [](void* object, DLTensor* out) {
          return status_of([&] { *out = dlpack::describe(table_view(object)); });
        },
    .current_work_stream =
        [](DLDeviceType, std::int32_t, void** out) {
          *out = nullptr;
          return 0;
        },
};

/// In the notation of the `struct` module.
const char* buffer_format(const View& view) {
  constexpr std::pair<std::string_view, const char*> formats[] = {
      {"int8", "b"},    {"int16", "h"},      {"int32", "i"},       {"int64", "l"},   {"uint8", "B"},
      {"uint16", "H"},  {"uint32", "I"},     {"uint64", "L"},      {"float16", "e"}, {"float32", "f"},
      {"float64", "d"}, {"complex64", "Zf"}, {"complex128", "Zd"}, {"bool", "?"}};
  const std::string name = view.type().name();
  for (const auto& [known, format] : formats) {
    if (known == name) return format;
  }
  fail<ExchangeError>("the buffer protocol has no format for ", name, " elements");
}

/// What a Py_buffer points into. It keeps the memory, even if the Buffer is closed meanwhile.
struct BufferExport {
  StridedMemoryView view;
  Extents strides;
};

void check_buffer_request(const View& view, int flags) {
  const auto asks = [flags](int request) { return (flags & request) == request; };
  if (!view.is_host_accessible())
    throw ExchangeError("the memory is not host-accessible; copy it to the host first");
  if (asks(PyBUF_WRITABLE) && view.facts().is_readonly) throw ExchangeError("the view is read-only");
  const StridedLayout& layout = view.layout();
  if (((!asks(PyBUF_STRIDES) || asks(PyBUF_C_CONTIGUOUS)) && !layout.is_contiguous_c()) ||
      (asks(PyBUF_F_CONTIGUOUS) && !layout.is_contiguous_f()) ||
      (asks(PyBUF_ANY_CONTIGUOUS) && !layout.is_contiguous_c() && !layout.is_contiguous_f())) {
    throw ExchangeError("the view is not contiguous");
  }
}

}  // namespace

std::optional<View> own_view(nb::handle object) {
  if (const View* view = instance<View>(object)) return *view;
  if (const PythonArray* array = instance<PythonArray>(object))
    return View{Array(*array).view(), nb::borrow(object), array->dtype};
  const Buffer* given = instance<Buffer>(object);
  if (given == nullptr) return std::nullopt;
  const Buffer buffer = *given;  // A resource written in Python lets other threads run.
  return View{
      {buffer, StridedLayout({static_cast<std::int64_t>(buffer.size())}, 1), DataType::of<std::int8_t>()},
      nb::borrow(object)};
}

void def_dlpack(nb::handle type) {
  nb::cpp_function_def(
      &export_dlpack, nb::scope(type), nb::name("__dlpack__"), nb::is_method(), nb::kw_only(),
      "stream"_a = nb::none(), "max_version"_a = nb::none(), "dl_device"_a = nb::none(),
      "copy"_a = nb::none(),
      "A DLPack capsule that keeps the memory alive. `stream` waits for the work queued on it.");
  nb::cpp_function_def(
      [](nb::handle self) {
        const DLDevice device = dlpack::device_of(exported_view(self).facts());
        return nb::make_tuple(static_cast<int>(device.device_type), device.device_id);
      },
      nb::scope(type), nb::name("__dlpack_device__"), nb::is_method());
}

void def_exchange_table(nb::handle type) {
  const nb::capsule table(&view_exchange_table, "dlpack_exchange_api");
  type.attr("__dlpack_c_exchange_api__") = table;
  type.attr("__c_dlpack_exchange_api__") = table;
}

int get_buffer(PyObject* self, Py_buffer* out, int flags) {
  out->obj = nullptr;
  return status_of([&] {
    const View view = exported_view(self);
    check_buffer_request(view, flags);
    const bool is_bytes = instance<Buffer>(self) != nullptr && instance<PythonArray>(self) == nullptr;
    const char* format = (flags & PyBUF_FORMAT) == 0 ? nullptr : is_bytes ? "B" : buffer_format(view);
    auto* held = new BufferExport{view, view.layout().strides_in_bytes()};
    const StridedLayout& layout = held->view.layout();
    const bool has_shape = (flags & PyBUF_ND) != 0;
    *out = {.buf = view.data(),
            .obj = Py_NewRef(self),
            .len = layout.volume() * layout.itemsize(),
            .itemsize = layout.itemsize(),
            .readonly = view.facts().is_readonly ? 1 : 0,
            .ndim = has_shape ? static_cast<int>(layout.ndim()) : 1,
            .format = const_cast<char*>(format),
            .shape = has_shape ? const_cast<Py_ssize_t*>(layout.shape().data()) : nullptr,
            .strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES ? held->strides.data() : nullptr,
            .suboffsets = nullptr,
            .internal = held};
  });
}

void release_buffer(PyObject* /*self*/, Py_buffer* out) { delete static_cast<BufferExport*>(out->internal); }

}  // namespace cuspid::python

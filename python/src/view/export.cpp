// Buffers, arrays and views as other libraries see them.

#include <algorithm>

#include "common/errors.hpp"
#include "common/owner.hpp"
#include "common/shortcut.hpp"
#include "cuspid/dlpack.hpp"
#include "libraries/libraries.hpp"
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
  const char* reason = !view.dtype.attr("names").is_none()
                           ? "Structured dtypes are not supported for DLPack export: "
                       : !is_true(view.dtype.attr("isnative"))
                           ? "Non-native-endian dtypes are not supported for DLPack export: "
                           : "Unsupported dtype for DLPack export: ";
  fail<ExchangeError>(reason, repr_of(view.dtype));
}

bool is_ordered(const View& view) {
  return view.facts().is_owned_by_buffer && view.facts().ordering != Ordering::by_hand;
}

/// For a consumer on the host, which knows no streams. A plain Buffer is ordered by hand.
void wait_if_ordered(const View& view) {
  if (is_ordered(view)) view.sync();
}

Owner lend_to_stream(const View& view, CUstream_st* handle) {
  const ArrayFacts& facts = view.facts();
  if (!facts.is_owned_by_buffer)
    return unlocked([&] { view.order_before(consumer_stream(facts, handle)); }), nullptr;
  const int device = facts.device_id >= 0 ? facts.device_id : Device().ordinal();
  Owner keeps_stream;
  if (address(handle) > 2) {
    for (const auto& [library, current] : libraries_at_work(device)) {
      if (current == handle) keeps_stream = library->keep_current_stream(device);
    }
  }
  const bool roams = imported_torch() != nullptr || imported_cupy() != nullptr;
  return unlocked([&] { return view.lend(consumer_stream(facts, handle, std::move(keeps_stream)), roams); });
}

/// Orders the consumer that DLPack's `stream` names. It has the memory until the result goes.
Owner lend_by_dlpack(const View& view, nb::handle stream) {
  const MemorySpace space = view.facts().space;
  const auto consumer = stream.is_none() ? std::optional<CUstream_st*>(nullptr) : protocol_stream(stream);
  if (!consumer) return view.note_address_taken(), nullptr;
  if (view.is_host_accessible() && (stream.is_none() || space == MemorySpace::host)) {
    wait_if_ordered(view);
    if (space != MemorySpace::managed || !is_ordered(view)) return nullptr;
  }
  return lend_to_stream(view, *consumer);
}

Owner both(Owner first, Owner second) {
  if (!first) return second;
  return second ? std::make_shared<std::pair<Owner, Owner>>(std::move(first), std::move(second)) : first;
}

template <class Managed>
nb::object make_capsule(const View& view, Owner kept) {
  static constexpr const char* name =
      std::same_as<Managed, DLManagedTensor> ? "dltensor" : "dltensor_versioned";
  Managed* tensor = dlpack::export_tensor<Managed>(view, std::move(kept));
  PyObject* capsule = PyCapsule_New(tensor, name, [](PyObject* dying) {
    if (PyCapsule_IsValid(dying, name) == 0) return;  // A consumer renames it as it takes the tensor over.
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(dying, name));
    unused->deleter(unused);
  });
  if (capsule != nullptr) return nb::steal(capsule);
  tensor->deleter(tensor);
  throw nb::python_error();
}

nb::tuple device_tuple(DLDevice device) {
  return nb::make_tuple(static_cast<int>(device.device_type), device.device_id);
}

nb::object export_dlpack(nb::handle self, nb::handle stream, nb::handle max_version, nb::handle dl_device,
                         nb::handle copy) {
  if (is_true(copy)) throw ExchangeError("This is not supported: copy=True");
  if (!max_version.is_none() && (!PyTuple_Check(max_version.ptr()) || nb::len(max_version) != 2))
    fail<ExchangeError>("Expected max_version tuple[int, int], got ", repr_of(max_version));
  const bool is_versioned = !max_version.is_none() && integer_argument(max_version[0], "max_version") >= 1;
  const View view = exported_view(self);
  explain_opaque_dtype(view);
  if (!dl_device.is_none()) {
    const DLDevice device = dlpack::device_of(view.facts());
    if (!PyTuple_Check(dl_device.ptr()) || !dl_device.equal(device_tuple(device))) {
      fail<ExchangeError>("This is not supported: dl_device other than None or the array's own, ",
                          repr_of(device_tuple(device)), "; got ", repr_of(dl_device));
    }
  }
  if (!is_versioned && view.facts().is_readonly)
    throw ExchangeError("a read-only array cannot be marked so before DLPack 1.0; pass max_version=(1, 0)");
  std::ignore = dlpack::describe(view);  // A refusal must order nothing.
  // An Array has nothing beyond its memory, and torch would drop the reference slowly, without the GIL.
  Owner kept =
      both(instance<PythonArray>(self) != nullptr ? nullptr : own(self), lend_by_dlpack(view, stream));
  return is_versioned ? make_capsule<DLManagedTensorVersioned>(view, std::move(kept))
                      : make_capsule<DLManagedTensor>(view, std::move(kept));
}

nb::object dlpack_shortcut(const Call& call) {
  static const std::array names{stream_keyword, PyUnicode_InternFromString("max_version"),
                                PyUnicode_InternFromString("dl_device"), PyUnicode_InternFromString("copy")};
  if (call.positional_count != 0) return {};
  std::array<nb::handle, 4> values{Py_None, Py_None, Py_None, Py_None};
  for (Py_ssize_t i = 0; call.keywords != nullptr && i < PyTuple_GET_SIZE(call.keywords); ++i) {
    const auto* name = std::ranges::find(names, PyTuple_GET_ITEM(call.keywords, i));
    if (name == names.end()) return {};
    values[name - names.begin()] = call.arguments[i];
  }
  return export_dlpack(call.self, values[0], values[1], values[2], values[3]);
}

/// Runs `body` for a C function that reports a Python exception by returning -1.
template <class Body>
int status_of(const Body& body) noexcept {
  const BindingLock lock;
  try {
    body();
    return 0;
  } catch (...) {
    set_error_from_exception();
    return -1;
  }
}

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) fail<std::runtime_error>(name, " cannot be NULL");
  return pointer;
}

/// A consumer of the table works on the stream that the table names, which is the legacy default one.
const View& table_view(void* object) {
  const View* view = instance<View>(static_cast<PyObject*>(required(object, "the object")));
  if (view == nullptr) throw TypeMismatch("the object must be a StridedMemoryView");
  explain_opaque_dtype(*view);
  return *view;
}

constinit const DLPackExchangeAPI view_exchange_table{
    .header = {dlpack::version, nullptr},
    .managed_tensor_allocator =
        [](DLTensor*, DLManagedTensorVersioned** out, void* context,
           void (*set_error)(void*, const char*, const char*)) {
          if (out != nullptr) *out = nullptr;
          constexpr const char* refusal = "allocating is not supported by StridedMemoryView";
          if (set_error != nullptr) {
            set_error(context, "NotImplementedError", refusal);
          } else {
            locked([&] { PyErr_SetString(PyExc_NotImplementedError, refusal); });
          }
          return -1;
        },
    .managed_tensor_from_py_object_no_sync =
        [](void* object, DLManagedTensorVersioned** out) {
          return status_of([&] {
            *required(out, "the output") = nullptr;
            const View& view = table_view(object);
            *out = dlpack::export_tensor(
                view, both(own(static_cast<PyObject*>(object)), lend_by_dlpack(view, nb::int_(1))));
          });
        },
    .managed_tensor_to_py_object_no_sync =
        [](DLManagedTensorVersioned* tensor, void** out) {
          return status_of([&] {
            *required(out, "the output") = nullptr;
            *out = wrap(View{dlpack::import_tensor(required(tensor, "the tensor"))}).release().ptr();
          });
        },
    .dltensor_from_py_object_no_sync =
        [](void* object, DLTensor* out) {
          return status_of([&] {
            const View& view = table_view(object);
            *required(out, "the output") = dlpack::describe(view);
            view.note_address_taken();  // Nothing tells when the consumer is done.
            order_before(view, nullptr);
          });
        },
    .current_work_stream =
        [](DLDeviceType, std::int32_t, void** out) {
          if (out == nullptr)
            return locked(
                [] { return PyErr_SetString(PyExc_RuntimeError, "the output cannot be NULL"), -1; });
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

nb::object as_numpy(nb::handle self, nb::handle dtype, nb::handle copy) {
  const View view = exported_view(self);
  if (!view.is_host_accessible()) throw TypeMismatch("the array is on a device; copy it with cuspid.to_host");
  const nb::object own_dtype = dtype_of(view);
  if (own_dtype.is_none()) throw TypeMismatch("the view has no dtype; give it one with view(dtype=...)");
  wait_if_ordered(view);
  const StridedLayout& layout = view.layout();
  const auto [lowest, highest] = layout.offset_bounds();
  const std::int64_t before = layout.volume() == 0 ? 0 : (layout.slice_offset() - lowest) * layout.itemsize();
  const Buffer bytes = Buffer::borrow(static_cast<std::byte*>(view.data()) - before,
                                      (highest + 1 - lowest) * layout.itemsize(), view.share());
  nb::object memory = nb::steal(PyMemoryView_FromObject(wrap(bytes).ptr()));
  if (!memory.is_valid()) throw nb::python_error();
  if (view.facts().is_readonly) memory = memory.attr("toreadonly")();
  const nb::module_ numpy = nb::module_::import_("numpy");
  const nb::object values = numpy.attr("ndarray")(numbers_object(layout.shape()), own_dtype, memory, before,
                                                  numbers_object(layout.strides_in_bytes()));
  return numpy.attr(is_true(copy) ? "array" : "asarray")(values, dtype);
}

/// Follows the streams that a consumer of the CUDA array interface is likely to be on, and reckons with any.
void lend_for_good(PythonArray& array, const View& view) {
  constexpr std::size_t most_followed = 8;
  const auto add = [&](CUstream_st* key, const auto& lend) {
    const auto is_known = [&] {
      return std::ranges::count(array.loans, key, &std::pair<CUstream_st*, Owner>::first) != 0;
    };
    if (array.loans.size() >= most_followed || is_known()) return;
    if (Owner loan = lend(); !is_known()) array.loans.emplace_back(key, std::move(loan));
  };
  const auto follow = [&](CUstream_st* stream) { add(stream, [&] { return lend_to_stream(view, stream); }); };
  add(nullptr, [&] { return unlocked([&] { return view.lend(); }); });
  follow(Stream::legacy_default().Handle::native());
  for (CUstream_st* stream : current_streams_of_libraries(view.facts().device_id >= 0 ? view.facts().device_id
                                                                                      : Device().ordinal()))
    follow(stream);
}

}  // namespace

nb::dict cuda_array_interface(PythonArray& array) {
  const View view{array.view(), {}, array.dtype};
  if (!view.is_device_accessible())
    throw nb::attribute_error("an array in host memory has no CUDA array interface");
  view.sync(false);  // torch ignores `stream`.
  lend_for_good(array, view);
  nb::dict fields;
  fields["version"] = 3;
  fields["data"] = nb::make_tuple(view.layout().volume() == 0 ? 0 : address(view.data()), false);
  fields["shape"] = numbers_object(view.layout().shape());
  fields["strides"] =
      view.facts().is_contiguous ? nb::none() : nb::object(numbers_object(view.layout().strides_in_bytes()));
  fields["typestr"] = view.dtype.attr("str");
  fields["descr"] = view.dtype.attr("descr");
  // Every consumer knows the legacy default stream, and it cannot be destroyed under them. But a consumer
  // that is capturing would end its capture by waiting for it.
  fields["stream"] =
      implicit_stream(view.facts().device_id).is_default() ? nb::object(nb::int_(1)) : nb::none();
  return fields;
}

void def_numpy_conversion(nb::handle type) {
  nb::cpp_function_def(&as_numpy, nb::scope(type), nb::name("__array__"), nb::is_method(),
                       "dtype"_a = nb::none(), "copy"_a = nb::none());
}

std::optional<View> own_view(nb::handle object) {
  if (const View* view = instance<View>(object)) return *view;
  if (const PythonArray* array = instance<PythonArray>(object))
    return View{array->view(), nb::borrow(object), array->dtype};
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
        const PythonArray* array = instance<PythonArray>(self);
        return device_tuple(
            dlpack::device_of(array != nullptr ? array->facts() : exported_view(self).facts()));
      },
      nb::scope(type), nb::name("__dlpack_device__"), nb::is_method());
}

void add_dlpack_shortcut(nb::handle type) { add_shortcut<dlpack_shortcut>(type, "__dlpack__"); }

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
    const bool is_bytes = instance<Buffer>(self) != nullptr;
    const char* format = (flags & PyBUF_FORMAT) == 0 ? nullptr : is_bytes ? "B" : buffer_format(view);
    wait_if_ordered(view);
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

// Other libraries' arrays as views, by DLPack's C table, `__dlpack__` and the two array interfaces.

#include <algorithm>

#include "common/owner.hpp"
#include "common/shortcut.hpp"
#include "cuspid/device.hpp"
#include "cuspid/dlpack.hpp"
#include "device/stream.hpp"
#include "libraries/libraries.hpp"
#include "view/array_interface.hpp"

namespace cuspid::python {
namespace {

PyObject* const exchange_table_name = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
PyObject* const cuda_interface_name = PyUnicode_InternFromString("__cuda_array_interface__");
PyObject* const is_neg_name = PyUnicode_InternFromString("is_neg");
PyObject* const dlpack_name = PyUnicode_InternFromString("__dlpack__");
PyObject* const dlpack_device_name = PyUnicode_InternFromString("__dlpack_device__");
PyObject* const no_ordering = PyLong_FromLong(-1);  // CPython has one object for each small int.

/// Looks on the class alone, which takes a few nanoseconds and never raises.
PyObject* class_attribute(nb::handle object, PyObject* name) noexcept {
  return _PyType_Lookup(Py_TYPE(object.ptr()), name);
}

bool has_dlpack(nb::handle array) {
  return class_attribute(array, dlpack_name) != nullptr || nb::hasattr(array, nb::handle(dlpack_name));
}

/// How an array's class offers DLPack's C table.
struct Exchange {
  const DLPackExchangeAPI* table = nullptr;  ///< torch has none before 2.10.
  bool is_torch = false;

  explicit operator bool() const noexcept { return table != nullptr || is_torch; }
};

[[gnu::noinline]] Exchange read_exchange(nb::handle array, PyObject* capsule) noexcept {
  // Our own views know more than their table tells.
  if (PyCapsule_IsValid(capsule, "dlpack_exchange_api") == 0 || instance<View>(array) != nullptr) return {};
  auto* header = static_cast<DLPackExchangeAPIHeader*>(PyCapsule_GetPointer(capsule, "dlpack_exchange_api"));
  while (header != nullptr && header->version.major != dlpack::version.major) header = header->prev_api;
  return {reinterpret_cast<const DLPackExchangeAPI*>(header), class_attribute(array, is_neg_name) != nullptr};
}

bool is_torch_tensor(nb::handle array) {
  return class_attribute(array, is_neg_name) != nullptr && imported_torch() != nullptr &&
         imported_torch()->is_array(array);
}

/// Empty if the array has no table to use, and is no torch tensor.
[[gnu::always_inline]] inline Exchange exchange_of(nb::handle array) {
  PyObject* capsule = class_attribute(array, exchange_table_name);
  if (capsule == nullptr || capsule == Py_None) return {.is_torch = is_torch_tensor(array)};
  // Checking a capsule's name is slow, and nearly always the same one comes again. It is kept alive.
  static constinit std::pair<PyObject*, Exchange> last{};
  if (capsule == last.first) return last.second;
  const Exchange found = read_exchange(array, capsule);
  Py_XDECREF(std::exchange(last, {Py_NewRef(capsule), found}).first);
  return found;
}

/// A capsule runs the producer's deleter, so that it runs with the GIL and never on a driver thread.
template <class Managed>
Owner own_tensor(Managed* tensor) {
  return own(nb::capsule(tensor, [](void* pointer) noexcept {
    const nb::error_scope exception_in_flight;
    if (auto* self = static_cast<Managed*>(pointer); self->deleter != nullptr) self->deleter(self);
  }));
}

View tensor_view(nb::handle array, const DLTensor& tensor, const ArrayFacts& facts, Owner&& owner) {
  return {{facts, dlpack::shape_of(tensor), dlpack::strides_of(tensor), std::move(owner)}, nb::borrow(array)};
}

/// A tensor from the C table, or from torch without one. Its shape is valid until Python code next runs.
struct TableTensor {
  Owner owner;
  nb::object capsule;  // It holds the shape where torch has no table.
  DLTensor tensor;
  ArrayFacts facts;

  /// `orders` is false if the producer's stream is to be ignored.
  [[gnu::always_inline]] TableTensor(nb::handle array, Exchange exchange, bool orders = true,
                                     const ArrayFacts* previous = nullptr)
      // A torch tensor owns its memory, so holding it is as good as a managed tensor, and cheaper.
      : owner(exchange.is_torch ? own(array) : Owner()),
        facts(!exchange.is_torch ? take(array, *exchange.table)
              : exchange.table != nullptr && exchange.table->dltensor_from_py_object_no_sync != nullptr
                  ? borrow(array, *exchange.table)
                  : export_from_torch(array)) {
    if (exchange.is_torch) {
      refuse_lazy_values(array);
      refuse_without_memory(array);
    }
    if (!orders || facts.space == MemorySpace::host) return;
    facts.library = exchange.is_torch ? imported_torch() : nullptr;
    facts.is_producer_current = facts.library != nullptr;
    void* stream = nullptr;
    if (shares_current_stream(facts, previous)) {
      stream = *previous->producer;
    } else if (exchange.table == nullptr) {
      stream = imported_torch()->read_current_stream(facts.device_id);
    } else if (exchange.table->current_work_stream(tensor.device.device_type, tensor.device.device_id,
                                                   &stream) != 0) {
      throw nb::python_error();
    }
    facts.producer = static_cast<CUstream_st*>(stream);
  }

  /// Its `__dlpack__` refuses a tensor that needs a gradient.
  [[gnu::noinline]] ArrayFacts export_from_torch(nb::handle array) {
    static constinit Imported to_dlpack("torch.utils.dlpack", "to_dlpack");
    capsule = (*to_dlpack)(array.attr("detach")());
    const auto* managed = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
    if (managed == nullptr) throw nb::python_error();
    tensor = managed->dl_tensor;
    return dlpack::facts_of(tensor);
  }

  /// Such a tensor gives null plus its offset as the address, and no device memory lies that low.
  void refuse_without_memory(nb::handle array) const {
    if (address(facts.data) >> (facts.space == MemorySpace::device ? 32 : 12) != 0) [[likely]]
      return;
    if (std::ranges::count(dlpack::shape_of(tensor), 0) != 0) return;
    fail<ExchangeError>("the ", class_of(array),
                        " has no memory of its own: it is fake or wraps others, or its storage was released");
  }

  ArrayFacts borrow(nb::handle array, const DLPackExchangeAPI& table) {
    if (table.dltensor_from_py_object_no_sync(array.ptr(), &tensor) != 0) throw nb::python_error();
    return dlpack::facts_of(tensor);
  }

  ArrayFacts take(nb::handle array, const DLPackExchangeAPI& table) {
    DLManagedTensorVersioned* managed = nullptr;
    if (table.managed_tensor_from_py_object_no_sync(array.ptr(), &managed) != 0) throw nb::python_error();
    owner = own_tensor(managed);
    dlpack::check_version(managed->version);
    tensor = managed->dl_tensor;
    return dlpack::facts_of(tensor, managed->flags);
  }

  /// torch conjugates and negates lazily, and its table ignores that. Only `x.conj().imag` gives a negated
  /// tensor, whose last stride is not 1, so ordinary tensors are spared both calls.
  void refuse_lazy_values(nb::handle array) const {
    if (facts.type.kind == DataType::Kind::complex && is_true(array.attr("is_conj")()))
      throw ExchangeError("the tensor has its conjugate bit set; call resolve_conj() first");
    const bool has_unit_stride =
        tensor.ndim > 0 && (tensor.strides == nullptr || tensor.strides[tensor.ndim - 1] == 1);
    const bool is_plain = has_unit_stride && facts.is_contiguous && tensor.shape[tensor.ndim - 1] > 1;
    if (!is_plain && facts.type.kind == DataType::Kind::floating && is_true(array.attr("is_neg")()))
      throw ExchangeError("the tensor has its negative bit set; call resolve_neg() first");
  }

  /// `outlasts_call` is for a view that is kept, while its library may move on to another stream.
  [[nodiscard]] View view(nb::handle array, bool outlasts_call) && {
    facts.is_producer_current &= !outlasts_call;
    return tensor_view(array, tensor, facts, std::move(owner));
  }
};

template <class Managed>
View consume_capsule(nb::handle array, nb::handle capsule, const char* name, const char* used_name) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), name));
  PyCapsule_SetName(capsule.ptr(), used_name);
  Owner owner = own_tensor(managed);
  std::uint64_t flags = 0;
  if constexpr (std::same_as<Managed, DLManagedTensorVersioned>) {
    dlpack::check_version(managed->version);
    flags = managed->flags;
  }
  if (is_jax_array(array)) flags |= DLPACK_FLAG_BITMASK_READ_ONLY;
  return tensor_view(array, managed->dl_tensor, dlpack::facts_of(managed->dl_tensor, flags),
                     std::move(owner));
}

MemorySpace dlpack_space(nb::handle array) {
  const nb::object device = nb::steal(PyObject_CallMethodNoArgs(array.ptr(), dlpack_device_name));
  if (!device.is_valid()) throw nb::python_error();
  const std::int64_t type = integer_argument(device[0], "the DLPack device type");
  if (type < kDLCPU || type > kDLCUDAManaged)
    fail<ExchangeError>("device not supported: DLPack device type ", type);
  return dlpack::space_of(static_cast<DLDeviceType>(type));
}

/// Calls `__dlpack__`, leaving an error pending if the result is empty.
nb::object request_capsule(nb::handle array, nb::handle stream) {
  static const nb::handle version = nb::make_tuple(dlpack::version.major, dlpack::version.minor).release();
  static const nb::handle keywords =
      nb::make_tuple(nb::handle(stream_keyword), nb::steal(PyUnicode_InternFromString("max_version")))
          .release();
  static const nb::handle old_keywords = nb::make_tuple(nb::handle(stream_keyword)).release();
  const std::array arguments{array.ptr(), stream.ptr(), version.ptr()};
  PyObject* capsule = PyObject_VectorcallMethod(dlpack_name, arguments.data(), 1, keywords.ptr());
  if (capsule != nullptr || PyErr_ExceptionMatches(PyExc_TypeError) == 0) return nb::steal(capsule);
  PyErr_Clear();
  return nb::steal(PyObject_VectorcallMethod(dlpack_name, arguments.data(), 1, old_keywords.ptr()));
}

View call_dlpack(nb::handle array, MemorySpace space, std::optional<CUstream_st*> consumer) {
  nb::object stream = nb::none();
  // NumPy takes no stream, even for an array in pinned or managed memory.
  if (space == MemorySpace::device ||
      (consumer && space != MemorySpace::host && !nb::hasattr(array, "__array_interface__")))
    stream = consumer ? nb::int_(std::max<std::uintptr_t>(address(*consumer), 1)) : nb::int_(-1);
  nb::object capsule = request_capsule(array, stream);
  // JAX takes -1 for a handle and fails. Without a stream it waits for the array on the host.
  if (!capsule.is_valid() && !consumer && !stream.is_none() &&
      PyErr_ExceptionMatches(PyExc_RuntimeError) != 0) {
    PyErr_Clear();
    capsule = request_capsule(array, Py_None);
  }
  if (!capsule.is_valid()) throw nb::python_error();
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0)
    return consume_capsule<DLManagedTensorVersioned>(array, capsule, "dltensor_versioned",
                                                     "used_dltensor_versioned");
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0)
    return consume_capsule<DLManagedTensor>(array, capsule, "dltensor", "used_dltensor");
  fail<ExchangeError>("__dlpack__ must return an unused DLPack capsule, got ", repr_of(capsule));
}

[[noreturn]] void refuse_exchange(nb::handle object) {
  fail<ExchangeError>(class_of(object), " does not support any data exchange protocol");
}

std::optional<CUstream_st*> consumer_argument(nb::handle stream_ptr) {
  return stream_ptr.is_none() ? std::nullopt : protocol_stream(stream_ptr);
}

void require_stream(nb::handle stream_ptr) {
  if (stream_ptr.is_none())
    throw ExchangeError(
        "stream=None is ambiguous; pass the stream that will use the array, or -1 for no ordering");
}

template <class Change>
View changed(const View& view, const Change& change) {
  ArrayFacts facts = view.facts();
  Owner owner = view.share();
  change(facts, owner);
  return {{facts, view.layout(), std::move(owner)}, view.exporter, view.dtype};
}

/// A library that cannot be made to wait for queued work has its array kept by that work.
View kept_during_work(View view) {
  if (view.facts().producer || view.facts().library != nullptr) return view;
  return changed(view, [](ArrayFacts& facts, Owner& /*owner*/) { facts.outlives_work = true; });
}

/// Has a view of a CuPy array follow CuPy's current stream, and that of now for as long as it can be kept.
View following_cupy(View view, nb::handle array, bool outlasts_call) {
  const StreamLibrary* cupy = imported_cupy();
  if (cupy == nullptr || !cupy->is_array(array)) return view;
  return changed(view, [&](ArrayFacts& facts, Owner& owner) {
    facts.library = cupy;
    facts.producer = cupy->read_current_stream(facts.device_id);
    facts.is_producer_current = !outlasts_call;
    if (!outlasts_call || address(*facts.producer) <= 1) return;
    Owner stream = cupy->keep_current_stream(facts.device_id);
    if (!stream) return facts.producer.reset();
    owner = std::make_shared<std::pair<Owner, Owner>>(std::move(owner), std::move(stream));
  });
}

/// Has the library make `stream` wait, unless that is null or capturing.
View view_ordered_by_dlpack(nb::handle array, const Stream* stream, bool is_readonly) {
  const bool orders =
      stream != nullptr && (stream->hash() <= 1 || !unlocked([&] { return stream->is_capturing(); }));
  const auto consumer = orders ? std::optional(stream->native()) : std::nullopt;
  return changed(call_dlpack(array, dlpack_space(array), consumer), [&](ArrayFacts& facts, Owner& /*owner*/) {
    facts.is_readonly |= is_readonly;
    facts.outlives_work = true;
    if (facts.space != MemorySpace::host)
      facts.producer = consumer;  // The work may yet go to another stream.
  });
}

/// Names the producer's stream, which `__dlpack__` does not. Nothing if the array should be read otherwise.
std::optional<View> view_by_cuda_interface(nb::handle array, const Stream* stream) {
  if (is_jax_array(array)) return std::nullopt;  // Its interface waits for the array on the host.
  nb::object fields = nb::steal(PyObject_GetAttr(array.ptr(), cuda_interface_name));
  if (!fields.is_valid()) {
    nb::python_error error;
    if (error.matches(PyExc_AttributeError) || has_dlpack(array)) return std::nullopt;
    throw std::move(error);
  }
  const ArrayInterface interface(array, std::move(fields));
  if (interface.is_current() || !has_dlpack(array))
    return following_cupy(interface.device_view(true), array, false);
  return view_ordered_by_dlpack(array, stream, interface.is_readonly());
}

View foreign_view(nb::handle array, const Stream* stream) {
  if (const Exchange exchange = exchange_of(array)) return TableTensor(array, exchange).view(array, false);
  if (auto view = view_by_cuda_interface(array, stream)) return *std::move(view);
  if (nb::object fields = nb::getattr(array, "__array_interface__", nb::none()); !fields.is_none())
    return ArrayInterface(array, std::move(fields)).host_view();
  if (has_dlpack(array)) return view_ordered_by_dlpack(array, stream, false);
  if (PyObject_CheckBuffer(array.ptr()) == 0)
    fail<TypeMismatch>("expected a Buffer, an array or bytes, got ", class_of(array));
  static constinit Imported as_array("numpy", "asarray");
  const nb::object memory = nb::steal(PyMemoryView_FromObject(array.ptr()));
  if (!memory.is_valid()) throw nb::python_error();
  return view_from_array_interface((*as_array)(memory));
}

/// It returns one variable, so that the view is built where its Python object will hold it.
View view_by_table(nb::handle array, Exchange exchange, nb::handle stream_ptr) {
  const auto consumer = consumer_argument(stream_ptr);
  View view = TableTensor(array, exchange, consumer.has_value()).view(array, true);
  if (view.facts().space == MemorySpace::device) require_stream(stream_ptr);
  if (consumer) order_before(view, *consumer);
  return view;
}

View view_by_method(nb::handle array, nb::handle stream_ptr) {
  const auto consumer = consumer_argument(stream_ptr);
  const auto check_stream = [&](MemorySpace space) {
    if (space == MemorySpace::host || space == MemorySpace::device) require_stream(stream_ptr);
  };
  if (auto view = own_view(array)) {
    check_stream(view->facts().space);
    view->exporter = nb::borrow(array);
    if (consumer) order_before(*view, *consumer);
    return *std::move(view);
  }
  if (!has_dlpack(array)) refuse_exchange(array);
  const MemorySpace space = dlpack_space(array);
  check_stream(space);
  View view = call_dlpack(array, space, consumer);
  return consumer ? kept_during_work(following_cupy(std::move(view), array, true)) : std::move(view);
}

}  // namespace

std::optional<CUstream_st*> protocol_stream(nb::handle stream) {
  int overflow = 0;
  std::int64_t handle = PyLong_CheckExact(stream.ptr()) ? long_value(stream.ptr(), overflow) : 0;
  if (!PyLong_CheckExact(stream.ptr()) || overflow != 0) {
    if (const Stream* known = instance<Stream>(stream)) return known->checked_native();
    handle = integer_argument(stream, "stream");
  }
  if (handle < -1)
    fail<std::invalid_argument>("a stream must be a handle, or -1 for no ordering, got ", handle);
  if (handle == -1) return std::nullopt;
  return reinterpret_cast<CUstream_st*>(handle);
}

Stream consumer_stream(const ArrayFacts& array, CUstream_st* handle, Owner owner) {
  if (address(handle) > 2) return Stream::from_native(handle, std::move(owner));
  const Stream& unbound = address(handle) == 2 ? Stream::per_thread_default() : Stream::legacy_default();
  return array.space == MemorySpace::device ? unbound.on(Device(array.device_id)) : unbound;
}

void order_before(const StridedMemoryView& view, CUstream_st* consumer) {
  const ArrayFacts& facts = view.facts();
  const auto normal = [](CUstream_st* stream) { return std::max<std::uintptr_t>(address(stream), 1); };
  if (facts.is_owned_by_buffer ? facts.space == MemorySpace::host
                               : !facts.producer || normal(*facts.producer) == normal(consumer))
    return;
  unlocked([&] { view.order_before(consumer_stream(facts, consumer)); });
}

View view_from_dlpack(nb::handle array, nb::handle stream_ptr) {
  const Exchange exchange = exchange_of(array);
  if (!exchange) return view_by_method(array, stream_ptr);
  if (stream_ptr.is(no_ordering)) return TableTensor(array, exchange, false).view(array, true);
  return view_by_table(array, exchange, stream_ptr);
}

View view_from_cuda_array_interface(nb::handle array, nb::handle stream_ptr) {
  if (const PythonArray* own = instance<PythonArray>(array);
      own != nullptr && own->facts().space != MemorySpace::host)
    return require_stream(stream_ptr), view_by_method(array, stream_ptr);
  const ArrayInterface interface(array, array.attr(nb::handle(cuda_interface_name)));
  const auto consumer = consumer_argument(stream_ptr);
  interface.require_current();
  View view = interface.device_view(consumer.has_value());
  require_stream(stream_ptr);
  if (!consumer) return view;
  order_before(view, *consumer);
  return kept_during_work(following_cupy(std::move(view), array, true));
}

View view_from_array_interface(nb::handle array) {
  return ArrayInterface(array, array.attr("__array_interface__")).host_view();
}

View view_from_any_interface(nb::handle array, nb::handle stream_ptr) {
  if (exchange_of(array) || has_dlpack(array)) return view_from_dlpack(array, stream_ptr);
  if (!nb::hasattr(array, nb::handle(cuda_interface_name))) refuse_exchange(array);
  return view_from_cuda_array_interface(array, stream_ptr);
}

View view_for_work(nb::handle array, const Stream* stream) {
  if (auto view = own_view(array)) return *std::move(view);
  return kept_during_work(foreign_view(array, stream));
}

std::pair<ArrayFacts, Owner> array_for_launch(nb::handle array, const Stream* stream,
                                              const ArrayFacts* previous) {
  if (const Exchange exchange = exchange_of(array)) {
    TableTensor tensor(array, exchange, true, previous);
    tensor.facts.outlives_work = !tensor.facts.producer;
    return {tensor.facts, std::move(tensor.owner)};
  }
  if (auto described = describe_cupy_array(array, previous)) {
    described->facts.type = element_type(described->dtype).type;
    return {described->facts, own(array)};
  }
  const View view = view_for_work(array, stream);
  return {view.facts(), view.share()};
}

bool is_device_array_class(nb::handle object) noexcept {
  return class_attribute(object, exchange_table_name) != nullptr ||
         class_attribute(object, cuda_interface_name) != nullptr;
}

bool offers_array(nb::handle object) {
  return has_dlpack(object) || nb::hasattr(object, nb::handle(cuda_interface_name));
}

}  // namespace cuspid::python

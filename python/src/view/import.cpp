// Other libraries' arrays as views, by DLPack's C table, `__dlpack__` and the two array interfaces.

#include "common/owner.hpp"
#include "cuspid/device.hpp"
#include "cuspid/dlpack.hpp"
#include "device/stream.hpp"
#include "view/array_interface.hpp"

namespace cuspid::python {
namespace {

PyObject* const exchange_table_name = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
PyObject* const cuda_interface_name = PyUnicode_InternFromString("__cuda_array_interface__");
PyObject* const is_neg_name = PyUnicode_InternFromString("is_neg");

/// Looks on the class alone, which takes a few nanoseconds and never raises.
PyObject* class_attribute(nb::handle object, PyObject* name) noexcept {
  return _PyType_Lookup(Py_TYPE(object.ptr()), name);
}

const DLPackExchangeAPI* exchange_table(nb::handle array) noexcept {
  PyObject* capsule = class_attribute(array, exchange_table_name);
  if (capsule == nullptr || PyCapsule_IsValid(capsule, "dlpack_exchange_api") == 0) return nullptr;
  auto* header = static_cast<DLPackExchangeAPIHeader*>(PyCapsule_GetPointer(capsule, "dlpack_exchange_api"));
  while (header != nullptr && header->version.major != dlpack::version.major) header = header->prev_api;
  return reinterpret_cast<const DLPackExchangeAPI*>(header);
}

/// A capsule runs the producer's deleter, so that it runs with the GIL and never on a driver thread.
template <class Managed>
Owner own_tensor(Managed* tensor) {
  return own(nb::capsule(tensor, [](void* pointer) noexcept {
    const nb::error_scope exception_in_flight;
    if (auto* self = static_cast<Managed*>(pointer); self->deleter != nullptr) self->deleter(self);
  }));
}

/// A tensor from the C table. Its shape is valid until Python code next runs.
struct TableTensor {
  DLTensor tensor;
  ArrayFacts facts;
  Owner owner;

  TableTensor(nb::handle array, const DLPackExchangeAPI& table) : tensor{} {
    const bool is_torch = class_attribute(array, is_neg_name) != nullptr;
    // A torch tensor owns its memory, so holding it is as good as a managed tensor, and cheaper.
    if (is_torch && table.dltensor_from_py_object_no_sync != nullptr) {
      if (table.dltensor_from_py_object_no_sync(array.ptr(), &tensor) != 0) throw nb::python_error();
      facts = dlpack::facts_of(tensor);
      owner = own(array);
    } else {
      DLManagedTensorVersioned* managed = nullptr;
      if (table.managed_tensor_from_py_object_no_sync(array.ptr(), &managed) != 0) throw nb::python_error();
      owner = own_tensor(managed);
      dlpack::check_version(managed->version);
      tensor = managed->dl_tensor;
      facts = dlpack::facts_of(tensor, managed->flags);
    }
    if (is_torch) refuse_lazy_values(array);
    if (facts.space == MemorySpace::host) return;
    void* stream = nullptr;
    if (table.current_work_stream(tensor.device.device_type, tensor.device.device_id, &stream) != 0)
      throw nb::python_error();
    facts.producer = static_cast<CUstream_st*>(stream);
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

  [[nodiscard]] View view(nb::handle array) && {
    return {{facts, dlpack::layout_of(tensor), std::move(owner)}, nb::borrow(array)};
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
  const ArrayFacts facts = dlpack::facts_of(managed->dl_tensor, flags);
  return {{facts, dlpack::layout_of(managed->dl_tensor), std::move(owner)}, nb::borrow(array)};
}

MemorySpace dlpack_space(nb::handle array) {
  const std::int64_t type = integer_argument(array.attr("__dlpack_device__")()[0], "the DLPack device type");
  if (type < kDLCPU || type > kDLCUDAManaged)
    fail<ExchangeError>("device not supported: DLPack device type ", type);
  return dlpack::space_of(static_cast<DLDeviceType>(type));
}

View call_dlpack(nb::handle array, MemorySpace space, std::optional<CUstream_st*> consumer) {
  nb::object stream = nb::none();
  // NumPy takes no stream, even for an array in pinned or managed memory.
  if (space == MemorySpace::device ||
      (consumer && space != MemorySpace::host && !nb::hasattr(array, "__array_interface__")))
    stream = consumer ? nb::int_(std::max<std::uintptr_t>(address(*consumer), 1)) : nb::int_(-1);
  nb::object capsule;
  try {
    capsule = array.attr("__dlpack__")(
        "stream"_a = stream, "max_version"_a = nb::make_tuple(dlpack::version.major, dlpack::version.minor));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    capsule = array.attr("__dlpack__")("stream"_a = stream);
  }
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

std::optional<CUstream_st*> consumer_argument(nb::handle stream_ptr, bool is_needed) {
  if (!stream_ptr.is_none()) return protocol_stream(stream_ptr);
  if (is_needed)
    throw ExchangeError(
        "stream=None is ambiguous; pass the stream that will use the array, or -1 for no ordering");
  return std::nullopt;
}

View ordered(View view, std::optional<CUstream_st*> consumer) {
  if (consumer) order_before(view, *consumer);
  return view;
}

/// Names the producer's stream, which `__dlpack__` does not. Nothing if the array should be read otherwise.
std::optional<View> view_by_cuda_interface(nb::handle array) {
  // JAX has an older version, which waits for the array on the host and so is not asked for twice.
  static const nb::handle outdated_classes = nb::set().release();
  if (PySet_Contains(outdated_classes.ptr(), array.type().ptr()) == 1) return std::nullopt;
  nb::object fields = nb::steal(PyObject_GetAttr(array.ptr(), cuda_interface_name));
  if (!fields.is_valid()) {
    nb::python_error error;
    if (error.matches(PyExc_AttributeError) || nb::hasattr(array, "__dlpack__")) return std::nullopt;
    throw std::move(error);
  }
  const ArrayInterface interface(array, std::move(fields));
  if (interface.is_current() || !nb::hasattr(array, "__dlpack__")) return interface.device_view(true);
  if (class_attribute(array, cuda_interface_name) != nullptr)
    PySet_Add(outdated_classes.ptr(), array.type().ptr());
  return std::nullopt;
}

View foreign_view(nb::handle array, const Stream* stream) {
  if (const DLPackExchangeAPI* table = exchange_table(array)) return TableTensor(array, *table).view(array);
  if (auto view = view_by_cuda_interface(array)) return *std::move(view);
  if (nb::object fields = nb::getattr(array, "__array_interface__", nb::none()); !fields.is_none())
    return ArrayInterface(array, std::move(fields)).host_view();
  if (nb::hasattr(array, "__dlpack__")) {
    const bool orders = stream != nullptr && !unlocked([&] { return stream->is_capturing(); });
    return call_dlpack(array, dlpack_space(array), orders ? std::optional(stream->native()) : std::nullopt);
  }
  if (PyObject_CheckBuffer(array.ptr()) == 0)
    fail<TypeMismatch>("expected a Buffer, an array or bytes, got ", class_of(array));
  static constinit Imported as_array("numpy", "asarray");
  const nb::object memory = nb::steal(PyMemoryView_FromObject(array.ptr()));
  if (!memory.is_valid()) throw nb::python_error();
  return view_from_array_interface((*as_array)(memory));
}

}  // namespace

std::optional<CUstream_st*> protocol_stream(nb::handle stream) {
  if (const Stream* known = instance<Stream>(stream)) return known->checked_native();
  const std::int64_t handle = integer_argument(stream, "stream");
  if (handle < -1)
    fail<std::invalid_argument>("a stream must be a handle, or -1 for no ordering, got ", handle);
  if (handle == -1) return std::nullopt;
  return reinterpret_cast<CUstream_st*>(handle);
}

void order_before(const StridedMemoryView& view, CUstream_st* consumer) {
  const ArrayFacts& facts = view.facts();
  const auto normal = [](CUstream_st* stream) { return std::max<std::uintptr_t>(address(stream), 1); };
  if (facts.is_owned_by_buffer ? facts.space == MemorySpace::host
                               : !facts.producer || normal(*facts.producer) == normal(consumer))
    return;
  const Unlocked scope;
  // The protocols mean the default stream of the array's device, whichever device is current.
  const bool is_default =
      facts.space == MemorySpace::device && normal(consumer) == Stream::default_stream().hash();
  view.order_before(is_default ? Device(facts.device_id).default_stream() : Stream::from_native(consumer));
}

View view_from_dlpack(nb::handle array, nb::handle stream_ptr) {
  const auto needs_stream = [](MemorySpace space) {
    return space == MemorySpace::host || space == MemorySpace::device;
  };
  if (auto view = own_view(array)) {
    const auto consumer = consumer_argument(stream_ptr, needs_stream(view->facts().space));
    view->exporter = nb::borrow(array);
    return ordered(*std::move(view), consumer);
  }
  if (const DLPackExchangeAPI* table = exchange_table(array)) {
    TableTensor tensor(array, *table);
    StridedLayout layout = dlpack::layout_of(tensor.tensor);
    const auto consumer = consumer_argument(stream_ptr, tensor.facts.space == MemorySpace::device);
    if (!consumer) tensor.facts.producer.reset();
    return ordered({{tensor.facts, std::move(layout), std::move(tensor.owner)}, nb::borrow(array)}, consumer);
  }
  if (!nb::hasattr(array, "__dlpack__")) refuse_exchange(array);
  const MemorySpace space = dlpack_space(array);
  return call_dlpack(array, space, consumer_argument(stream_ptr, needs_stream(space)));
}

View view_from_cuda_array_interface(nb::handle array, nb::handle stream_ptr) {
  const ArrayInterface interface(array, array.attr(nb::handle(cuda_interface_name)));
  View view = interface.device_view(consumer_argument(stream_ptr, false).has_value());
  return ordered(std::move(view), consumer_argument(stream_ptr, true));
}

View view_from_array_interface(nb::handle array) {
  return ArrayInterface(array, array.attr("__array_interface__")).host_view();
}

View view_from_any_interface(nb::handle array, nb::handle stream_ptr) {
  if (exchange_table(array) != nullptr || nb::hasattr(array, "__dlpack__"))
    return view_from_dlpack(array, stream_ptr);
  if (!nb::hasattr(array, nb::handle(cuda_interface_name))) refuse_exchange(array);
  return view_from_cuda_array_interface(array, stream_ptr);
}

View view_for_work(nb::handle array, const Stream* stream) {
  if (auto view = own_view(array)) return *std::move(view);
  View view = foreign_view(array, stream);
  ArrayFacts facts = view.facts();
  if (facts.producer) return view;
  facts.outlives_work = true;
  return {{facts, view.layout(), view.share()}, view.exporter, view.dtype};
}

std::pair<ArrayFacts, Owner> array_for_launch(nb::handle array, const Stream* stream) {
  if (const DLPackExchangeAPI* table = exchange_table(array)) {
    TableTensor tensor(array, *table);
    tensor.facts.outlives_work = !tensor.facts.producer;
    return {tensor.facts, std::move(tensor.owner)};
  }
  const View view = view_for_work(array, stream);
  return {view.facts(), view.share()};
}

bool is_device_array_class(nb::handle object) noexcept {
  return class_attribute(object, exchange_table_name) != nullptr ||
         class_attribute(object, cuda_interface_name) != nullptr;
}

bool offers_array(nb::handle object) {
  return nb::hasattr(object, "__dlpack__") || nb::hasattr(object, nb::handle(cuda_interface_name));
}

}  // namespace cuspid::python

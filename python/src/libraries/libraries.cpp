#include "libraries/libraries.hpp"

#include <algorithm>
#include <array>

#include "common/owner.hpp"
#include "libraries/torch_versions.hpp"

namespace cuspid::python {
namespace {

/// A module that the program has imported far enough to have all these names, or null.
nb::object imported_module(PyObject* name, std::initializer_list<const char*> members) {
  const nb::object module = nb::steal(new_dict_item(PyImport_GetModuleDict(), name));
  const auto is_there = [&](const char* member) { return nb::hasattr(module, member); };
  return module.is_valid() && std::ranges::all_of(members, is_there) ? module : nb::object();
}

bool has_class(nb::handle object, nb::handle type) {
  return PyType_Check(type.ptr()) &&
         PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr()));
}

CUstream_st* stream_handle(nb::handle number) {
  return static_cast<CUstream_st*>(pointer_argument(number, "the stream"));
}

nb::object call_with(nb::handle function, nb::handle argument) {
  PyObject* result = PyObject_CallOneArg(function.ptr(), argument.ptr());
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

class Torch final : public StreamLibrary {
 public:
  explicit Torch(nb::handle module)
      : cuda(module.attr("cuda")),
        tensor_class_(module.attr("Tensor")),
        raw_stream_(nb::getattr(module.attr("_C"), "_cuda_getCurrentRawStream", nb::none())),
        versions_(module) {}

  [[nodiscard]] bool is_array(nb::handle object) const override { return has_class(object, tensor_class_); }

  /// Asking for a stream would start its use of CUDA.
  [[nodiscard]] bool has_started() const {
    static PyObject* const flag = PyUnicode_InternFromString("_initialized");
    return has_started_ = has_started_ || PyDict_GetItem(PyModule_GetDict(cuda.ptr()), flag) == Py_True;
  }

  [[nodiscard]] CUstream_st* read_current_stream(int device) const override {
    if (raw_stream_.is_none()) return stream_handle(cuda.attr("current_stream")(device).attr("cuda_stream"));
    return stream_handle(call_with(raw_stream_, nb::int_(device)));
  }

  // torch never destroys its own streams. The id of one that it only wraps is its handle.
  [[nodiscard]] Owner keep_current_stream(int device) const override {
    const nb::object stream = cuda.attr("current_stream")(device);
    return stream.attr("stream_id").equal(stream.attr("cuda_stream")) ? nullptr : own(stream);
  }

  void note_write(const Owner& array) const override {
    if (const nb::handle tensor = owned_object(array); is_array(tensor)) versions_.count_write(tensor);
  }

  const nb::object cuda;

 private:
  nb::object tensor_class_;
  nb::object raw_stream_;
  mutable TorchVersions versions_;
  mutable bool has_started_ = false;
};

class CuPy final : public StreamLibrary {
 public:
  explicit CuPy(nb::handle module)
      : cuda(module.attr("cuda")),
        array_class(module.attr("ndarray")),
        has_plain_flag(nb::hasattr(array_class, "_c_contiguous")),
        get_current_stream_(cuda.attr("get_current_stream")) {}

  [[nodiscard]] bool is_array(nb::handle object) const override { return has_class(object, array_class); }

  [[nodiscard]] CUstream_st* read_current_stream(int device) const override {
    static const Attribute ptr("ptr");
    return stream_handle(ptr(call_with(get_current_stream_, nb::int_(device))));
  }

  [[nodiscard]] Owner keep_current_stream(int device) const override {
    const nb::object stream = get_current_stream_(device);
    return has_class(stream, cuda.attr("Stream")) ? own(stream) : nullptr;
  }

  const nb::object cuda;
  const nb::object array_class;
  const bool has_plain_flag;  // `flags` makes an object each time.

 private:
  nb::object get_current_stream_;
};

const Torch* find_torch() {
  static constinit const Torch* torch = nullptr;
  static PyObject* const name = PyUnicode_InternFromString("torch");
  if (torch != nullptr) return torch;
  const nb::object module = imported_module(name, {"Tensor", "_C", "cuda", "is_grad_enabled"});
  return module.is_valid() ? torch = new Torch(module) : nullptr;
}

const CuPy* find_cupy() {
  static constinit const CuPy* cupy = nullptr;
  static PyObject* const name = PyUnicode_InternFromString("cupy");
  if (cupy != nullptr) return cupy;
  const nb::object module = imported_module(name, {"ndarray", "cuda"});
  return module.is_valid() && nb::hasattr(module.attr("cuda"), "get_current_stream") ? cupy = new CuPy(module)
                                                                                     : nullptr;
}

template <class Visit>
void for_each_library_at_work(int device, const Visit& visit) {
  const Torch* torch = find_torch();
  for (const StreamLibrary* library : std::array<const StreamLibrary*, 2>{
           torch != nullptr && torch->has_started() ? torch : nullptr, find_cupy()}) {
    try {
      if (library != nullptr) visit(*library, library->read_current_stream(device));
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;  // Otherwise it does not see that device, or any.
    }
  }
}

}  // namespace

CUstream_st* StreamLibrary::current_stream(int device) const {
  return locked([&] { return read_current_stream(device); });
}

const StreamLibrary* imported_torch() { return find_torch(); }
const StreamLibrary* imported_cupy() { return find_cupy(); }

std::vector<std::pair<const StreamLibrary*, CUstream_st*>> libraries_at_work(int device) {
  std::vector<std::pair<const StreamLibrary*, CUstream_st*>> found;
  for_each_library_at_work(device, [&](const StreamLibrary& library, CUstream_st* stream) {
    found.emplace_back(&library, stream);
  });
  return found;
}

std::vector<CUstream_st*> current_streams_of_libraries(int device) {
  std::vector<CUstream_st*> streams;
  const auto ask = [&] {
    const BindingLock lock;
    for_each_library_at_work(device, [&](const StreamLibrary& /*library*/, CUstream_st* stream) {
      if (address(stream) > 1) streams.push_back(stream);
    });
  };
  if (holds_gil()) {
    ask();
  } else if (Py_IsInitialized() != 0 && PyGILState_GetThisThreadState() != nullptr) {
    locked(ask);
  }
  return streams;
}

std::optional<CUstream_st*> handle_of_library_stream(nb::handle stream) {
  if (const Torch* torch = find_torch(); torch != nullptr && has_class(stream, torch->cuda.attr("Stream")))
    return stream_handle(stream.attr("cuda_stream"));
  const CuPy* cupy = find_cupy();
  if (cupy != nullptr &&
      (has_class(stream, cupy->cuda.attr("Stream")) || has_class(stream, cupy->cuda.attr("ExternalStream"))))
    return stream_handle(stream.attr("ptr"));
  return std::nullopt;
}

std::optional<CuPyArray> describe_cupy_array(nb::handle array, const ArrayFacts* previous) {
  const CuPy* cupy = find_cupy();
  if (cupy == nullptr || !array.type().is(cupy->array_class) || !cupy->has_plain_flag) return std::nullopt;
  static const Attribute data("data");
  static const Attribute ptr("ptr");
  static const Attribute dtype("dtype");
  static const Attribute c_contiguous("_c_contiguous");
  void* first = pointer_argument(ptr(data(array)), "the data pointer");
  if (first == nullptr) return std::nullopt;
  ArrayFacts facts = locate(first);
  facts.is_contiguous = c_contiguous(array).is(Py_True);
  facts.library = cupy;
  facts.is_producer_current = true;
  facts.producer = shares_current_stream(facts, previous) ? previous->producer
                                                          : cupy->read_current_stream(facts.device_id);
  return CuPyArray{facts, dtype(array)};
}

bool is_jax_array(nb::handle array) {
  static PyObject* const name = PyUnicode_InternFromString("jax");
  const nb::object module = imported_module(name, {"Array"});
  return module.is_valid() && nb::isinstance(array, module.attr("Array"));
}

}  // namespace cuspid::python

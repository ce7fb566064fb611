// The two ways by which cuspid._torch reaches a launch.

#include "common/shortcut.hpp"
#include "cuspid/argument_bytes.hpp"
#include "cuspid/device.hpp"
#include "cuspid/launch.hpp"
#include "launch/area.hpp"
#include "launch/arguments.hpp"
#include "tools/area.hpp"

namespace cuspid::python {
namespace {

/// An eager call of a TorchKernel goes straight to its kernel. The class's `__call__`, which is what torch
/// traces, serves all others.
class EagerCall {
 public:
  static void install(nb::type_object type, nb::type_object tensor, nb::type_object parameter,
                      nb::object count_modes) {
    tensor_ = as_type(tensor.release());
    parameter_ = as_type(parameter.release());
    count_modes_ = count_modes.release().ptr();
    add_call_shortcut<call>(type);
  }

 private:
  static PyTypeObject* as_type(nb::handle type) { return reinterpret_cast<PyTypeObject*>(type.ptr()); }

  /// A subclass of Tensor may be a tracer's, and a container may hold one.
  static bool has_plain_tensors(const Call& call) {
    bool has_tensor = false;
    for (PyObject* argument : std::span(call.arguments, static_cast<std::size_t>(call.positional_count))) {
      PyTypeObject* const type = Py_TYPE(argument);
      if (type == tensor_ || type == parameter_) {
        has_tensor = true;
      } else if (type != &PyLong_Type && type != &PyFloat_Type && argument != Py_None) {
        return false;
      }
    }
    return has_tensor;
  }

  static bool names_stream(const Call& call) {
    for (Py_ssize_t i = 0; call.keywords != nullptr && i < PyTuple_GET_SIZE(call.keywords); ++i) {
      if (PyTuple_GET_ITEM(call.keywords, i) == stream_keyword) return true;
    }
    return false;
  }

  static nb::object call(const Call& call) {
    static const Attribute kernel("kernel");
    if (!has_plain_tensors(call) || names_stream(call)) return {};
    const nb::object modes = nb::steal(PyObject_CallNoArgs(count_modes_));
    if (!modes.is_valid()) throw nb::python_error();
    return is_true(modes) ? nb::object() : call_with_usual_keywords(kernel(call.self), call);
  }

  static inline PyTypeObject* tensor_;
  static inline PyTypeObject* parameter_;
  static inline PyObject* count_modes_;
};

/// torch plans the memory of the graphs that it captures around an operator, and needs its tensors to die.
void launch_as_operator(const Kernel& kernel, int device, std::uintptr_t stream_handle,
                        const nb::list& values, nb::handle grid, nb::handle block, nb::handle cluster,
                        nb::handle shmem_size, nb::handle is_cooperative) {
  const LaunchConfig config =
      make_launch_config(grid, cluster, block, shmem_size, is_cooperative, Py_False, 0);
  const Stream stream = unlocked([&] {
    return stream_handle != 0 ? Stream::from_native(reinterpret_cast<CUstream_st*>(stream_handle))
                              : Device(device).default_stream();
  });
  const KernelArguments read(kernel, {PySequence_Fast_ITEMS(values.ptr()), values.size()}, &stream);
  const Unlocked scope;
  if (config.grid.x == 0 || config.grid.y == 0 || config.grid.z == 0)
    return static_cast<void>(argument_bytes(stream, kernel, read.view()));
  if (stream.is_capturing()) {
    static const Owner nobody;
    for_each_value(read.view(),
                   [](const Argument& argument) { const_cast<Argument&>(argument).owner = &nobody; });
  }
  launch_with(stream, config, kernel, read.view());
}

}  // namespace

void bind_torch(nb::module_& m) {
  m.def("shorten_eager_calls", &EagerCall::install);
  m.def("launch_as_operator", &launch_as_operator, "kernel"_a, "device"_a, "stream"_a, "values"_a, "grid"_a,
        "block"_a, "cluster"_a.none(), "shmem_size"_a, "is_cooperative"_a);
}

}  // namespace cuspid::python

#include "cuspid/launch.hpp"

#include "common/shortcut.hpp"
#include "cuspid/argument_bytes.hpp"
#include "cuspid/native/host_runtime.hpp"
#include "device/stream.hpp"
#include "launch/area.hpp"
#include "launch/arguments.hpp"

namespace cuspid::python {
namespace {

Stream other_launch_stream(nb::handle stream) {
  const bool is_builder = graph_builder_stream != nullptr && graph_builder_stream(stream);
  if (is_builder || !has_stream_protocol(stream)) return other_stream_argument(stream);
  native::warn(native::Warning::deprecation,
               "Passing foreign stream objects to launch is deprecated. Convert the object explicitly, with "
               "Device.create_stream(obj)");
  return stream_from_protocol(stream);
}

[[gnu::always_inline]] inline void launch_arguments(const Stream& stream, const LaunchConfig& config,
                                                    const Kernel& kernel, const KernelArguments& arguments) {
  const Unlocked scope;
  // Only a call of a kernel can have an empty grid, as it has for an empty array.
  if (config.grid.x == 0 || config.grid.y == 0 || config.grid.z == 0) [[unlikely]]
    return static_cast<void>(argument_bytes(stream, kernel, arguments.view()));
  launch_with(stream, config, kernel, arguments.view());
}

/// No other thread may be able to change `config`.
[[gnu::always_inline]] inline void launch_objects(const Stream& stream, const LaunchConfig& config,
                                                  const Kernel& kernel, std::span<PyObject* const> objects) {
  launch_arguments(stream, config, kernel, KernelArguments(kernel, objects, &stream));
}

void launch_without_stream(const LaunchConfig& config, const Kernel& kernel,
                           std::span<PyObject* const> objects) {
  const KernelArguments arguments(kernel, objects, &likely_stream());
  launch_arguments(implicit_stream(arguments.view()), config, kernel, arguments);
}

void launch_objects(nb::handle stream, nb::handle config, nb::handle kernel,
                    std::span<PyObject* const> objects) {
  const auto launch_on = [&](const Stream& ordered_on) {
    launch_objects(ordered_on, LaunchConfig(config_argument(config)), kernel_argument(kernel), objects);
  };
  if (const Stream* known = instance<Stream>(stream)) [[likely]]
    return launch_on(*Borrowed(*known));
  launch_on(other_launch_stream(stream));
}

/// Calls that name their arguments, or lack one, get nanobind's matching and error messages.
nb::handle launch_by_keyword;

/// Written against the vectorcall protocol, since collecting `*args` in a tuple costs as much as the checks.
PyObject* launch_from_python(PyObject* /*module*/, PyObject* const* objects, Py_ssize_t count,
                             PyObject* keywords) {
  if (keywords != nullptr || count < 3) [[unlikely]]
    return PyObject_Vectorcall(launch_by_keyword.ptr(), objects, count, keywords);
  return result_or_null([&] {
    launch_objects(objects[0], objects[1], objects[2], {objects + 3, objects + count});
    return nb::none();
  });
}

void call_kernel(const Kernel& self, const nb::args& arguments, nb::handle grid, nb::handle block,
                 nb::handle cluster, nb::handle shmem_size, nb::handle is_cooperative, nb::handle stream,
                 const nb::kwargs& others) {
  for (const auto& [name, value] : others) {
    fail<TypeMismatch>("kernel '", self.name(), "' has no option ", repr_of(name),
                       "; its arguments go by position");
  }
  if (grid.is_none() || block.is_none()) {
    fail<TypeMismatch>("kernel '", self.name(),
                       "' needs grid= and block= after its arguments, as in "
                       "kernel(x, n, grid=4, block=256)");
  }
  const std::optional<Stream> given = stream_if_given(stream);
  const LaunchConfig config =
      make_launch_config(grid, cluster, block, shmem_size, is_cooperative, Py_False, 0);
  const std::span objects(PySequence_Fast_ITEMS(arguments.ptr()), arguments.size());
  given ? launch_objects(*given, config, self, objects) : launch_without_stream(config, self, objects);
}

nb::object call_kernel_shortcut(const Call& call) { return call_with_usual_keywords(call.self, call); }

}  // namespace

nb::object call_with_usual_keywords(nb::handle kernel, const Call& call) {
  static PyObject* const shmem_keyword = PyUnicode_InternFromString("shmem_size");
  if (call.keywords == nullptr) return {};
  PyObject* grid = nullptr;
  PyObject* block = nullptr;
  PyObject* shmem_size = Py_None;
  const Stream* stream = nullptr;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(call.keywords); ++i) {
    PyObject* const name = PyTuple_GET_ITEM(call.keywords, i);
    PyObject* const value = call.arguments[call.positional_count + i];
    if (name == grid_keyword) {
      grid = value;
    } else if (name == block_keyword) {
      block = value;
    } else if (name == stream_keyword) {
      stream = instance<Stream>(value);
      if (stream == nullptr && value != Py_None) return {};
    } else if (name == shmem_keyword) {
      shmem_size = value;
    } else {
      return {};
    }
  }
  if (grid == nullptr || block == nullptr) return {};
  LaunchConfig config = plain_config(grid, block, 0);
  if (shmem_size != Py_None) config.shmem_size = size_argument(shmem_size, "LaunchConfig.shmem_size");
  const std::span arguments(call.arguments, static_cast<std::size_t>(call.positional_count));
  stream != nullptr ? launch_objects(*Borrowed(*stream), config, kernel_argument(kernel), arguments)
                    : launch_without_stream(config, kernel_argument(kernel), arguments);
  return nb::none();
}

void bind_launch(nb::module_& m) {
  launch_by_keyword =
      nb::cpp_function([](nb::handle stream, nb::handle config,
                          nb::handle kernel) { launch_objects(stream, config, kernel, {}); },
                       nb::name("launch"), "stream"_a.none(), "config"_a.none(), "kernel"_a.none())
          .release();
  static PyMethodDef definition{
      "launch", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(&launch_from_python)),
      METH_FASTCALL | METH_KEYWORDS,
      "launch(stream, config, kernel, *kernel_args)\n--\n\n"
      "Queue a kernel. Each argument is checked against its parameter and converted by value."};
  m.attr("launch") = nb::steal(PyCFunction_NewEx(&definition, nullptr, nb::str("cuspid.core").ptr()));

  extend_class<Kernel>().def("__call__", &call_kernel, "kernel_args"_a, "grid"_a = nb::none(),
                             "block"_a = nb::none(), "cluster"_a = nb::none(), "shmem_size"_a = nb::none(),
                             "is_cooperative"_a = false, "stream"_a = nb::none(), "others"_a,
                             nb::sig("def __call__(self, *kernel_args: object, grid: object = None, block: "
                                     "object = None, cluster: object = None, shmem_size: object = None, "
                                     "is_cooperative: object = False, stream: object = None) -> None"),
                             "Queue the kernel. An empty grid queues nothing.");
  add_call_shortcut<call_kernel_shortcut>(extend_class<Kernel>());
}

}  // namespace cuspid::python

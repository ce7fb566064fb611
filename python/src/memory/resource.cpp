#include "memory/resource.hpp"

#include "bindings/handle.hpp"
#include "common/owner.hpp"
#include "cuspid/device_memory_resource.hpp"
#include "cuspid/legacy_pinned_memory_resource.hpp"
#include "device/device.hpp"
#include "device/stream.hpp"

namespace cuspid::python {
namespace {

constinit Imported resource_base("cuspid.core", "MemoryResource");

class PythonResource final : public MemoryResource {
 public:
  explicit PythonResource(nb::handle resource) : resource_(own(resource)) {}

  [[nodiscard]] nb::handle object() const { return owned_object(resource_); }

  Buffer allocate(std::size_t size, const Stream& stream) override {
    return locked(
        [&] { return nb::cast<Buffer>(object().attr("allocate")(size, "stream"_a = wrap(stream))); });
  }

  void deallocate(void* data, std::size_t size, const Stream& stream) override {
    if (Py_IsInitialized() == 0) return;  // The modules that the method needs may be gone.
    locked([&] {
      const nb::error_scope exception_in_flight;
      object().attr("deallocate")(address(data), size, "stream"_a = wrap(stream));
    });
  }

  [[nodiscard]] bool is_device_accessible() const override { return flag("is_device_accessible"); }
  [[nodiscard]] bool is_host_accessible() const override { return flag("is_host_accessible"); }
  [[nodiscard]] bool is_managed() const override { return flag("is_managed"); }
  [[nodiscard]] int device_id() const override {
    return locked([&] { return nb::cast<int>(object().attr("device_id")); });
  }

 private:
  [[nodiscard]] bool flag(const char* name) const {
    return locked([&] { return is_true(object().attr(name)); });
  }

  Owner resource_;
};

nb::object allocate_from(MemoryResource& resource, Owner face, nb::handle size, nb::handle stream) {
  const std::size_t bytes = size_argument(size, "size");
  const Stream ordered_on = stream_argument(stream);
  Buffer buffer = unlocked([&] { return resource.allocate(bytes, ordered_on); });
  buffer.resource_face() = std::move(face);
  return wrap(std::move(buffer));
}

std::shared_ptr<MemoryResource> open_resource(nb::handle face) {
  auto resource = nb::cast<NativeResource&>(face.attr("_native")).resource;
  if (!resource) fail<ClosedError>(class_of(face), " has been closed");
  return resource;
}

nb::handle device_resource(ThreadDevice& self) {
  if (!self.memory_resource) {
    static constinit Imported face_of("cuspid.core._resources", "default_resource");
    auto resource = unlocked([&] { return self.device.memory_resource(); });
    const bool is_pool = dynamic_cast<DeviceMemoryResource*>(resource.get()) != nullptr;
    self.memory_resource = own((*face_of)(NativeResource{resource}, is_pool));
    self.default_resource = std::move(resource);
  }
  return owned_object(self.memory_resource);
}

void set_device_resource(ThreadDevice& self, nb::handle resource) {
  if (!nb::isinstance(resource, *resource_base))
    fail<TypeMismatch>("Expected type MemoryResource, but got ", class_of(resource));
  self.default_resource = nullptr;
  self.memory_resource = own(resource);
}

nb::object device_allocate(ThreadDevice& self, nb::handle size, nb::handle stream) {
  const nb::handle resource = device_resource(self);
  // The default resource lives as long as the process.
  if (self.default_resource) return allocate_from(*self.default_resource, self.memory_resource, size, stream);
  static_cast<void>(stream_argument(stream));
  return resource.attr("allocate")(size, "stream"_a = stream);
}

}  // namespace

std::shared_ptr<MemoryResource> adapt_resource(nb::handle resource) {
  return std::make_shared<PythonResource>(resource);
}

nb::handle resource_object(const Buffer& buffer) {
  if (buffer.is_closed()) return Py_None;
  const auto* written_in_python = dynamic_cast<PythonResource*>(buffer.memory_resource().get());
  return written_in_python != nullptr ? written_in_python->object() : owned_object(buffer.resource_face());
}

void bind_resources(nb::module_& m) {
  bind_class<NativeResource>(m, "cuspid._core", "NativeResource")
      .def_static(
          "device_pool",
          [](nb::handle device_id) {
            const Device device = device_argument(device_id);
            return NativeResource{unlocked([&] { return std::make_shared<DeviceMemoryResource>(device); })};
          },
          "device_id"_a.none())
      .def_static("legacy_pinned",
                  [] { return NativeResource{std::make_shared<LegacyPinnedMemoryResource>()}; })
      .def_prop_ro("device_id", [](const NativeResource& self) { return self.resource->device_id(); })
      .def_prop_ro("is_device_accessible",
                   [](const NativeResource& self) { return self.resource->is_device_accessible(); })
      .def_prop_ro("is_host_accessible",
                   [](const NativeResource& self) { return self.resource->is_host_accessible(); })
      .def_prop_ro("pool_handle", [](const NativeResource& self) {
        return make_handle<"CUmemoryPool">(
            address(dynamic_cast<DeviceMemoryResource&>(*self.resource).native()));
      });

  // Methods of the package's classes, which get them by assignment and so call them without a Python frame.
  m.attr("resource_allocate") = nb::cpp_function(
      [](nb::handle self, nb::handle size, nb::handle stream) {
        return allocate_from(*open_resource(self), own(self), size, stream);
      },
      nb::is_method(), nb::name("allocate"), "size"_a, nb::kw_only(), required_stream(),
      "Allocate `size` bytes for the work queued on `stream` from now on.");
  m.attr("resource_deallocate") = nb::cpp_function(
      [](nb::handle self, nb::handle ptr, nb::handle size, nb::handle stream) {
        const auto resource = open_resource(self);
        void* data = pointer_argument(ptr, "ptr");
        const std::size_t bytes = size_argument(size, "size");
        const Stream ordered_on = stream_argument(stream);
        unlocked([&] { resource->deallocate(data, bytes, ordered_on); });
      },
      nb::is_method(), nb::name("deallocate"), "ptr"_a, "size"_a, nb::kw_only(), required_stream(),
      "Take memory back after the work queued on `stream`.");

  extend_class<ThreadDevice>()
      .def_prop_rw("memory_resource", &device_resource, &set_device_resource,
                   nb::for_setter(nb::arg().none()),
                   "What allocate() uses in this thread; at first the device's pool.")
      .def("allocate", &device_allocate, "size"_a, nb::kw_only(), required_stream(),
           "Allocate `size` bytes from `memory_resource`, in the order of `stream`.");
}

}  // namespace cuspid::python

// What cuspid.core._resources._virtual calls. Each function of a resource takes its Python object first.

#include <cstring>

#include "common/fields.hpp"
#include "cuspid/native/system_calls.hpp"
#include "cuspid/virtual_memory_resource.hpp"
#include "device/device.hpp"
#include "device/stream.hpp"
#include "memory/resource.hpp"

namespace cuspid::python {
namespace {

using VirtualOptions = VirtualMemoryResourceOptions;

VirtualOptions::HandleType handle_type_argument(nb::handle value) {
  using enum VirtualOptions::HandleType;
  static StringEnum types("cuspid.core.typing", "VirtualMemoryHandleType", {posix_fd, none, fabric});
  if (value.is_none()) return none;
  if (value.equal(nb::str("win32")) || value.equal(nb::str("win32_kmt"))) {
    PyErr_SetString(PyExc_NotImplementedError, "win32 handles are not supported");
    throw nb::python_error();
  }
  return types.read<VirtualOptions::HandleType>(value, "handle_type");
}

VirtualOptions virtual_options_argument(nb::handle config) {
  using Access = VirtualOptions::Access;
  using Kind = Location::Kind;
  static StringEnum granularities("cuspid.core.typing", "VirtualMemoryGranularityType", {true, false});
  static StringEnum accesses("cuspid.core.typing", "VirtualMemoryAccessType",
                             {Access::read_write, Access::read});
  static StringEnum locations("cuspid.core.typing", "VirtualMemoryLocationType",
                              {Kind::device, Kind::host, Kind::host_numa, Kind::host_numa_current});
  const auto access = [&](const char* name) {
    return config.attr(name).is_none() ? Access::none : accesses.read<Access>(config.attr(name), name);
  };
  const auto number = [&](const char* name) {
    return config.attr(name).is_none() ? 0 : size_argument(config.attr(name), name);
  };
  std::vector<Device> peers;
  for (const nb::handle peer : config.attr("peers")) peers.push_back(device_argument(peer));
  return {locations.read<Kind>(config.attr("location_type"), "location_type"),
          handle_type_argument(config.attr("handle_type")),
          granularities.read<bool>(config.attr("granularity"), "granularity"),
          is_true(config.attr("gpu_direct_rdma")),
          number("addr_hint"),
          number("addr_align"),
          std::move(peers),
          access("self_access"),
          access("peer_access"),
          optional_integer(config.attr("numa_id"), "numa_id")};
}

/// Runs `make` on the library's resource without the GIL, and wraps the buffer that it gives.
template <class Make>
nb::object virtual_buffer(nb::handle resource, nb::handle config, const Make& make) {
  static constinit Imported type("cuspid.core", "VirtualMemoryBuffer");
  const auto native = native_resource_as<VirtualMemoryResource>(resource);
  const VirtualOptions options = virtual_options_argument(config);
  Buffer buffer = unlocked([&] { return make(*native, options); });
  set_resource_object(buffer, resource);
  return wrap(std::move(buffer), *type);
}

nb::object allocate_virtual(nb::handle resource, nb::handle size, nb::handle stream, nb::handle config) {
  return virtual_buffer(
      resource, config,
      [bytes = size_argument(size, "size"), ordered_on = optional_stream_argument(stream)](
          auto& native, auto& options) { return native.allocate(bytes, ordered_on, options); });
}

nb::object grow_virtual(nb::handle resource, nb::handle buf, nb::handle new_size, nb::handle config) {
  return virtual_buffer(
      resource, config,
      [old = handle_argument<Buffer>(buf, "buf"), bytes = size_argument(new_size, "new_size")](
          auto& native, auto& options) { return native.grow(old, bytes, options); });
}

/// Calls `take` with each piece's handle and size. It owns a file descriptor from then on.
void export_virtual(nb::handle resource, Buffer buffer, nb::handle take) {
  const auto native = native_resource_as<VirtualMemoryResource>(resource);
  for (auto& [handle, size] : unlocked([&] { return native->export_buffer(buffer).pieces; })) {
    const auto* name = std::get_if<IpcPayload>(&handle);
    take(name != nullptr ? nb::object(nb::bytes(name->data(), name->size()))
                         : nb::int_(std::get<IpcAllocationHandle>(handle).release()),
         size);
  }
}

VirtualBufferDescriptor::Piece piece_argument(nb::handle handle, nb::handle size) {
  const std::size_t bytes = size_argument(size, "each of sizes");
  if (!PyBytes_Check(handle.ptr())) {
    // A copy, as another thread may close the original.
    return {IpcAllocationHandle(os::duplicate_descriptor(narrow_argument(handle, "the file descriptor"))),
            bytes};
  }
  IpcPayload name;
  if (nb::len(handle) != name.size())
    fail<std::invalid_argument>("a fabric handle has ", name.size(), " bytes, got ", nb::len(handle));
  std::memcpy(name.data(), PyBytes_AS_STRING(handle.ptr()), name.size());
  return {name, bytes};
}

nb::object import_virtual(nb::handle resource, nb::iterable pieces, nb::handle size, nb::handle stream,
                          nb::handle config) {
  const Stream ordered_on = stream_argument(stream);
  VirtualBufferDescriptor descriptor{{}, size_argument(size, "size")};
  for (const nb::handle piece : pieces) descriptor.pieces.push_back(piece_argument(piece[0], piece[1]));
  return virtual_buffer(resource, config, [&](auto& native, auto& options) {
    return native.import_buffer(descriptor, ordered_on, options);
  });
}

const LazyArea virtual_memory_area("virtual_memory", [](nb::module_& m) {
  m.def("virtual_resource", [](nb::handle device, nb::handle config) {
    return NativeResource{
        std::make_shared<VirtualMemoryResource>(device_argument(device), virtual_options_argument(config))};
  });
  m.def("allocate_virtual", &allocate_virtual, "resource"_a, "size"_a.none(), "stream"_a.none(), "config"_a);
  m.def("grow_virtual", &grow_virtual, "resource"_a, "buf"_a.none(), "new_size"_a.none(), "config"_a);
  m.def("export_virtual", &export_virtual);
  m.def("import_virtual", &import_virtual, "resource"_a, "pieces"_a, "size"_a, "stream"_a.none(), "config"_a);
  m.def("shares_virtual", [](nb::handle resource) {
    return native_resource_as<VirtualMemoryResource>(resource)->is_ipc_enabled();
  });
  m.def(
      "prepare_to_close",
      [](Buffer buffer, nb::handle stream) {
        const auto given =
            stream.is_none() || buffer.is_closed() ? std::nullopt : std::optional(stream_argument(stream));
        unlocked([&] { VirtualMemoryResource::prepare_to_close(buffer, given); });
      },
      "buffer"_a, "stream"_a.none());
});

}  // namespace
}  // namespace cuspid::python

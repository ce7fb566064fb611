#include "cuspid/checkpoint.hpp"

#include <cstring>

#include "common/binding.hpp"

namespace cuspid::python {
namespace {

using checkpoint::Process;
using checkpoint::Uuid;

std::int64_t plain_int_argument(nb::handle value, const char* name) {
  if (PyBool_Check(value.ptr()) || PyIndex_Check(value.ptr()) == 0)
    fail<TypeMismatch>(name, " must be an int, got ", class_of(value));
  return integer_argument(value, name);
}

Uuid uuid_argument(nb::handle value) {
  if (nb::isinstance<nb::str>(value)) return Uuid::parse(text_argument(value, "a GPU UUID"));
  static constinit Imported driver_uuid("cuspid.bindings.driver", "CUuuid_st");
  if (!nb::isinstance(value, *driver_uuid))
    fail<std::invalid_argument>("a GPU UUID must be a CUuuid or a str of 32 hex digits, got ",
                                repr_of(value));
  Uuid uuid;
  std::memcpy(uuid.bytes.data(), pointer_argument(value.attr("getPtr")(), "a GPU UUID"), uuid.bytes.size());
  return uuid;
}

void restore(const Process& self, nb::handle gpu_mapping) {
  static constinit Imported mapping_type("collections.abc", "Mapping");
  std::vector<checkpoint::GpuMove> moves;
  if (!gpu_mapping.is_none()) {
    if (!nb::isinstance(gpu_mapping, *mapping_type))
      fail<TypeMismatch>("gpu_mapping must be a mapping of old to new GPU UUIDs, got ",
                         class_of(gpu_mapping));
    for (const nb::handle pair : gpu_mapping.attr("items")())
      moves.push_back({uuid_argument(pair[0]), uuid_argument(pair[1])});
  }
  unlocked([&] { self.restore(moves); });
}

const LazyArea checkpoint_area("checkpoint", [](nb::module_& m) {
  const nb::call_guard<Unlocked> blocks;
  bind_class<Process>(m, "cuspid.core.checkpoint", "Process",
                      "The CUDA state of a process: lock, checkpoint, restore and unlock it, in that order.")
      .def(
          "__init__",
          [](Process* self, nb::handle pid) { new (self) Process(plain_int_argument(pid, "pid")); },
          "pid"_a.none())
      .def_prop_ro("pid", &Process::pid)
      .def_prop_ro("state",
                   [](const Process& self) {
                     constexpr std::array names{"running", "locked", "checkpointed", "failed"};
                     return names.at(static_cast<std::size_t>(unlocked([&] { return self.state(); })));
                   })
      .def_prop_ro(
          "restore_thread_id",
          [](const Process& self) { return unlocked([&] { return self.restore_thread_id(); }); },
          "The thread that must be running for a restore.")
      .def(
          "lock",
          [](const Process& self, nb::handle timeout_ms) {
            const std::chrono::milliseconds timeout(plain_int_argument(timeout_ms, "timeout_ms"));
            unlocked([&] { self.lock(timeout); });
          },
          "timeout_ms"_a.none() = 0,
          "Wait for its queued work and block its further CUDA calls. 0 sets no timeout.")
      .def("checkpoint", &Process::checkpoint, blocks,
           "Move its device memory to the host and give up its GPUs.")
      .def("restore", &restore, "gpu_mapping"_a = nb::none(),
           "Bring its memory back, onto other GPUs if old UUIDs are mapped to new ones. It stays locked.")
      .def("unlock", &Process::unlock, blocks, "Let its CUDA calls go on.");
});

}  // namespace
}  // namespace cuspid::python

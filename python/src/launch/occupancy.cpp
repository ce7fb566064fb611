#include "cuspid/occupancy.hpp"

#include "bindings/handle.hpp"
#include "device/stream.hpp"
#include "launch/area.hpp"

namespace cuspid::python {
namespace {

/// Answers for whichever device is current at each call.
struct KernelOccupancy {
  Kernel kernel;
};

/// For cuda.core, `_ptr` is the function itself, and not a cell that holds its address as in the bindings.
Occupancy::SharedSizeOfBlock function_of(const HandleObject& handle) {
  void* function = handle.address == &handle.own ? reinterpret_cast<void*>(handle.own) : handle.address;
  return reinterpret_cast<Occupancy::SharedSizeOfBlock>(function);
}

nb::object max_potential_block_size(const KernelOccupancy& self, nb::handle needed, int block_size_limit) {
  static constinit Imported result_type("cuspid.core._tuples", "MaxPotentialBlockSizeOccupancyResult");
  BlockSizeAdvice advice{};
  if (is_handle<"CUoccupancyB2DSize">(needed.ptr())) {
    const Occupancy::SharedSizeOfBlock function = function_of(*as_handle(needed.ptr()));
    advice = unlocked(
        [&] { return Occupancy(self.kernel).max_potential_block_size_by(function, block_size_limit); });
  } else {
    const std::size_t size = size_argument(needed, "dynamic_shared_memory_needed");
    advice =
        unlocked([&] { return Occupancy(self.kernel).max_potential_block_size(size, block_size_limit); });
  }
  return (*result_type)(advice.min_grid_size, advice.max_block_size);
}

template <auto Query>
int ask_about_clusters(const KernelOccupancy& self, LaunchConfig config, nb::handle stream) {
  const Stream on = stream_argument(stream);
  return unlocked([&] { return (Occupancy(self.kernel).*Query)(config, on); });
}

}  // namespace

void bind_occupancy(nb::module_& m) {
  auto type = bind_class<KernelOccupancy>(m, "cuspid.core", "KernelOccupancy",
                                          "How a kernel fills the current device.");
  forbid_construction(type, "Kernel.occupancy");
  type.def(
          "max_active_blocks_per_multiprocessor",
          [](const KernelOccupancy& self, int block_size, std::size_t shared_size) {
            return unlocked([&] {
              return Occupancy(self.kernel).max_active_blocks_per_multiprocessor(block_size, shared_size);
            });
          },
          "block_size"_a, "dynamic_shared_memory_size"_a,
          "How many blocks of this size one multiprocessor runs at once.")
      .def(
          "available_dynamic_shared_memory_per_block",
          [](const KernelOccupancy& self, int blocks, int block_size) {
            return unlocked([&] {
              return Occupancy(self.kernel).available_dynamic_shared_memory_per_block(blocks, block_size);
            });
          },
          "num_blocks_per_multiprocessor"_a, "block_size"_a,
          "The bytes each block may use while that many share a multiprocessor.")
      .def(
          "max_potential_block_size", &max_potential_block_size, "dynamic_shared_memory_needed"_a.none(),
          "block_size_limit"_a,
          "The block size that fills the device best, and the fewest blocks that do. A limit of 0 sets none.")
      .def("max_potential_cluster_size", &ask_about_clusters<&Occupancy::max_potential_cluster_size>,
           "config"_a, nb::kw_only(), required_stream(),
           "The most blocks that a cluster of this launch can have.")
      .def("max_active_clusters", &ask_about_clusters<&Occupancy::max_active_clusters>, "config"_a,
           nb::kw_only(), required_stream(), "How many clusters of this launch the device runs at once.");
  extend_class<Kernel>().def_prop_ro("occupancy", [](const Kernel& self) { return KernelOccupancy{self}; });
}

}  // namespace cuspid::python

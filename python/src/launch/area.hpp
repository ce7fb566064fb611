#pragma once

#include "common/binding.hpp"
#include "cuspid/kernel.hpp"

namespace cuspid::python {

/// Takes an int or a tuple of up to three, for a field of LaunchConfig.
Dim3 extents_argument(nb::handle value, const char* field, std::int64_t least = 1);

/// Checks the arguments of Python's LaunchConfig and converts them.
LaunchConfig make_launch_config(nb::handle grid, nb::handle cluster, nb::handle block, nb::handle shmem_size,
                                nb::handle is_cooperative, nb::handle programmatic_stream_serialization,
                                std::int64_t least_grid = 1);

inline PyObject* const grid_keyword = PyUnicode_InternFromString("grid");
inline PyObject* const block_keyword = PyUnicode_InternFromString("block");

inline LaunchConfig plain_config(nb::handle grid, nb::handle block, std::int64_t least_grid = 1) {
  LaunchConfig config;  // Braces would also clear the unused attributes.
  config.grid = extents_argument(grid, "grid", least_grid);
  config.block = extents_argument(block, "block");
  return config;
}

inline const LaunchConfig& config_argument(nb::handle config) {
  const LaunchConfig* given = instance<LaunchConfig>(config);
  if (given == nullptr) fail<TypeMismatch>("config must be a LaunchConfig, got ", class_of(config));
  return *given;
}

/// Python has no way to close a Kernel, so it needs no copy to be used without the GIL.
inline const Kernel& kernel_argument(nb::handle kernel) {
  const Kernel* given = instance<Kernel>(kernel);
  if (given == nullptr) fail<TypeMismatch>("kernel must be a Kernel, got ", class_of(kernel));
  return *given;
}

struct Call;
/// Calls `kernel` with the arguments of `call`. Empty, with nothing done, unless its keywords are `grid`,
/// `block`, and perhaps `stream` and `shmem_size`.
nb::object call_with_usual_keywords(nb::handle kernel, const Call& call);

void bind_arguments(nb::module_& m);
void bind_launch(nb::module_& m);
void bind_launch_config(nb::module_& m);
void bind_occupancy(nb::module_& m);

}  // namespace cuspid::python

#pragma once

// What is known of torch, CuPy and JAX beyond the exchange protocols. None of them is ever imported here.

#include <vector>

#include "common/binding.hpp"
#include "cuspid/array_facts.hpp"

namespace cuspid::python {

/// A library with a current stream in each thread. All but current_stream() need the GIL.
class StreamLibrary : public ArrayLibrary {
 public:
  [[nodiscard]] CUstream_st* current_stream(int device) const final;

  [[nodiscard]] virtual bool is_array(nb::handle object) const = 0;
  [[nodiscard]] virtual CUstream_st* read_current_stream(int device) const = 0;
  /// What keeps that stream from being destroyed; null if nothing can.
  [[nodiscard]] virtual Owner keep_current_stream(int device) const = 0;
};

/// Null until the program has imported it.
const StreamLibrary* imported_torch();
const StreamLibrary* imported_cupy();

/// Those that are imported and may have used a device, each with its current stream.
std::vector<std::pair<const StreamLibrary*, CUstream_st*>> libraries_at_work(int device);
/// For HostRuntime::current_streams.
std::vector<CUstream_st*> current_streams_of_libraries(int device);

/// Of a stream of torch or CuPy; nothing for another object.
std::optional<CUstream_st*> handle_of_library_stream(nb::handle stream);

/// Whether an earlier array of the same call, if there is one, has asked the library for its current stream.
inline bool shares_current_stream(const ArrayFacts& array, const ArrayFacts* previous) noexcept {
  return previous != nullptr && previous->is_producer_current && previous->library == array.library &&
         previous->device_id == array.device_id;
}

struct CuPyArray {
  ArrayFacts facts;  ///< Without the type.
  nb::object dtype;
};

/// Describes an array of exactly CuPy's class; nothing for another object. CuPy has no C exchange table,
/// and its `__cuda_array_interface__` takes a third as long as a launch, so this reads its attributes.
std::optional<CuPyArray> describe_cupy_array(nb::handle array, const ArrayFacts* previous);

/// JAX's arrays never change, though its DLPack capsules do not say so.
bool is_jax_array(nb::handle array);

}  // namespace cuspid::python

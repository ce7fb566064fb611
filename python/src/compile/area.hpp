#pragma once

#include "common/binding.hpp"
#include "cuspid/linker.hpp"
#include "cuspid/program.hpp"
#include "cuspid/program_cache.hpp"

namespace cuspid::python {

/// Take the dataclass, a dict of its fields or None.
ProgramOptions program_options_argument(nb::handle options);
LinkerOptions linker_options_argument(nb::handle options);

/// The UTF-8 that a str keeps of itself. Nothing for any other object, or for a str with lone surrogates.
std::optional<std::string_view> utf8_view(nb::handle text) noexcept;
/// A str in lower case.
std::string lower_case_argument(nb::handle text, const char* name);
std::vector<std::string> name_expressions_argument(nb::handle expressions);

/// A view of a ProgramCacheResource, which the caller keeps alive. It takes the GIL when it needs it.
std::unique_ptr<ProgramCache> cache_argument(nb::handle cache);

/// An int for nvJitLink, and a CUlinkState for the driver.
nb::object linker_handle(void* link, bool is_driver);

inline nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }
nb::list to_bytes_list(const std::vector<std::string>& texts);
/// A copy of an object with the buffer protocol.
std::string bytes_argument(nb::handle object);

void bind_kernel(nb::module_& m);
void bind_object_code(nb::module_& m);
void bind_program(nb::module_& m);

}  // namespace cuspid::python

#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

// NVIDIA's compilers all take their flags and give their output in one way.

namespace cuspid::detail {

/// The pointers are valid while `strings` is.
inline std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers(strings.size());
  std::ranges::transform(strings, pointers.begin(), &std::string::c_str);
  return pointers;
}

/// Asks for a size and then for the bytes. Empty if the compiler has no such output.
template <class Program, class GetSize, class Get>
std::optional<std::string> read_output(Program program, GetSize& get_size, Get& get) {
  std::size_t size = 0;
  if (get_size(program, &size) != 0) return std::nullopt;
  std::string output(size,
                     '\0');  // Some releases leave the final NUL out of the size; a string has room for it.
  if (size > 0 && get(program, output.data()) != 0) return std::nullopt;
  return output;
}

}  // namespace cuspid::detail

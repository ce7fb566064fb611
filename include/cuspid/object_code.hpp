#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cuspid/export.hpp"
#include "cuspid/kernel.hpp"

struct CUlib_st;
struct CUmod_st;

namespace cuspid {

class Buffer;
namespace detail {
class LayoutSource;
struct ObjectCodeState;
}  // namespace detail

enum class CodeType : std::uint8_t { cubin, ptx, ltoir, fatbin, object, library };

CUSPID_API const char* to_string(CodeType type) noexcept;
/// The type with this lower-case name, if there is one.
CUSPID_API std::optional<CodeType> parse_code_type(std::string_view name) noexcept;

/// What travels with an image.
struct CodeInfo {
  std::string name = {};
  /// From a name expression, such as "scale<float>", to its symbol.
  std::map<std::string, std::string, std::less<>> symbol_mapping = {};
  /// The kernels' `.entry` declarations in PTX's syntax, which tell floats from integers. Any other text is
  /// skipped, so whole PTX serves too.
  std::string declarations = {};
  /// The kernels' C++ types, as the compiler told them. Those of several compiles can be joined.
  std::string signatures = {};
  /// What can tell the members of structs, by compiling again. ObjectCode::complete_signatures() needs none.
  using Source = std::shared_ptr<const detail::LayoutSource>;
  std::vector<Source> sources = {};
  std::string log = {};  ///< What the compiler had to say, also if the code comes from a cache.
};

/// Compiled code. Nothing is loaded until a kernel is asked for, and copies share the loaded code.
class CUSPID_API ObjectCode {
 public:
  static ObjectCode from_image(CodeType type, std::string image, CodeInfo info = {});
  /// Reads the file now. If it cannot, the first use tries again and throws.
  static ObjectCode from_file(CodeType type, std::filesystem::path path, CodeInfo info = {});

  /// By name expression, by symbol, or by its name in the source if no other kernel has that. The kernel
  /// keeps the code loaded.
  [[nodiscard]] Kernel get_kernel(std::string_view name) const;
  /// What get_kernel gave for this name before, if that can be had without waiting.
  [[nodiscard]] std::optional<Kernel> known_kernel(std::string_view name) const;
  /// All its kernels, in the order of their names.
  [[nodiscard]] std::vector<Kernel> get_kernels() const;
  /// A __device__, __constant__ or __managed__ variable, by its symbol or name expression. Each device has
  /// its own copy. The buffer keeps the code loaded.
  [[nodiscard]] Buffer get_global(std::string_view name, const Device& device = Device()) const;

  [[nodiscard]] CodeType type() const noexcept;
  [[nodiscard]] const CodeInfo& info() const noexcept;
  /// CodeInfo::signatures with the members of the kernels' structs, to store with the image. It may compile.
  [[nodiscard]] std::string complete_signatures() const;
  /// The bytes of the code.
  [[nodiscard]] const std::string& image() const;
  /// Set if it was made by from_file().
  [[nodiscard]] const std::optional<std::filesystem::path>& path() const noexcept;

  /// The driver's library, which this loads if need be.
  [[nodiscard]] CUlib_st* native() const;
  /// As native(), for a caller that may unload the library itself: it is then never unloaded here.
  [[nodiscard]] CUlib_st* disown_native() const;
  /// The driver's library if it is loaded already, else null.
  [[nodiscard]] CUlib_st* native_if_loaded() const noexcept;
  /// The library's module in the current device's context.
  [[nodiscard]] CUmod_st* native_module() const;

  /// Copies are equal; separately made objects are not, as each loads its own library.
  bool operator==(const ObjectCode&) const = default;
  [[nodiscard]] std::size_t hash() const noexcept { return reinterpret_cast<std::uintptr_t>(state_.get()); }

 private:
  friend class Kernel;
  friend struct detail::ObjectCodeState;
  explicit ObjectCode(std::shared_ptr<detail::ObjectCodeState> state) noexcept : state_(std::move(state)) {}
  std::shared_ptr<detail::ObjectCodeState> state_;
};

}  // namespace cuspid

#include "cuspid/object_code.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "base/capture.hpp"
#include "base/context_state.hpp"
#include "compile/declarations.hpp"
#include "compile/kernel_state.hpp"
#include "cuspid/native/text.hpp"
#include "os/files.hpp"

namespace cuspid {
namespace detail {

struct ObjectCodeState {
  CodeType type;
  CodeInfo info;
  std::optional<std::filesystem::path> path;
  std::optional<std::string> image;

  std::mutex mutex{};
  std::atomic<CUlibrary> library = nullptr;
  std::map<std::string, std::vector<Parameter>, std::less<>> declared{};
  std::map<CUkernel, KernelState> kernels{};  // Kept so that asking again reuses the launch plan.

  ~ObjectCodeState() {
    if (library != nullptr) CUSPID_CU_RELEASE(cuLibraryUnload, library.load());
  }
};

}  // namespace detail
namespace {

constexpr std::array<const char*, 6> code_type_names{"cubin", "ptx", "ltoir", "fatbin", "object", "library"};

std::string kernel_symbol(CUkernel kernel) {
  if (kernel == nullptr) throw std::invalid_argument("a kernel handle must not be null");
  const detail::ContextScope scope(Device().context());
  const char* symbol = nullptr;
  CUSPID_CU(cuKernelGetName, &symbol, kernel);
  return symbol;
}

Kernel kernel_of(const std::shared_ptr<detail::ObjectCodeState>& code, CUkernel handle,
                 const std::string& symbol) {
  const std::scoped_lock lock(code->mutex);
  detail::KernelState& state =
      code->kernels.try_emplace(handle, handle, symbol, code->declared[symbol]).first->second;
  return {std::shared_ptr<detail::KernelState>(code, &state), handle};
}

}  // namespace

const char* to_string(CodeType type) noexcept { return code_type_names[static_cast<std::size_t>(type)]; }

std::optional<CodeType> parse_code_type(std::string_view name) noexcept {
  const auto found = std::ranges::find(code_type_names, name);
  if (found == code_type_names.end()) return std::nullopt;
  return static_cast<CodeType>(found - code_type_names.begin());
}

ObjectCode ObjectCode::from_image(CodeType type, std::string image, CodeInfo info) {
  return ObjectCode(
      std::make_shared<detail::ObjectCodeState>(type, std::move(info), std::nullopt, std::move(image)));
}

ObjectCode ObjectCode::from_file(CodeType type, std::filesystem::path path, CodeInfo info) {
  return ObjectCode(
      std::make_shared<detail::ObjectCodeState>(type, std::move(info), std::move(path), std::nullopt));
}

CodeType ObjectCode::type() const noexcept { return state_->type; }
const CodeInfo& ObjectCode::info() const noexcept { return state_->info; }
const std::optional<std::filesystem::path>& ObjectCode::path() const noexcept { return state_->path; }
CUlibrary ObjectCode::native_if_loaded() const noexcept { return state_->library; }

const std::string& ObjectCode::image() const {
  if (!state_->path) return *state_->image;
  const std::scoped_lock lock(state_->mutex);
  if (!state_->image) state_->image = os::read_file(*state_->path);
  return *state_->image;
}

CUlibrary ObjectCode::native() const {
  if (CUlibrary loaded = native_if_loaded()) return loaded;
  const std::string& bytes = image();
  const std::scoped_lock lock(state_->mutex);
  if (state_->library != nullptr) return state_->library;
  for (auto& declaration :
       detail::parse_declarations(type() == CodeType::ptx ? bytes : info().declarations)) {
    state_->declared.emplace(declaration.symbol, std::move(declaration.parameters));
  }
  const detail::RelaxedCaptureScope relaxed;
  CUlibrary library = nullptr;
  CUSPID_CU(cuLibraryLoadData, &library, bytes.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  return state_->library = library;
}

CUmodule ObjectCode::native_module() const {
  CUlibrary library = native();
  const detail::ContextScope scope(Device().context());
  CUmodule module = nullptr;
  CUSPID_CU(cuLibraryGetModule, &module, library);
  return module;
}

Kernel ObjectCode::get_kernel(std::string_view name) const {
  if (type() != CodeType::cubin && type() != CodeType::ptx && type() != CodeType::fatbin) {
    fail<std::runtime_error>("get_kernel needs cubin, ptx or fatbin code; link this ", to_string(type()),
                             " first");
  }
  if (name.find('\0') != std::string_view::npos)
    throw std::invalid_argument("a kernel name must not hold a NUL character");
  const auto mapped = info().symbol_mapping.find(name);
  const std::string symbol = mapped != info().symbol_mapping.end() ? mapped->second : std::string(name);
  CUkernel handle = nullptr;
  const CUresult status = CUSPID_CU_STATUS(cuLibraryGetKernel, &handle, native(), symbol.c_str());
  if (status == CUDA_ERROR_NOT_FOUND) {
    detail::throw_status(status, concat("the code has no kernel named '", name,
                                        "'; declare it extern \"C\", or list it in name_expressions"));
  }
  detail::check(status, "cuLibraryGetKernel");
  return kernel_of(state_, handle, symbol);
}

Kernel Kernel::from_native(CUkernel kernel) {
  return {std::make_shared<detail::KernelState>(kernel, kernel_symbol(kernel)), kernel};
}

Kernel Kernel::from_native(CUkernel kernel, const ObjectCode& code) {
  const std::string symbol = kernel_symbol(kernel);
  CUkernel namesake = nullptr;
  if (CUSPID_CU_STATUS(cuLibraryGetKernel, &namesake, code.native(), symbol.c_str()) == CUDA_SUCCESS &&
      namesake == kernel) {
    return kernel_of(code.state_, kernel, symbol);
  }
  native::warn(native::Warning::user,
               concat("the library of the given ObjectCode does not match that of kernel '", symbol, "'"));
  return {std::make_shared<detail::KernelState>(kernel, symbol, std::vector<Parameter>(), code.state_),
          kernel};
}

}  // namespace cuspid

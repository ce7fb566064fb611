#include "cuspid/object_code.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "base/capture.hpp"
#include "base/context_state.hpp"
#include "compile/flags.hpp"
#include "compile/object_code_state.hpp"
#include "compile/plain_name.hpp"
#include "cuspid/buffer.hpp"
#include "cuspid/native/text.hpp"
#include "image/image.hpp"
#include "os/files.hpp"

namespace cuspid {
namespace {

constexpr std::array<const char*, 6> code_type_names{"cubin", "ptx", "ltoir", "fatbin", "object", "library"};

/// Makes a driver call about a library, with a context only if it asks for one: making one takes a device.
template <class Call>
void ask_of_library(const char* name, const Call& call) {
  CUresult status = call();
  if (status == CUDA_ERROR_INVALID_CONTEXT) {
    const detail::ContextScope scope(detail::any_context());
    status = call();
  }
  detail::check(status, name);
}

std::string kernel_symbol(CUkernel kernel) {
  if (kernel == nullptr) throw std::invalid_argument("a kernel handle must not be null");
  const char* symbol = nullptr;
  ask_of_library("cuKernelGetName", [&] { return CUSPID_CU_STATUS(cuKernelGetName, &symbol, kernel); });
  return symbol;
}

Kernel share_kernel(const std::shared_ptr<detail::ObjectCodeState>& code, detail::KernelState& kernel) {
  return {std::shared_ptr<detail::KernelState>(code, &kernel), kernel.handle};
}

Kernel kernel_of(const std::shared_ptr<detail::ObjectCodeState>& code, CUkernel handle,
                 const std::string& symbol) {
  const std::scoped_lock lock(code->mutex);
  return share_kernel(code, code->kernels.try_emplace(handle, handle, symbol, code).first->second);
}

const std::string& loadable_image(const ObjectCode& code) {
  try {
    const std::string& image = code.image();
    if (const auto defect = detail::image_defect(image, code.type())) {
      const std::string origin = code.path() ? " in " + code.path()->string() : "";
      detail::throw_status(CUDA_ERROR_INVALID_IMAGE,
                           concat("the ", to_string(code.type()), origin, " cannot be loaded: ", *defect));
    }
    return image;
  } catch (const std::filesystem::filesystem_error& error) {
    detail::throw_status(CUDA_ERROR_FILE_NOT_FOUND,
                         concat("cannot read ", error.path1().string(), ": ", error.code().message()));
  }
}

void require_linked(CodeType type) {
  if (type == CodeType::cubin || type == CodeType::ptx || type == CodeType::fatbin) return;
  fail<std::runtime_error>("Unsupported code type \"", to_string(type),
                           "\": only cubin, ptx and fatbin can be loaded; link it first");
}

std::string symbol_for(const CodeInfo& info, std::string_view name) {
  detail::require_no_nul(std::string(name), "the name");
  if (const auto mapped = info.symbol_mapping.find(name); mapped != info.symbol_mapping.end())
    return mapped->second;
  const std::string wanted = detail::plain_name(name);
  std::set<std::string_view> symbols;
  for (const auto& [expression, symbol] : info.symbol_mapping) {
    if (detail::plain_name(expression) == wanted) symbols.insert(symbol);
  }
  return std::string(symbols.size() == 1 ? *symbols.begin() : name);
}

/// The code must be loaded.
const std::vector<detail::KernelState*>& kernels_by_name(
    const std::shared_ptr<detail::ObjectCodeState>& code) {
  if (const std::scoped_lock lock(code->mutex); code->by_name) return *code->by_name;
  const detail::RelaxedCaptureScope relaxed;
  unsigned count = 0;
  ask_of_library("cuLibraryGetKernelCount",
                 [&] { return CUSPID_CU_STATUS(cuLibraryGetKernelCount, &count, code->library.load()); });
  std::vector<CUkernel> handles(count);
  if (count > 0)
    ask_of_library("cuLibraryEnumerateKernels", [&] {
      return CUSPID_CU_STATUS(cuLibraryEnumerateKernels, handles.data(), count, code->library.load());
    });
  std::vector<detail::KernelState*> kernels;
  kernels.reserve(count);
  for (CUkernel handle : handles) kernels.push_back(&kernel_of(code, handle, kernel_symbol(handle)).state());
  std::ranges::sort(kernels, {}, [](const auto* kernel) { return std::tie(kernel->name, kernel->symbol); });
  const std::scoped_lock lock(code->mutex);
  return code->by_name ? *code->by_name : code->by_name.emplace(std::move(kernels));
}

Kernel kernel_by_source_name(const std::shared_ptr<detail::ObjectCodeState>& code, std::string_view name) {
  const auto& all = kernels_by_name(code);
  const auto exact = std::ranges::equal_range(
      all, name, {}, [](const auto* kernel) { return std::string_view(kernel->name); });
  std::vector namesakes(exact.begin(), exact.end());
  if (namesakes.empty()) {
    std::ranges::copy_if(all, std::back_inserter(namesakes),
                         [wanted = detail::plain_name(name)](auto* kernel) {
                           return detail::plain_name(kernel->name) == wanted;
                         });
  }
  if (namesakes.size() == 1) return share_kernel(code, *namesakes.front());

  std::string message;
  if (namesakes.empty()) {
    constexpr std::size_t most_listed = 20;
    message = concat("the code has no kernel named '", name,
                     "' (a template must be listed in name_expressions). It has ", all.size(),
                     all.size() > most_listed ? ", among them:"
                     : all.empty()            ? " kernels"
                                              : ":");
    for (std::size_t i = 0; i < std::min(all.size(), most_listed); ++i)
      message += concat("\n  ", all[i]->name);
  } else {
    message = concat("'", name, "' names ", namesakes.size(), " kernels; ask for one by its symbol:");
    for (auto* kernel : namesakes)
      message += concat("\n  ", kernel->symbol, " is ", share_kernel(code, *kernel).signature());
  }
  detail::throw_status(CUDA_ERROR_NOT_FOUND, message);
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
  std::optional<std::string> image;
  try {
    image = os::read_file(path);                        // The file may be rebuilt before the code is used.
  } catch (const std::filesystem::filesystem_error&) {  // NOLINT(bugprone-empty-catch): a use reports it.
  }
  return ObjectCode(
      std::make_shared<detail::ObjectCodeState>(type, std::move(info), std::move(path), std::move(image)));
}

CodeType ObjectCode::type() const noexcept { return state_->type; }
const CodeInfo& ObjectCode::info() const noexcept { return state_->info; }
const std::optional<std::filesystem::path>& ObjectCode::path() const noexcept { return state_->path; }
CUlibrary ObjectCode::native_if_loaded() const noexcept { return state_->library; }

std::string ObjectCode::complete_signatures() const { return detail::complete_signatures(info()); }

const std::string& ObjectCode::image() const {
  if (!state_->path) return *state_->image;
  const std::scoped_lock lock(state_->mutex);
  if (!state_->image) state_->image = os::read_file(*state_->path);
  return *state_->image;
}

CUlibrary ObjectCode::disown_native() const {
  state_->is_altered = state_->is_disowned = true;
  return native();
}

CUlibrary ObjectCode::native() const {
  if (CUlibrary loaded = native_if_loaded()) return loaded;
  const std::string& bytes = loadable_image(*this);
  const std::scoped_lock lock(state_->mutex);
  if (state_->library != nullptr) return state_->library;
  state_->signatures.emplace(info(), type() == CodeType::ptx ? bytes : info().declarations);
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

std::optional<Kernel> ObjectCode::known_kernel(std::string_view name) const {
  const std::unique_lock lock(state_->mutex, std::try_to_lock);
  if (!lock) return std::nullopt;
  const auto known = state_->asked.find(name);
  return known == state_->asked.end() ? std::nullopt : std::optional(share_kernel(state_, *known->second));
}

Kernel ObjectCode::get_kernel(std::string_view name) const {
  if (auto known = known_kernel(name)) return *std::move(known);
  require_linked(type());
  const std::string symbol = symbol_for(info(), name);
  CUkernel handle = nullptr;
  const CUresult status = CUSPID_CU_STATUS(cuLibraryGetKernel, &handle, native(), symbol.c_str());
  if (status != CUDA_ERROR_NOT_FOUND) detail::check(status, "cuLibraryGetKernel");
  Kernel kernel =
      status == CUDA_SUCCESS ? kernel_of(state_, handle, symbol) : kernel_by_source_name(state_, name);
  const std::scoped_lock lock(state_->mutex);
  state_->asked.emplace(name, &kernel.state());
  return kernel;
}

std::vector<Kernel> ObjectCode::get_kernels() const {
  require_linked(type());
  static_cast<void>(native());
  std::vector<Kernel> kernels;
  for (auto* kernel : kernels_by_name(state_)) kernels.push_back(share_kernel(state_, *kernel));
  return kernels;
}

Buffer ObjectCode::get_global(std::string_view name, const Device& device) const {
  state_->is_altered = true;
  require_linked(type());
  const std::string symbol = symbol_for(info(), name);
  CUlibrary library = native();
  const detail::ContextScope scope(device.context());
  const detail::RelaxedCaptureScope relaxed;
  CUdeviceptr address = 0;
  std::size_t size = 0;
  const CUresult status = CUSPID_CU_STATUS(cuLibraryGetGlobal, &address, &size, library, symbol.c_str());
  if (status == CUDA_ERROR_NOT_FOUND) {
    detail::throw_status(status, concat("the code has no variable named '", name,
                                        "'; one in a namespace or a template must be ",
                                        "listed in name_expressions as '&", name, "'"));
  }
  detail::check(status, "cuLibraryGetGlobal");
  return Buffer::borrow(reinterpret_cast<void*>(address), size, state_);
}

std::optional<ObjectCode> Kernel::code() const {
  auto code = state().code.lock();
  return code ? std::optional(ObjectCode(std::move(code))) : std::nullopt;
}

Kernel Kernel::from_native(CUkernel kernel) {
  if (auto own = detail::loaded_kernel(kernel)) return *std::move(own);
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
  return {std::make_shared<detail::KernelState>(kernel, symbol, nullptr, code.state_), kernel};
}

}  // namespace cuspid

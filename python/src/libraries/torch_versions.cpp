#include "libraries/torch_versions.hpp"

#include <algorithm>
#include <span>

namespace cuspid::python {
namespace {

/// Leaves `function` null if the libraries behind torch's extension have no such symbol.
template <class Function>
void find_in_torch(nb::handle torch, const char* symbol, Function*& function) {
  const nb::module_ ctypes = nb::module_::import_("ctypes");
  const nb::object found =
      nb::getattr(ctypes.attr("CDLL")(torch.attr("_C").attr("__file__")), symbol, nb::none());
  if (found.is_none()) return;
  const nb::object address = ctypes.attr("cast")(found, ctypes.attr("c_void_p")).attr("value");
  function = reinterpret_cast<Function*>(pointer_argument(address, symbol));
}

}  // namespace

void TorchVersions::find_direct_way(nb::handle tensor) {
  find_in_torch(torch_, "_ZN3c108GradMode10is_enabledEv", is_grad_enabled_);
  find_in_torch(torch_, "_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE", bump_version_);
  // An at::Tensor is one pointer. It follows the object's header, in older versions after a flag.
  const std::span words(reinterpret_cast<const void* const*>(tensor.ptr() + 1), 2);
  const auto found = std::ranges::find(words, pointer_argument(tensor.attr("_cdata"), "the tensor"));
  if (found != words.end() && is_grad_enabled_ != nullptr && bump_version_ != nullptr)
    handle_offset_.store(address(&*found) - address(tensor.ptr()), std::memory_order_release);
}

void TorchVersions::count_write(nb::handle tensor) {
  const std::size_t offset = handle_offset_.load(std::memory_order_acquire);
  if (offset == 0) [[unlikely]] {
    return locked([&] {
      const BindingLock lock;
      if (!std::exchange(has_searched_, true)) find_direct_way(tensor);
      if (is_true(torch_.attr("is_grad_enabled")()))
        torch_.attr("autograd").attr("graph").attr("increment_version")(tensor);
    });
  }
  try {
    if (is_grad_enabled_()) bump_version_(reinterpret_cast<const char*>(tensor.ptr()) + offset);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): autograd saves no inference tensor.
  }
}

}  // namespace cuspid::python

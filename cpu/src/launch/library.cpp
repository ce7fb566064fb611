#include "launch/library.hpp"

#include <fstream>
#include <system_error>

#include "context/capture.hpp"
#include "driver/entry.hpp"

namespace cuspid::cpu::driver {
namespace {

std::shared_ptr<const Module> load_module(std::string_view image) {
  try {
    return std::make_shared<Module>(image);
  } catch (const BadImage& error) {
    fail(CUDA_ERROR_INVALID_IMAGE, error.what());
  } catch (const std::system_error& error) {
    fail(CUDA_ERROR_OPERATING_SYSTEM, error.what());
  }
}

void check_is_image(const void* data) {
  if (is_image(&at(static_cast<const char*>(data)))) return;
  fail(CUDA_ERROR_INVALID_IMAGE,
       "the CPU device runs only what it compiled itself, never PTX, cubin or fatbin; compile the CUDA C++ "
       "source "
       "with CUSPID_DEVICE=cpu");
}

template <class Handle>
void load_library(Handle* handle, std::string_view image) {
  Handle& result = at(handle);
  Library& library = create<Library>(image);
  for (std::size_t i = 0; i < library.module().kernels().size(); ++i) {
    library.kernels.push_back(create<Kernel>(library.shared_from_this(), i).handle());
  }
  result = static_cast<Handle>(library.handle());
}

template <class Handle>
void load_data(Handle* handle, const void* data) {
  check_is_image(data);
  load_library(handle, image_at(data));
}

template <class Handle>
void load_file(Handle* handle, const char* path) {
  std::ifstream file(&at(path), std::ios::binary);
  if (!file) fail(CUDA_ERROR_FILE_NOT_FOUND, "'", path, "' cannot be opened");
  const std::string image = text_of(file.rdbuf());
  check_is_image(image.c_str());
  load_library(handle, image);
}

void unload_library(void* handle) {
  check_unsafe_call("unloading code");
  const Library& library = get<Library>(handle);
  for (void* kernel : library.kernels) withdraw(get<Kernel>(kernel));
  withdraw(library);
}

void* find_kernel(void* handle, const char* symbol) {
  const Library& library = get<Library>(handle);
  const KernelCode* code = library.module().find_kernel(&at(symbol));
  if (code == nullptr) fail(CUDA_ERROR_NOT_FOUND, "the code has no kernel '", symbol, "'");
  return library.kernels[static_cast<std::size_t>(code - library.module().kernels().data())];
}

void find_variable(CUdeviceptr* address, std::size_t* size, void* handle, const char* symbol) {
  const Variable* variable =
      get<Library>(handle).on(current_context().device).module->find_variable(&at(symbol));
  if (variable == nullptr) fail(CUDA_ERROR_NOT_FOUND, "the code has no variable '", symbol, "'");
  store_if_asked(address, as_address(variable->address));
  store_if_asked(size, variable->size);
}

template <class Handle>
void list_kernels(std::span<Handle> handles, void* library) {
  const std::vector<void*>& kernels = get<Library>(library).kernels;
  for (std::size_t i = 0; i < std::min(handles.size(), kernels.size()); ++i)
    handles[i] = static_cast<Handle>(kernels[i]);
}

}  // namespace

Library::Library(std::string_view image) : image_(image), first_(load_module(image)) {}

const LoadedCode& Library::on(CUdevice device) {
  if (const auto found = loaded_.find(device); found != loaded_.end()) return found->second;
  LoadedCode code{loaded_.empty() ? first_ : load_module(image_)};
  for (const Variable& variable : code.module->variables()) {
    if (find_allocation(as_address(variable.address)) != nullptr)
      continue;  // A second name for the same one.
    code.variables.push_back(std::make_shared<Allocation>(Allocation::Origin{MemoryKind::device, device},
                                                          variable.address, variable.size, code.module));
  }
  return loaded_[device] = std::move(code);
}

// The options tune the compilation of PTX, so they have no meaning here.
CPU_ENTRY(cuLibraryLoadData, 12000, CUlibrary* handle, const void* data, CUjit_option*, void**, unsigned,
          CUlibraryOption*, void**, unsigned) {
  load_data(handle, data);
}

CPU_ENTRY(cuLibraryLoadFromFile, 12000, CUlibrary* handle, const char* path, CUjit_option*, void**, unsigned,
          CUlibraryOption*, void**, unsigned) {
  load_file(handle, path);
}

CPU_ENTRY(cuModuleLoadData, 2000, CUmodule* handle, const void* data) {
  current_context();
  load_data(handle, data);
}

CPU_ENTRY(cuModuleLoadDataEx, 2010, CUmodule* handle, const void* data, unsigned, CUjit_option*, void**) {
  cuModuleLoadData_v2000(handle, data);
}

CPU_ENTRY(cuModuleLoad, 2000, CUmodule* handle, const char* path) {
  current_context();
  load_file(handle, path);
}

CPU_ENTRY(cuLibraryUnload, 12000, CUlibrary handle) { unload_library(handle); }
CPU_ENTRY(cuModuleUnload, 2000, CUmodule handle) { unload_library(handle); }

CPU_ENTRY(cuLibraryGetModule, 12000, CUmodule* module, CUlibrary handle) {
  current_context();
  at(module) = static_cast<CUmodule>(get<Library>(handle).handle());
}

CPU_ENTRY(cuLibraryGetKernel, 12000, CUkernel* kernel, CUlibrary handle, const char* symbol) {
  at(kernel) = static_cast<CUkernel>(find_kernel(handle, symbol));
}

CPU_ENTRY(cuModuleGetFunction, 2000, CUfunction* function, CUmodule handle, const char* symbol) {
  at(function) = static_cast<CUfunction>(find_kernel(handle, symbol));
}

CPU_ENTRY(cuLibraryGetGlobal, 12000, CUdeviceptr* address, std::size_t* size, CUlibrary handle,
          const char* symbol) {
  find_variable(address, size, handle, symbol);
}

CPU_ENTRY(cuModuleGetGlobal, 3020, CUdeviceptr* address, std::size_t* size, CUmodule handle,
          const char* symbol) {
  find_variable(address, size, handle, symbol);
}

CPU_ENTRY(cuLibraryGetKernelCount, 12040, unsigned* count, CUlibrary handle) {
  at(count) = static_cast<unsigned>(get<Library>(handle).kernels.size());
}

CPU_ENTRY(cuModuleGetFunctionCount, 12040, unsigned* count, CUmodule handle) {
  at(count) = static_cast<unsigned>(get<Library>(handle).kernels.size());
}

CPU_ENTRY(cuLibraryEnumerateKernels, 12040, CUkernel* kernels, unsigned count, CUlibrary handle) {
  list_kernels(items(kernels, count), handle);
}

CPU_ENTRY(cuModuleEnumerateFunctions, 12040, CUfunction* functions, unsigned count, CUmodule handle) {
  list_kernels(items(functions, count), handle);
}

}  // namespace cuspid::cpu::driver

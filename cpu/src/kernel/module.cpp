#include "kernel/module.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "common/text.hpp"
#include "kernel/image.hpp"
#include "os/subprocess.hpp"

extern "C" void* __tls_get_addr(const std::size_t* library_and_offset);

namespace cuspid::cpu {

/// The file stays open: debuggers read it by its path, and dlopen takes equal paths for the same library.
struct Module::Library {
  int file = memfd_create("cuspid-kernels", MFD_CLOEXEC);
  void* handle = nullptr;
  std::size_t tls_id = 0;

  /// dlopen needs another descriptor, and would blame the image if there were none.
  void require_spare_descriptor() const {
    if (const int spare = file < 0 ? -1 : dup(file); spare >= 0) return static_cast<void>(close(spare));
    const int error = errno;
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    throw std::system_error(error, std::generic_category(),
                            text_of("on the CPU device, all loaded code holds a file open, and the limit is ",
                                    limit.rlim_cur, " (ulimit -n)"));
  }

  /// A debugger would take /proc/self to mean itself.
  [[nodiscard]] std::string path() const { return text_of("/proc/", getpid(), "/fd/", file); }

  void open(std::string_view bytes) {
    require_spare_descriptor();
    while (!bytes.empty()) {
      const ssize_t written = write(file, bytes.data(), bytes.size());
      if (written < 0) throw std::system_error(errno, std::generic_category(), "loading kernels");
      bytes.remove_prefix(static_cast<std::size_t>(written));
    }
    handle = dlopen(path().c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr)
      throw BadImage(text_of("this machine cannot load the CPU device's image: ", dlerror()));
    const auto* failed = static_cast<const char* const*>(dlsym(handle, "__cuspid_failed_variable"));
    if (failed != nullptr && *failed != nullptr) {
      throw BadImage(text_of("the initial value of '", *failed,
                             "' needs a running kernel, or faults, as a conversion that does not fit may"));
    }
  }

  ~Library() {
    if (handle != nullptr) dlclose(handle);
    if (file >= 0) close(file);
  }
};

Module::Module(std::string_view image) {
  auto [manifest, shared_object] = read_image(image);
  library_ = std::make_unique<Library>();
  library_->open(shared_object);
  link_map* map = nullptr;
  dlinfo(library_->handle, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  dlinfo(library_->handle, RTLD_DI_TLS_MODID, &library_->tls_id);
  base_ = map->l_addr;
  bind_ = manifest.bind;
  memory_map_ = std::move(manifest.memory_map);
  kernels_ = std::move(manifest.kernels);
  for (auto& [symbol, offset, size] : manifest.variables)
    variables_.push_back({std::move(symbol), at(offset), size});
}

Module::~Module() = default;

std::uintptr_t Module::thread_locals() const {
  const std::size_t start[] = {library_->tls_id, 0};
  return number_of(__tls_get_addr(start));
}

__cuspid::Binding Module::bind() const {
  // Kernels use TLS descriptors, which some releases of glibc let lead to the data of an unloaded library
  // with the same id, unless this call has brought the thread up to date.
  static_cast<void>(thread_locals());
  __cuspid::Binding binding{};
  reinterpret_cast<__cuspid::Bind>(at(bind_))(&binding);
  return binding;
}

std::string Module::source_line(std::uintptr_t offset) const {
  const std::scoped_lock lock(mutex_);
  std::string& text = source_lines_[offset];
  if (!text.empty()) return text;
  try {
    const auto [succeeded, output] =
        os::run({{"addr2line", "-i", "-e", library_->path(), text_of(std::hex, offset)}, {"LD_PRELOAD="}});
    std::istringstream lines(succeeded ? output : "");
    for (std::string line; std::getline(lines, line);) {
      while (line.starts_with("./")) line.erase(0, 2);
      if (line.find(own_header_prefix) != std::string::npos || line.starts_with("??")) continue;
      text += (text.empty() ? "" : ", called from ") + line.substr(0, line.rfind(" (discriminator"));
    }
  } catch (const std::system_error&) {
    text = "a line that only addr2line, of binutils, could name";
  }
  if (text.empty()) text = built_in_line;
  return text;
}

const KernelCode* Module::find_kernel(std::string_view symbol) const {
  const auto found = std::ranges::find(kernels_, symbol, &KernelCode::symbol);
  return found == kernels_.end() ? nullptr : &*found;
}

const Variable* Module::find_variable(std::string_view symbol) const {
  const auto found = std::ranges::find(variables_, symbol, &Variable::symbol);
  return found == variables_.end() ? nullptr : &*found;
}

}  // namespace cuspid::cpu

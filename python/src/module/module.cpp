#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "common/binding.hpp"
#include "common/borrowed.hpp"
#include "common/errors.hpp"
#include "common/shortcut.hpp"
#include "cuspid/native/host_runtime.hpp"
#include "cuspid/native/library_search.hpp"
#include "cuspid/native/system_calls.hpp"
#include "libraries/libraries.hpp"

namespace cuspid::python {

void bind_device_area(nb::module_& m);
void bind_memory_area(nb::module_& m);
void bind_compile_area(nb::module_& m);
void bind_launch_area(nb::module_& m);

namespace {

auto& unbound_areas() {
  static std::map<std::string, void (*)(nb::module_&)> areas;
  return areas;
}

void load_area(nb::handle module, const std::string& area) {
  auto scope = nb::borrow<nb::module_>(module);
  {
    // Binding can let another thread in, which must not use half an area.
    static auto& binding = *new std::recursive_mutex;
    std::unique_lock lock(binding, std::try_to_lock);
    if (!lock) unlocked([&] { lock.lock(); });
    const auto bind = std::exchange(unbound_areas().at(area), nullptr);
    if (bind == nullptr) return;
    bind(scope);
  }
  nb::module_::import_("cuspid._lazy").attr("announce")(module);
}

auto& startup_members() {
  static std::vector<void (*)(nb::module_&)> binders;
  return binders;
}

void check_signals() {
  locked([] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
}

void show_warning(native::Warning kind, const char* message) {
  locked([&] {
    PyObject* category = kind == native::Warning::runtime       ? PyExc_RuntimeWarning
                         : kind == native::Warning::deprecation ? PyExc_DeprecationWarning
                                                                : PyExc_UserWarning;
    if (PyErr_WarnEx(category, message, 1) != 0) throw nb::python_error();
  });
}

int warn_of_failure(void* text) {
  const std::unique_ptr<char, decltype(&std::free)> message(static_cast<char*>(text), &std::free);
  static constinit Imported category("cuspid._errors", "CUDAWarning");
  try {
    if (PyErr_WarnFormat((*category).ptr(), 1, "%s", message.get()) != 0) PyErr_WriteUnraisable(nullptr);
  } catch (nb::python_error& error) {
    error.discard_as_unraisable("reporting a failed release");
  }
  return 0;
}

/// The main thread warns before its next instruction, as this one may not be able to take the GIL.
bool report_failure(const char* message) noexcept {
  char* copy = Py_IsInitialized() != 0 ? strdup(message) : nullptr;
  if (copy != nullptr && Py_AddPendingCall(warn_of_failure, copy) == 0) return true;
  std::free(copy);
  return false;
}

void connect_library() {
  native::host_runtime() = {
      .unlock = []() noexcept -> void* { return holds_gil() ? PyEval_SaveThread() : nullptr; },
      .relock = [](void* thread) noexcept { retake_gil(static_cast<PyThreadState*>(thread)); },
      .check_interrupt = check_signals,
      .warn = show_warning,
      .report = report_failure,
      .current_streams = current_streams_of_libraries,
  };
  std::vector<std::filesystem::path> directories;
  for (const nb::handle entry : nb::module_::import_("sys").attr("path")) {
    if (nb::isinstance<nb::str>(entry) && is_true(entry))
      directories.emplace_back(text_argument(entry, "sys.path"));
  }
  native::set_package_directories(std::move(directories));
}

}  // namespace

StartupMembers::StartupMembers(void (*bind)(nb::module_&)) noexcept { startup_members().push_back(bind); }

LazyArea::LazyArea(const char* name, void (*bind)(nb::module_&)) noexcept { unbound_areas()[name] = bind; }

}  // namespace cuspid::python

NB_MODULE(_core, m) {
  using namespace cuspid::python;
  nb::set_leak_warnings(false);  // Daemon threads rightly hold objects to the end.
  nb::register_exception_translator(translate_error);
  connect_library();
  cuspid::os::on_fork_in_child(Loan::forget_all);
  m.attr("_general_members") = general_members();
  bind_device_area(m);
  bind_memory_area(m);
  bind_compile_area(m);
  bind_launch_area(m);
  for (const auto bind : startup_members()) bind(m);
  m.def("load", [module = nb::handle(m)](const std::string& area) { load_area(module, area); });
  // Tools that list the module, such as mypy's stubtest, see all of it.
  m.def("__dir__", [module = nb::handle(m)] {
    for (const auto& area : unbound_areas()) load_area(module, area.first);
    return nb::list(module.attr("__dict__"));
  });
}

// Python code on the driver's threads: host callbacks, and the wake-up behind `await`.

#include <atomic>
#include <chrono>
#include <thread>

#include "common/bytes_view.hpp"
#include "common/errors.hpp"
#include "common/fields.hpp"
#include "common/owner.hpp"
#include "cuspid/host_copy.hpp"
#include "graph/area.hpp"

namespace cuspid::python {
namespace {

/// Keeps the driver's threads out of an interpreter that is shutting down, where taking the GIL would end or
/// hang them.
class ExitGate {
 public:
  /// Call it with the GIL, before anything that uses pass() is queued.
  static void prepare() {
    static constinit bool is_registered = false;
    if (!std::exchange(is_registered, true))
      nb::module_::import_("atexit").attr("register")(nb::cpp_function(&shut));
  }

  template <class Body>
  static void pass(const Body& body) {
    struct Visit {
      Visit() { ++visitors_; }
      ~Visit() { --visitors_; }
    } const visit;
    if (!is_shut_) body();
  }

 private:
  static void shut() {
    using namespace std::chrono_literals;
    const struct Shut {
      ~Shut() { is_shut_ = true; }
    } also_if_interrupted;
    unlocked(wait_for_callbacks);
    is_shut_ = true;
    const Unlocked scope;
    // Not for ever: the callback may be waiting for something that will no longer happen.
    for (auto waited = 0ms; visitors_ != 0 && waited < 5s; waited += 1ms) std::this_thread::sleep_for(1ms);
  }

  static inline constinit std::atomic<bool> is_shut_ = false;
  static inline constinit std::atomic<int> visitors_ = 0;
};

/// Runs `call` on a driver thread. What it raises has no caller, so it goes to sys.unraisablehook.
template <class Call>
void call_python(const Owner& callable, const Call& call) {
  ExitGate::pass([&] {
    locked([&] {
      try {
        call(owned_object(callable));
      } catch (nb::python_error& error) {
        error.discard_as_unraisable(owned_object(callable));
      }
    });
  });
}

struct PythonCallback {
  Owner callable;
  void operator()() const {
    call_python(callable, [](nb::handle function) { function(); });
  }
};

struct CtypesCallback {
  CFunction function;
  void operator()() const { ExitGate::pass(function); }  // It may be Python behind a thunk.
};

HostFunction ctypes_callback(nb::handle fn, nb::handle user_data) {
  static constinit Imported read("cuspid.core._callbacks", "host_function_address");
  CFunction made{reinterpret_cast<void (*)(void*)>(pointer_argument((*read)(fn), "fn"))};
  if (made.function == &HostCopy::run) check_host_copy_record(user_data);
  nb::object copy = nb::none();
  if (PyLong_Check(user_data.ptr())) {
    made.data = pointer_argument(user_data, "user_data");
  } else if (PyObject_CheckBuffer(user_data.ptr()) != 0) {
    copy = nb::bytearray(user_data);
    made.data = PyByteArray_AsString(copy.ptr());
  } else if (!user_data.is_none()) {
    fail<TypeMismatch>("user_data must be an address, bytes or None, got ", class_of(user_data));
  }
  made.owner = own(nb::make_tuple(fn, copy));
  return CtypesCallback{std::move(made)};
}

nb::object exception_object(const std::exception_ptr& fault) {
  if (!fault) return nb::none();
  try {
    std::rethrow_exception(fault);
  } catch (...) {
    set_error_from_exception();
  }
  return nb::borrow(nb::python_error().value());
}

template <class Awaited>
nb::object await_work(const Awaited& self) {
  static constinit Imported wait("cuspid.core._callbacks", "wait");
  const auto start = nb::cpp_function([self](nb::handle wake) {
    ExitGate::prepare();
    const Notification notify = [held = own(wake)](const std::exception_ptr& fault) {
      call_python(held, [&](nb::handle function) { function(exception_object(fault)); });
    };
    unlocked([&] { when_done(self, notify); });
  });
  return (*wait)(start).attr("__await__")();
}

const StartupMembers callback_members([](nb::module_& /*m*/) {
  extend_class<Stream>()
      .def(
          "callback",
          [](Stream self, nb::handle fn, nb::handle user_data) {
            const HostFunction function = callback_argument(fn, user_data);
            unlocked([&] { enqueue_callback(self, function); });
          },
          "fn"_a.none(), nb::kw_only(), "user_data"_a = nb::none(),
          "Call `fn` after the work queued so far and before later work. It must not call CUDA.")
      .def("__await__", &await_work<Stream>);
  extend_class<Event>().def("__await__", &await_work<Event>);
});

}  // namespace

HostFunction callback_argument(nb::handle fn, nb::handle user_data) {
  static constinit Imported ctypes_function("ctypes", "_CFuncPtr");
  ExitGate::prepare();
  if (nb::isinstance(fn, *ctypes_function)) return ctypes_callback(fn, user_data);
  if (PyCallable_Check(fn.ptr()) == 0) fail<TypeMismatch>("fn must be callable, got ", class_of(fn));
  if (!user_data.is_none()) throw std::invalid_argument("user_data is only supported with a ctypes function");
  return PythonCallback{own(fn)};
}

nb::handle callable_of(const HostFunction& function) {
  const auto* python = function.target<PythonCallback>();
  return python != nullptr ? owned_object(python->callable) : Py_None;
}

nb::handle sole_reference_of(const HostFunction& function) {
  const Owner* reference = nullptr;
  if (const auto* python = function.target<PythonCallback>()) reference = &python->callable;
  if (const auto* ctypes = function.target<CtypesCallback>()) reference = &ctypes->function.owner;
  return reference != nullptr && reference->use_count() == 1 ? owned_object(*reference) : Py_None;
}

const void* c_function_of(const HostFunction& function) {
  const auto* ours = function.target<CtypesCallback>();
  const CFunction* found = ours != nullptr ? &ours->function : function.target<CFunction>();
  return found != nullptr ? reinterpret_cast<const void*>(found->function) : nullptr;
}

}  // namespace cuspid::python

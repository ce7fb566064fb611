#pragma once

#include <Python.h>

#include <atomic>
#include <exception>
#include <thread>
#include <utility>

#include "common/free_threading.hpp"

namespace cuspid::python {

/// Runs `body`, which may take the GIL. During shutdown Python ends a daemon thread that asks for the GIL by
/// unwinding it, which aborts the process at the first noexcept frame. Such a thread sleeps here instead.
template <class Body>
decltype(auto) park_at_shutdown(Body&& body) {
  try {
    return std::forward<Body>(body)();
  } catch (...) {
    if (std::current_exception()) throw;  // That unwinding is no exception of C++.
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

inline bool holds_gil() noexcept {
#if PY_VERSION_HEX >= 0x030D0000
  return PyThreadState_GetUnchecked() != nullptr;
#elif PY_VERSION_HEX >= 0x030C0000
  return _PyThreadState_UncheckedGet() != nullptr;
#else
  // Here the current state is that of whichever thread runs.
  const PyThreadState* own = PyGILState_GetThisThreadState();
  return own != nullptr && own == _PyThreadState_UncheckedGet();
#endif
}

inline void retake_gil(PyThreadState* thread) noexcept {
  park_at_shutdown([thread] { PyEval_RestoreThread(thread); });
}

/// What the library has left to do while it ran without the GIL: dropping references, and so on.
class Chores {
 public:
  using Chore = void (*)() noexcept;

  /// Has the calling thread run `chore` once it has the GIL back.
  static void leave(Chore chore);
  static void run_any() noexcept {
    if (pending_.load(std::memory_order_relaxed) != 0) [[unlikely]]
      run();
  }

 private:
  struct List;
  static List& own();
  static void run() noexcept;

  static inline constinit std::atomic<std::size_t> pending_ = 0;
};

/// Releases the GIL for a scope. Copy any handle first: another thread may close the original meanwhile.
class Unlocked {
 public:
  Unlocked() noexcept : thread_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    retake_gil(thread_);
    Chores::run_any();
  }

 private:
  PyThreadState* thread_;
};

/// Runs `body` without the GIL and returns its result.
template <class Body>
decltype(auto) unlocked(Body&& body) {
  const Unlocked scope;
  return std::forward<Body>(body)();
}

/// Runs `body` with the GIL, from code that may not hold it. Never call it under a lock or on a driver
/// thread.
template <class Body>
decltype(auto) locked(Body&& body) {
  return park_at_shutdown([&]() -> decltype(auto) {
    struct Lock {
      PyGILState_STATE state = PyGILState_Ensure();
      // Python may have taken the GIL away to end this thread.
      ~Lock() {
        if (holds_gil()) PyGILState_Release(state);
      }
    } const lock;
    return std::forward<Body>(body)();
  });
}

}  // namespace cuspid::python

#pragma once

// The build puts this before every file of an extension that is made with nanobind for a free-threaded
// Python. nanobind can lock arguments from their conversion to that of the call's result. Here every function
// and property asks for that, and gets the BindingLock in their place.

#include "common/free_threading.hpp"

#define PyCriticalSection2_Begin(section, first, second)                   \
  PyCriticalSection2_Begin(section, cuspid::python::BindingLock::object(), \
                           cuspid::python::BindingLock::object())
#include <nanobind/nanobind.h>
#undef PyCriticalSection2_Begin

/// What a function has unless its annotations say otherwise.
template <>
struct nanobind::detail::func_extra_info<> {
  using call_guard = void;
  static constexpr bool pre_post_hooks = false;
  static constexpr std::size_t nargs_locked = 1;
  static constexpr bool has_policy = false;
  static constexpr rv_policy::value policy = rv_policy::automatic_v;
};

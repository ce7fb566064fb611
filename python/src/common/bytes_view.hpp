#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <span>

namespace cuspid::python {

/// The memory of an object with the buffer protocol, held in place for a scope.
class BytesView {
 public:
  explicit BytesView(nanobind::handle object, int flags = PyBUF_C_CONTIGUOUS) {
    if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) throw nanobind::python_error();
  }
  BytesView(const BytesView&) = delete;
  BytesView& operator=(const BytesView&) = delete;
  ~BytesView() { PyBuffer_Release(&view_); }

  [[nodiscard]] std::span<std::byte> bytes() const noexcept {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }
  const Py_buffer* operator->() const noexcept { return &view_; }

 private:
  Py_buffer view_{};
};

}  // namespace cuspid::python

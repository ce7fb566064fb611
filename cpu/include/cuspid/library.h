#pragma once

// The parts of the C, C++ and CUDA libraries that kernels have built in.

typedef long clock_t;
typedef unsigned long long cudaGraphConditionalHandle;

extern "C" {

void* memcpy(void* to, const void* from, size_t size) noexcept;
void* memset(void* to, int byte, size_t size) noexcept;

__CUSPID_UNSEEN inline int printf(const char* format, ...) {
  __builtin_va_list arguments;
  __builtin_va_start(arguments, format);
  const int result = __cuspid_state.runtime->print(format, arguments);
  __builtin_va_end(arguments);
  return result;
}

__CUSPID_UNSEEN inline void* malloc(size_t size) noexcept {
  void* address = __cuspid_state.runtime->allocate(size);
  if (address != nullptr) __CUSPID_CHECK(allocate, address, size);
  return address;
}
__CUSPID_UNSEEN inline void free(void* address) noexcept { __CUSPID_CALL(release, address); }

// As with NVRTC, a program must declare it, or include the header that does.
void __cuspid_set_conditional(cudaGraphConditionalHandle, unsigned) __asm__("cudaGraphSetConditional");
__CUSPID_UNSEEN void __cuspid_set_conditional(cudaGraphConditionalHandle handle, unsigned value) {
  __CUSPID_CALL(set_conditional, handle, value);
}

// Shared memory is never destroyed.
int __cxa_thread_atexit(void (*)(void*), void*, void*) noexcept { return 0; }
__CUSPID_UNSEEN void __cxa_pure_virtual() {
  __CUSPID_FAIL(__cuspid::Failure::trap, "called a pure virtual function");
}
}

/// Counts nanoseconds, as a GPU at 1 GHz would.
__CUSPID_UNSEEN inline long long clock64() {
  __cuspid::poll(16);
  return static_cast<long long>(__cuspid_state.runtime->nanoseconds());
}

extern "C" inline clock_t clock() noexcept { return clock64(); }

__CUSPID_UNSEEN inline void __nanosleep(unsigned nanoseconds) {
  const long long end = clock64() + (nanoseconds < 1000000 ? nanoseconds : 1000000);
  do {
    __CUSPID_CALL(yield);
  } while (clock64() < end);
}

inline void* operator new(size_t size) { return malloc(size); }
inline void* operator new[](size_t size) { return malloc(size); }
inline void operator delete(void* address) noexcept { free(address); }
inline void operator delete[](void* address) noexcept { free(address); }
inline void operator delete(void* address, size_t) noexcept { free(address); }
inline void operator delete[](void* address, size_t) noexcept { free(address); }

namespace __cuspid {

template <class T>
struct Referred {
  using type = T;
};
template <class T>
struct Referred<T&> : Referred<T> {};
template <class T>
struct Referred<T&&> : Referred<T> {};

/// A parameter of this type takes no part in deducing T.
template <class T>
using Plain = typename Referred<T>::type;

}  // namespace __cuspid

#if !defined(__CUSPID_HOST_PROGRAM)
inline void* operator new(size_t, void* place) noexcept { return place; }
inline void* operator new[](size_t, void* place) noexcept { return place; }

namespace std {

template <class T>
constexpr __cuspid::Plain<T>&& move(T&& value) noexcept {
  return static_cast<__cuspid::Plain<T>&&>(value);
}

template <class T>
constexpr T&& forward(__cuspid::Plain<T>& value) noexcept {
  return static_cast<T&&>(value);
}

template <class T>
constexpr T&& forward(__cuspid::Plain<T>&& value) noexcept {
  return static_cast<T&&>(value);
}

template <class T>
class initializer_list {
 public:
  using value_type = T;
  constexpr initializer_list() noexcept : first_(nullptr), size_(0) {}
  constexpr size_t size() const noexcept { return size_; }
  constexpr const T* begin() const noexcept { return first_; }
  constexpr const T* end() const noexcept { return first_ + size_; }

 private:
  constexpr initializer_list(const T* first, size_t size) : first_(first), size_(size) {}
  const T* first_;
  size_t size_;
};

}  // namespace std
#endif

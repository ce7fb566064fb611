#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "driver/failure.hpp"

namespace cuspid::cpu::driver {

/// Anything that callers know by a handle. Handles are numbers that are never reused, so a stale one is
/// always refused.
class Object {
 public:
  Object();
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  [[nodiscard]] std::uintptr_t id() const { return id_; }

 private:
  std::uintptr_t id_;
};

template <class Self, class CudaHandle>
class Handled : public Object, public std::enable_shared_from_this<Self> {
 public:
  using Handle = CudaHandle;
  [[nodiscard]] Handle handle() const { return reinterpret_cast<Handle>(id()); }
};

/// Makes the object's handle valid, and keeps the object alive until it is withdrawn.
void publish(std::shared_ptr<Object> object);
void withdraw(const Object& object);
Object* find_object(const void* handle);
std::size_t handle_count();

template <class T, class... Arguments>
T& create(Arguments&&... arguments) {
  const auto object = std::make_shared<T>(std::forward<Arguments>(arguments)...);
  publish(object);
  return *object;
}

/// An owner that withdraws the object's handle when its last copy goes.
template <class T>
std::shared_ptr<T> adopt(T& published) {
  return {&published, [](const T* object) { withdraw(*object); }};
}

template <class T>
T* find(typename T::Handle handle) {
  return dynamic_cast<T*>(find_object(handle));
}

/// `T::noun` names the type in the message, and `T::bad_handle` is the status.
template <class T>
T& get(typename T::Handle handle) {
  T* object = find<T>(handle);
  if (object == nullptr) fail(T::bad_handle, "the handle ", handle, " is not that of a live ", T::noun);
  return *object;
}

}  // namespace cuspid::cpu::driver

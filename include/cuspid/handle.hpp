#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "cuspid/export.hpp"

namespace cuspid {

/// A share in something that must stay alive.
using Owner = std::shared_ptr<const void>;

namespace detail {
[[noreturn]] CUSPID_API void throw_closed(const char* class_name);
}

/// A small value over shared state. Copies share the resource and the last one releases it. As with
/// std::shared_ptr, threads may use distinct copies freely, but must not close one that another is using.
template <class Derived, class State, class Native>
class Handle {
 public:
  /// The driver's own handle, or null once closed.
  [[nodiscard]] Native native() const noexcept { return state_ ? native_ : Native{}; }

  /// Empties this handle alone; using it afterwards throws ClosedError.
  void close() noexcept { state_.reset(); }
  [[nodiscard]] bool is_closed() const noexcept { return !state_; }

  /// Copy it to keep the resource alive.
  [[nodiscard]] const Owner& share() const noexcept { return state_; }

  /// Fixed at creation, so it survives close().
  [[nodiscard]] std::size_t hash() const noexcept { return reinterpret_cast<std::uintptr_t>(native_); }

  /// A closed handle equals only itself.
  friend bool operator==(const Handle& a, const Handle& b) noexcept {
    return &a == &b || (a.state_ && b.state_ && a.native_ == b.native_);
  }

  /// For the library's own use. Throws ClosedError once closed.
  [[nodiscard]] State& state() const {
    if (!state_) [[unlikely]]
      detail::throw_closed(Derived::class_name);
    return *static_cast<State*>(const_cast<void*>(state_.get()));
  }

  /// As native(), but throws ClosedError once closed.
  [[nodiscard]] Native checked_native() const {
    static_cast<void>(state());
    return native_;
  }

  /// For the library's own use.
  Handle(std::shared_ptr<State> state, Native native) noexcept : state_(std::move(state)), native_(native) {}

 private:
  Owner state_;
  Native native_;
};

}  // namespace cuspid

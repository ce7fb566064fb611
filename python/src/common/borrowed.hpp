#pragma once

// A call that releases the GIL must keep its handles, since another thread may close them meanwhile. A copy
// does that, for two atomic operations each. The hottest calls borrow instead, and close_handle() gives them
// a real share in the rare case that they need one.

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <forward_list>
#include <new>
#include <span>

#include "cuspid/handle.hpp"

namespace cuspid::python {

/// A copy of a handle, or of its share(), that counts no reference.
template <class T>
class Uncounted {
 public:
  explicit Uncounted(const T& original) noexcept {
    std::memcpy(bytes_, static_cast<const void*>(&original), sizeof(T));
  }

  const T& operator*() const noexcept { return *std::launder(reinterpret_cast<const T*>(bytes_)); }
  const T* operator->() const noexcept { return &**this; }

 private:
  alignas(T) std::byte bytes_[sizeof(T)];
};

/// The uncounted shares of one running call, which lie side by side. The GIL guards the list of all loans.
class Loan {
 public:
  Loan(const void* shares, std::size_t count) noexcept : shares_(shares), count_(count), next_(first_) {
    if (next_ != nullptr) next_->link_ = &next_;
    first_ = this;
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    *link_ = next_;
    if (next_ != nullptr) next_->link_ = link_;
  }

  /// Takes in the share that now follows the others.
  void extend() noexcept { ++count_; }

  /// Gives every borrower of `resource` its own share.
  static void secure(const Owner& resource) noexcept {
    for (Loan* loan = first_; loan != nullptr; loan = loan->next_) {
      if (loan->has(resource)) loan->secured_.push_front(resource);
    }
  }

  static bool exists(const Owner& resource) noexcept {
    const Loan* loan = first_;
    while (loan != nullptr && !loan->has(resource)) loan = loan->next_;
    return loan != nullptr;
  }

  /// For the child of a fork, where the borrowing threads are gone.
  static void forget_all() noexcept { first_ = nullptr; }

 private:
  [[nodiscard]] bool has(const Owner& resource) const noexcept {
    const std::span shares(static_cast<const Owner*>(shares_), count_);
    return std::ranges::find(shares, resource) != shares.end();
  }

  static inline constinit Loan* first_ = nullptr;

  const void* shares_;
  std::size_t count_;
  Loan* next_;
  Loan** link_ = &first_;
  std::forward_list<Owner> secured_;
};

/// A view of the Stream, Event or Buffer inside a Python object that stays usable without the GIL. Make and
/// destroy it with the GIL, while the caller holds the Python object.
template <class T>
class Borrowed : public Uncounted<T> {
 public:
  explicit Borrowed(const T& handle) noexcept : Uncounted<T>(handle), loan_(&(*this)->share(), 1) {}

 private:
  Loan loan_;
};

/// The only way to close the Stream, Event, Buffer or Array inside a Python object. It needs the GIL.
template <class T>
void close_handle(T& handle) noexcept {
  Loan::secure(handle.share());
  handle.close();
}

}  // namespace cuspid::python

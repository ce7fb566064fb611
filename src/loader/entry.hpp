#pragma once

#include <atomic>
#include <utility>

namespace cuspid::detail {

/// An entry point of one of NVIDIA's libraries, looked up at its first call.
class EntryBase {
 public:
  /// Returns the address, or throws an error that says what is missing.
  using Lookup = void* (*)(const char* name, int version);

  constexpr EntryBase(Lookup lookup, const char* name, int version)
      : lookup_(lookup), name_(name), version_(version) {}

  /// Sends every entry through its lookup again. The child of a fork is refused there, which leaves the
  /// ordinary call without a check.
  static void forget_all() noexcept;

 protected:
  void* address() {
    void* known = address_.load(std::memory_order_acquire);
    return known != nullptr ? known : resolve();
  }

 private:
  [[gnu::cold]] void* resolve();

  std::atomic<void*> address_ = nullptr;
  Lookup lookup_;
  const char* name_;
  int version_;
  std::atomic_flag listed_;
  EntryBase* next_ = nullptr;
};

template <class Pointer>
class Entry;

template <class Result, class... Parameters>
class Entry<Result (*)(Parameters...)> : public EntryBase {
 public:
  using EntryBase::EntryBase;
  Result operator()(Parameters... arguments) {
    return reinterpret_cast<Result (*)(Parameters...)>(address())(arguments...);
  }
};

}  // namespace cuspid::detail

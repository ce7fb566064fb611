#pragma once

#include <Python.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace cuspid::bindings {

class Keeper;

/// The field that tells the library how long an array field is.
struct CountField {
  const char* name = nullptr;   ///< Null for a pointer to one item.
  std::ptrdiff_t distance = 0;  ///< In bytes, from the pointer.
  std::size_t size = 0;

  [[nodiscard]] std::uint64_t read(const std::byte* pointer_cell) const noexcept;
};

/// Ties a pointer inside a struct to the owner of what it points to.
struct Pin {
  const std::byte* cell;
  std::shared_ptr<Keeper> owner;
  // For an array that was copied from a list:
  PyObject* block = nullptr;         ///< The struct that holds the items. `owner` keeps it.
  const std::byte* items = nullptr;  ///< Also set for any other memory that only `owner` has.
  std::size_t length = 0;
  CountField count;

  /// False once the library, or another member of a union, has overwritten the pointer.
  [[nodiscard]] bool is_intact() const noexcept;
};

/// Owns what converted values point to: until a call returns, or while a struct's field points there.
class Keeper {
 public:
  Keeper() = default;
  /// For a call. Small allocations come from `arena`.
  explicit Keeper(std::span<std::byte> arena) noexcept : arena_(arena), is_for_call_(true) {}
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper() {
    if (held_ != nullptr || blocks_ != nullptr) release();
  }

  /// Zeroed memory for `count` items.
  std::byte* allocate(std::size_t count, std::size_t size);
  void hold(PyObject* object) { hold_all({&object, 1}); }
  /// Returns its own copy of the pointers.
  std::span<PyObject* const> hold_all(std::span<PyObject* const> objects);
  /// The contiguous memory of `object`, which cannot be resized from now on.
  const Py_buffer& hold_buffer(PyObject* object);

  /// The keeper of the pointer in `cell`. In a struct each has its own, so that each can be replaced.
  Keeper& owner_for(const std::byte* cell);
  /// Shares the pins of `bytes`, which `source` keeps and which were copied to `copy`.
  void share_pins(const Keeper& source, std::span<const std::byte> bytes, const std::byte* copy);
  /// Removes and returns the pins of the pointers inside `bytes`.
  std::vector<Pin> take_pins(std::span<const std::byte> bytes);
  /// Nulls the pointers to memory that goes with this keeper, for a struct that outlives it.
  void clear_pointers() const noexcept;
  [[nodiscard]] const Pin* find_pin(const std::byte* cell) const noexcept;
  /// Refuses a count inside `bytes` that exceeds the list given for its array.
  void check_counts(std::span<const std::byte> bytes) const;

  [[nodiscard]] bool is_for_call() const noexcept { return is_for_call_; }

  std::vector<Pin> pins;

 private:
  struct Held;
  struct Block;

  Held& add_held(std::size_t size);
  void release() noexcept;

  std::span<std::byte> arena_;
  Held* held_ = nullptr;
  Block* blocks_ = nullptr;
  bool is_for_call_ = false;
};

}  // namespace cuspid::bindings

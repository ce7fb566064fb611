#pragma once

// What compiled kernels and the library agree on. Stored images depend on it, so fields and enumerators may
// only be appended; any other change needs a new image format.

namespace __cuspid {

struct Index {
  unsigned x, y, z;
};

enum class WarpOperation : unsigned {
  sync,
  shuffle,   ///< The value of the lane that the operand names.
  ballot,    ///< The lanes whose value is not 0.
  match,     ///< The lanes whose value equals the caller's.
  converge,  ///< The lanes that reach the place which the operand stands for. It takes no mask.
};

enum class Failure : unsigned { assertion, trap, bad_address, misaligned };

/// The block that runs on this host thread; opaque to kernels.
struct Block;

struct Runtime {
  void (*barrier)(Block*, bool vote);
  unsigned long long (*warp)(Block*, WarpOperation, unsigned mask, unsigned long long value,
                             unsigned operand);
  void (*grid_barrier)(Block*);
  /// Lets other threads run, since this one may be waiting for them.
  void (*yield)(Block*);
  /// Does not return.
  void (*fail)(Block*, Failure, const char* format, ...);
  int (*print)(const char* format, __builtin_va_list arguments);
  unsigned long long (*nanoseconds)();
  void* (*allocate)(unsigned long size);
  void (*release)(Block*, void* address);
  void (*set_conditional)(Block*, unsigned long long handle, unsigned value);
};

enum AtomicTrait : unsigned {
  atomic_stores = 1,
  atomic_needs_value = 2,  ///< What the memory held matters, also if nobody looks at the result.
  atomic_counts = 4,       ///< No earlier read can have prepared it.
  atomic_for_block = 8,
  atomic_may_be_ignored = 16,  ///< Checks::use_atomic follows if the thread looks at the result.
};

/// What code that was compiled with checks tells them. `code` is where the user's code continues.
struct Checks {
  /// For 1, 2, 4, 8 and 16 bytes.
  void (*read[5])(Block*, const void* address, const void* code);
  void (*write[5])(Block*, const void* address, const void* code);
  void (*access)(Block*, const void* address, unsigned long size, bool is_write, bool is_volatile,
                 const void* code);
  /// `from` is null for a fill.
  void (*copy)(Block*, void* to, const void* from, unsigned long size, const void* code);
  void (*begin_atomic)(Block*, const void* address, unsigned long size, unsigned traits, const void* code);
  void (*end_atomic)(Block*);
  void (*fence)(Block*, bool is_for_block);
  void (*allocate)(Block*, void* address, unsigned long size);
  /// What images of format 2 call in the place of `meet`.
  void (*barrier)(Block*, bool vote, unsigned number, const void* code);
  /// Takes the place of Runtime's barriers. `number` tells those of the source apart, and `frame` begins a
  /// chain of frame pointers.
  void (*meet)(Block*, bool is_for_grid, bool vote, unsigned number, const void* frame);
  void (*use_atomic)(Block*, const void* address, const void* code);
  /// A subscript of a kernel's parameter has led out of its range. No access need follow.
  void (*leave_range)(Block*, unsigned parameter, const void* element, unsigned long size);
};

/// What the array that was given for a parameter covers; zeros if there was none.
struct ParameterRange {
  unsigned long begin, size;
};

constexpr unsigned parameters_with_ranges = 32;

/// A module has one for each host thread.
struct State {
  const Runtime* runtime;
  Block* block;
  int patience;    ///< Counts down in code that may be spinning, which yields at 0.
  unsigned votes;  ///< How many threads voted true at the latest barrier.
  bool cooperative;
  const Checks* checks;
};

/// Where a module's variables lie for one host thread.
struct Binding {
  State* state;
  void** dynamic_shared;
  void* thread_index;  ///< This and the next three have the layout of Index.
  void* block_index;
  void* block_size;
  void* grid_size;
  const ParameterRange** parameter_ranges;  ///< Images before format 3 leave it as it is.
};

using Bind = void (*)(Binding*);

enum class ParameterKind : unsigned { integer, floating, structure, pointer };

struct ParameterRecord {
  unsigned offset;
  unsigned size;
  ParameterKind kind;
};

/// The compiler reads the `parameter_count` ParameterRecords that follow it.
struct KernelRecord {
  void (*call)(void* kernel, const char* arguments);
  unsigned max_block_size;
  unsigned parameter_count;
};

}  // namespace __cuspid

#pragma once

// How the library finds and calls kernels. A block stays on one host thread, so all that belongs to the block
// is thread-local, shared memory included.

#define __CUSPID_BUILT_IN __attribute__((section(".tdata"))) __thread
__CUSPID_BUILT_IN uint3 threadIdx;
__CUSPID_BUILT_IN uint3 blockIdx;
__CUSPID_BUILT_IN dim3 blockDim;
__CUSPID_BUILT_IN dim3 gridDim;
__CUSPID_BUILT_IN void* __cuspid_dynamic_shared;
__CUSPID_BUILT_IN __cuspid::State __cuspid_state{nullptr, nullptr, __INT_MAX__, 0, false};
constexpr int warpSize = 32;

// A pointer that strays a little from shared memory lands here, and not in the host's heap.
__attribute__((section(".tbss.$"))) __thread char __cuspid_margin_before[4096];
__attribute__((section(".tbss.zzzzzzzz"))) __thread char __cuspid_margin_after[16384];

extern "C" __CUSPID_NEVER_YIELDS void __cuspid_bind(__cuspid::Binding* binding) {
  *binding = {&__cuspid_state, &__cuspid_dynamic_shared, &threadIdx, &blockIdx, &blockDim, &gridDim};
}

#define __CUSPID_CALL(function, ...) __cuspid_state.runtime->function(__cuspid_state.block, ##__VA_ARGS__)

namespace __cuspid {

/// Belongs in whatever a thread may repeat while it waits for another.
__CUSPID_NEVER_YIELDS inline void poll(int cost = 1) {
  if (__builtin_expect((__cuspid_state.patience -= cost) <= 0, false)) __CUSPID_CALL(yield);
}

template <class T>
struct Passed {
  static constexpr unsigned size = sizeof(T), alignment = alignof(T);
  static constexpr ParameterKind kind = __is_class(T) || __is_union(T) || size > 8 ? ParameterKind::structure
                                        : __is_same(T, float) || __is_same(T, double)
                                            ? ParameterKind::floating
                                            : ParameterKind::integer;
  explicit Passed(const char* argument) { __builtin_memcpy(bytes, argument, size); }
  T&& get() { return static_cast<T&&>(*reinterpret_cast<T*>(bytes)); }
  alignas(T) char bytes[size];
};

template <class T>
struct Passed<T*> : Passed<size_t> {
  static constexpr ParameterKind kind = ParameterKind::pointer;
  using Passed<size_t>::Passed;
  T* get() { return reinterpret_cast<T*>(Passed<size_t>::get()); }
};

template <class T>
struct Passed<T&> : Passed<T*> {
  using Passed<T*>::Passed;
  T& get() { return *Passed<T*>::get(); }
};

template <unsigned count>
struct FullRecord {
  KernelRecord head;
  ParameterRecord parameters[count + 1];
};

template <class T, T...>
struct Sequence {};

template <class Signature>
struct Caller;

template <class... Parameters>
struct Caller<void(Parameters...)> {
  static constexpr unsigned count = sizeof...(Parameters);
#if defined(__clang__)
  using AllIndices = __make_integer_seq<Sequence, unsigned, count>;
#else
  using AllIndices = Sequence<unsigned, __integer_pack(count)...>;
#endif

  static constexpr FullRecord<count> describe(unsigned max_block_size) {
    FullRecord<count> record{{call, max_block_size, count},
                             {{0, Passed<Parameters>::size, Passed<Parameters>::kind}...}};
    const unsigned alignments[] = {Passed<Parameters>::alignment..., 1};
    for (unsigned i = 0, end = 0; i < count; ++i) {
      record.parameters[i].offset = (end + alignments[i] - 1) / alignments[i] * alignments[i];
      end = record.parameters[i].offset + record.parameters[i].size;
    }
    return record;
  }

  template <unsigned... i>
  static void unpack(void* kernel, const char* arguments, Sequence<unsigned, i...>) {
    static constexpr FullRecord<count> record = describe(0);
    reinterpret_cast<void (*)(Parameters...)>(kernel)(
        Passed<Parameters>(arguments + record.parameters[i].offset).get()...);
  }

  static void call(void* kernel, const char* arguments) { unpack(kernel, arguments, AllIndices()); }
};

template <class Signature, unsigned max_block_size>
FullRecord<Caller<Signature>::count> kernel_record = Caller<Signature>::describe(max_block_size);

/// The rewriter begins every kernel with this; a function that refers to a record is a kernel.
template <class Signature, unsigned max_block_size>
__attribute__((always_inline, artificial)) inline void mark_kernel() {
  __asm__ volatile("" : : "r"(&kernel_record<Signature, max_block_size>));
}

}  // namespace __cuspid

/// The compiler calls this in every branch of a program that uses `volatile`.
extern "C" __CUSPID_NEVER_YIELDS void __sanitizer_cov_trace_pc() { __cuspid::poll(); }

__attribute__((error("the CPU device runs CUDA C++ only, and no inline PTX; this code needs a GPU"))) void
__cuspid_inline_ptx();

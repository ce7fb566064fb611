#pragma once

// How the library finds and calls kernels. A block stays on one host thread, so all that belongs to the block
// is thread-local, shared memory included.

#define __CUSPID_BUILT_IN __attribute__((section(".tdata"))) __thread

// For one thread these never change, so that reading them needs no check. Given a definition, the compiler
// would also know their value.
#define __CUSPID_FIXED(Type, name)                                                                  \
  extern __attribute__((visibility("hidden"))) __thread Type const name;                            \
  __asm__(".pushsection .tdata, \"awT\", %progbits\n .balign 8\n .globl " #name "\n .hidden " #name \
          "\n"                                                                                      \
          ".type " #name ", %tls_object\n .size " #name ", 12\n" #name ": .zero 12\n .popsection");
__CUSPID_FIXED(const __cuspid::ParameterRange*, __cuspid_ranges)
#if defined(__clang__) && defined(__CUDACC_DEBUG__)  // It tells a debugger only the types of what it defines.
__CUSPID_BUILT_IN uint3 threadIdx, blockIdx;
#else
__CUSPID_FIXED(uint3, threadIdx)
__CUSPID_FIXED(uint3, blockIdx)
#endif
__CUSPID_BUILT_IN dim3 blockDim;
__CUSPID_BUILT_IN dim3 gridDim;
__CUSPID_BUILT_IN void* __cuspid_dynamic_shared;
__CUSPID_BUILT_IN __cuspid::State __cuspid_state{nullptr, nullptr, __INT_MAX__, 0, false, nullptr};
constexpr int warpSize = 32;

// A pointer that strays a little from shared memory lands here, where the checks can say so. Without them,
// small thread-local data is quicker to reach.
#if defined(__CUSPID_CHECKS)
__attribute__((section(".tbss.$"))) __thread char __cuspid_margin_before[4096];
__attribute__((section(".tbss.zzzzzzzz"))) __thread char __cuspid_margin_after[16384];
#endif

// Assigning the whole struct could call memcpy, whose checks need a running block.
extern "C" __CUSPID_UNSEEN __CUSPID_NEVER_YIELDS void __cuspid_bind(__cuspid::Binding* binding) {
  binding->state = &__cuspid_state;
  binding->dynamic_shared = &__cuspid_dynamic_shared;
  binding->thread_index = const_cast<uint3*>(&threadIdx);
  binding->block_index = const_cast<uint3*>(&blockIdx);
  binding->block_size = &blockDim;
  binding->grid_size = &gridDim;
  binding->parameter_ranges = const_cast<const __cuspid::ParameterRange**>(&__cuspid_ranges);
}

#define __CUSPID_CALL(function, ...) __cuspid_state.runtime->function(__cuspid_state.block, ##__VA_ARGS__)

namespace __cuspid {

/// Belongs in whatever a thread may repeat while it waits for another.
__CUSPID_UNSEEN __CUSPID_NEVER_YIELDS inline void poll(int cost = 1) {
  if (__builtin_expect((__cuspid_state.patience -= cost) <= 0, false)) __CUSPID_CALL(yield);
}

template <class T>
struct Passed {
  static constexpr unsigned size = sizeof(T), alignment = alignof(T);
  static constexpr ParameterKind kind = __is_class(T) || __is_union(T) || size > 8 ? ParameterKind::structure
                                        : __is_same(T, float) || __is_same(T, double)
                                            ? ParameterKind::floating
                                            : ParameterKind::integer;
  __CUSPID_INLINE explicit Passed(const char* argument) { __builtin_memcpy(bytes, argument, size); }
  __CUSPID_INLINE T&& get() { return static_cast<T&&>(*reinterpret_cast<T*>(bytes)); }
  alignas(T) char bytes[size];
};

template <class T>
struct Passed<T*> : Passed<size_t> {
  static constexpr ParameterKind kind = ParameterKind::pointer;
  __CUSPID_INLINE explicit Passed(const char* argument) : Passed<size_t>(argument) {}
  __CUSPID_INLINE T* get() { return reinterpret_cast<T*>(Passed<size_t>::get()); }
};

template <class T>
struct Passed<T&> : Passed<T*> {
  __CUSPID_INLINE explicit Passed(const char* argument) : Passed<T*>(argument) {}
  __CUSPID_INLINE T& get() { return *Passed<T*>::get(); }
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
  __CUSPID_INLINE static void unpack(void* kernel, const char* arguments, Sequence<unsigned, i...>) {
    static constexpr FullRecord<count> record = describe(0);
    reinterpret_cast<void (*)(Parameters...)>(kernel)(
        Passed<Parameters>(arguments + record.parameters[i].offset).get()...);
  }

  __CUSPID_UNSEEN static void call(void* kernel, const char* arguments) {
    unpack(kernel, arguments, AllIndices());
  }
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
extern "C" __CUSPID_UNSEEN __CUSPID_NEVER_YIELDS void __sanitizer_cov_trace_pc() {
  __CUSPID_KEEPING_CAST(__cuspid::poll());
}

__attribute__((error("the CPU device runs CUDA C++ only, and no inline PTX; this code needs a GPU"))) void
__cuspid_inline_ptx();

// Each kernel is right, unless `bug` is set. Its name begins with the kind of fault, and "here" marks the
// lines that the error must name. All run as 4 blocks of 64 threads, with 256 bytes of dynamic shared memory,
// on three arrays of 256: `x` counts from 0, `zero` is zero, and nothing has written `fresh`.

#include <cooperative_groups.h>

#define KERNEL(name) extern "C" __global__ void name(int* x, int* zero, int* fresh, bool bug)
#define T threadIdx.x
#define I (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(race_on_a_shared_variable) {
  __shared__ int value;
  if (T == 0) value = x[blockIdx.x];  // here
  if (!bug) __syncthreads();
  fresh[I] = value;  // here
}

KERNEL(race_with_a_write_that_comes_later) {
  __shared__ int tile[64];
  tile[T] = x[I];  // here
  if (!bug) __syncthreads();
  fresh[I] = tile[63 - T];  // here
}

KERNEL(race_on_reuse_of_a_tile) {
  extern __shared__ int dynamic[];
  int sum = 0;
  for (int part = 0; part < gridDim.x; ++part) {
    dynamic[T] = x[part * 64 + T];  // here
    __syncthreads();
    for (int j = 0; j < 64; ++j) sum += dynamic[j];  // here
    if (!bug) __syncthreads();
  }
  fresh[I] = sum;
}

KERNEL(race_of_the_last_reader) {
  __shared__ int value;
  if (T == 0) value = 1;
  __syncthreads();
  fresh[I] = value;  // here
  if (!bug) __syncthreads();
  if (T == 63) value = x[I];  // here
  __syncthreads();
  x[I] = value;
}

KERNEL(race_on_a_sum) {
  if (!bug) return static_cast<void>(atomicAdd(zero, 1));
  zero[0] += 1;  // here
}

KERNEL(race_between_blocks) {
  if (T == 0) zero[bug ? 0 : blockIdx.x] += 1;  // here
}

KERNEL(race_on_a_shift_in_place) {
  const int next = zero[(I + 1) % 256];  // here
  (bug ? zero : fresh)[I] = next;        // here
}

KERNEL(race_of_different_values) {
  zero[0] = bug ? x[I] : 1;  // here
}

KERNEL(race_on_neighbouring_bytes) {
  reinterpret_cast<char*>(zero)[bug ? I / 2 : I] = I;  // here
}

KERNEL(race_of_a_vector_and_its_element) {
  if (T == 0) reinterpret_cast<int4*>(zero)[blockIdx.x] = make_int4(1, 2, 3, 4);  // here
  if (!bug) __syncthreads();
  if (T == 40) fresh[blockIdx.x] = zero[4 * blockIdx.x + 2];  // here
}

__device__ int total;

KERNEL(race_on_a_device_variable) {
  if (I == 0 || (bug && I == 200)) total += 1;  // here
}

KERNEL(race_in_a_warps_tree_sum) {
  __shared__ int sums[64];
  sums[T] = x[I];
  __syncthreads();
  for (int half = 16; half > 0; half /= 2) {
    if (T < half) sums[T] += sums[T + half];  // here
    if (!bug) __syncwarp();
  }
  if (T == 0) fresh[blockIdx.x] = sums[0];
}

KERNEL(race_in_a_volatile_tree_sum) {
  __shared__ volatile int sums[64];
  sums[T] = x[I];
  __syncthreads();
  for (int half = 16; half > 0; half /= 2) {
    if (T < half) sums[T] += sums[T + half];  // here
    if (!bug) __syncwarp();
  }
  if (T == 0) fresh[blockIdx.x] = sums[0];
}

KERNEL(race_across_the_mask_of_a_syncwarp) {
  __shared__ int tile[64];
  tile[T] = x[I];  // here
  __syncwarp(T % 32 < 16 ? 0xFFFF : 0xFFFF0000);
  fresh[I] = tile[T ^ (bug ? 16 : 8)];  // here
}

KERNEL(race_across_warps_after_a_syncwarp) {
  __shared__ int tile[64];
  tile[T] = x[I];  // here
  __syncwarp();
  fresh[I] = tile[T ^ (bug ? 32 : 16)];  // here
}

KERNEL(race_after_a_chain_of_masks) {
  __shared__ int value;
  if (T == 0) value = x[I];  // here
  if (T < 2 && !bug) __syncwarp(0b011);
  if (T == 1 || T == 2) __syncwarp(0b110);
  if (T == 2) fresh[I] = value;  // here
}

KERNEL(race_of_zeroing_and_atomics) {
  __shared__ int count;
  if (T == 0) count = 0;  // here
  if (!bug) __syncthreads();
  atomicAdd(&count, 1);  // here
}

KERNEL(race_of_atomics_and_reading_the_result) {
  __shared__ int count;
  if (T == 0) count = 0;
  __syncthreads();
  atomicAdd(&count, 1);  // here
  if (!bug) __syncthreads();
  if (T == 0) fresh[blockIdx.x] = count;  // here
}

KERNEL(race_of_a_read_before_an_atomic) {
  int old = zero[0];  // here
  if (bug) {
    fresh[I] = old, atomicAdd(zero, 1);  // here
  } else {
    for (int seen = -1; seen != old;) old = atomicCAS(zero, seen = old, old + 1);
  }
}

KERNEL(race_of_atomics_of_block_scope) {
  atomicAdd_block(&zero[bug ? 0 : blockIdx.x], 1);  // here
}

KERNEL(race_of_a_last_block_without_a_fence) {
  __shared__ bool is_last;
  if (T == 0) {
    x[blockIdx.x] = 7;  // here
    bug ? __threadfence_block() : __threadfence();
    is_last = atomicAdd(zero, 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last && T < gridDim.x) fresh[T] = x[T];  // here
  if (is_last && T == 0) zero[0] = 0;
}

KERNEL(race_of_a_last_block_without_a_barrier) {
  x[I] = 7;  // here
  __threadfence();
  if (!bug) __syncthreads();
  const bool is_last = T == 0 && atomicAdd(zero, 1) == gridDim.x - 1;
  if (__syncthreads_or(is_last)) fresh[T] = x[T] + x[T + 64] + x[T + 128] + x[T + 192];  // here
}

KERNEL(race_under_a_lock_that_opens_early) {
  while (atomicCAS(zero, 0, 1) != 0) {
  }
  __threadfence();
  if (bug) atomicExch(zero, 0);
  x[0] += 1;  // here
  __threadfence();
  if (!bug) atomicExch(zero, 0);
}

KERNEL(race_under_two_locks) {
  if (T != 0) return;
  int* lock = &zero[bug ? blockIdx.x % 2 : 0];
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  x[0] += 1;  // here
  __threadfence();
  *lock = 0;
}

KERNEL(race_along_a_chain_of_flags) {
  volatile int* ready = zero;
  if (T != 0) return;
  while (blockIdx.x > 0 && ready[blockIdx.x - 1] == 0) {
  }
  if (blockIdx.x == 0 && !bug) x[0] = 5;
  __threadfence();
  if (blockIdx.x == 0 && bug) x[0] = 6;  // here
  if (blockIdx.x == 3) fresh[0] = x[0];  // here
  ready[blockIdx.x] = 1;
}

KERNEL(race_of_a_flag_that_nobody_waits_for) {
  __shared__ volatile int ready[2];
  if (T < 2) ready[T] = 0;
  __syncthreads();
  if (T % 32 == 0) ready[T / 32] = 1;  // here
  while (!bug && ready[0] + ready[1] < 2) __nanosleep(10);
  if (bug) fresh[I] = ready[T / 32];  // here
}

KERNEL(race_without_a_grid_barrier) {
  for (int round = 0; round < 3; ++round) {
    x[I] = round;  // here
    if (!bug || round < 2) cooperative_groups::this_grid().sync();
    fresh[I] = x[(I + 64) % 256];  // here
    cooperative_groups::this_grid().sync();
  }
}

KERNEL(race_through_memcpy) {
  __shared__ int tile[64];
  if (T == 0) memcpy(tile, x, sizeof tile);  // here
  if (!bug) __syncthreads();
  fresh[I] = tile[T];  // here
}

KERNEL(race_with_one_of_many_readers) {
  __shared__ int value;
  if (T == 0) value = 1;
  __syncthreads();
  if (T >= 32) return;
  fresh[I] = value;  // here
  const unsigned lanes = bug ? ~(1U << 7) : ~0U;
  if (lanes >> T & 1) __syncwarp(lanes);
  if (T == 0) value = x[I] + 2;  // here
}

KERNEL(race_on_a_volatile_sum) {
  volatile int* sum = bug ? zero : zero + blockIdx.x;
  if (T == 0) *sum += 1;  // here
}

KERNEL(race_of_volatile_stores) {
  volatile int* found = zero;
  *found = bug ? I + 1 : 1;  // here
}

KERNEL(race_of_a_volatile_result_without_a_fence) {
  volatile int* parts = x;
  if (T != 0) return;
  parts[blockIdx.x] = -1;  // here
  if (!bug) __threadfence();
  if (atomicAdd(zero, 1) != gridDim.x - 1) return;
  for (int i = 0; i < gridDim.x; ++i) fresh[i] = parts[i];  // here
}

KERNEL(race_through_a_function_of_the_library) {
  frexpf(1 << T % 8, &fresh[bug ? 0 : I]);  // here
}

KERNEL(unset_shared_counter) {
  __shared__ int count;
  if (T == 0 && !bug) count = 0;
  __syncthreads();
  atomicAdd(&count, 1);  // here
}

KERNEL(unset_shared_array_that_nothing_writes) {
  __shared__ int tile[64];
  fresh[I] = bug ? tile[T] : 0;  // here
}

KERNEL(unset_shared_of_an_earlier_block) {
  __shared__ int tile[64];
  if (blockIdx.x < 3 || !bug) tile[T] = 0;
  __syncthreads();
  fresh[I] = tile[63 - T];  // here
}

KERNEL(unset_tail_of_a_tile) {
  extern __shared__ int dynamic[];
  if (T < 60 || !bug) dynamic[T] = x[I];
  __syncthreads();
  fresh[I] = dynamic[63 - T];  // here
}

KERNEL(unset_sum) {
  (bug ? fresh : zero)[I] += x[I];  // here
}

KERNEL(unset_target_of_an_atomic) {
  atomicMax(bug ? fresh : zero, T);  // here
  atomicExch(&fresh[1], 1);
}

KERNEL(unset_result_of_an_exchange) {
  x[I] = atomicExch(&(bug ? fresh : zero)[I], 1);  // here
}

struct Padded {
  char small;
  double wide;
};

KERNEL(unset_member_beside_padding) {
  __shared__ Padded all[64];
  all[T].small = T;
  if (!bug) all[T].wide = T;
  __syncthreads();
  x[I] = all[T].wide;  // here
  const Padded copy = all[63 - T];
  if (T < 16) reinterpret_cast<Padded*>(fresh)[blockIdx.x * 16 + T] = copy;
}

KERNEL(unset_heap_memory) {
  int* own = static_cast<int*>(malloc(8));
  own[0] = x[I];
  fresh[I] = own[bug ? 1 : 0];  // here
  free(own);
}

struct Colour {
  unsigned char red, green, blue;
};

__device__ __attribute__((noinline)) Colour grey(int level) {
  return Colour{0, 0, static_cast<unsigned char>(level)};
}

KERNEL(unset_beside_what_calls_have_written) {
  __shared__ Colour colours[65];
  __shared__ int exponents[64];
  colours[T] = grey(T);
  frexpf(T, &exponents[T]);
  __syncthreads();
  fresh[I] = colours[bug ? 64 : 63 - T].red + exponents[63 - T];  // here
}

KERNEL(bounds_before_the_start) {
  fresh[I] = I > 0 || bug ? x[int(I) - 1] : 0;  // here
}

KERNEL(bounds_after_the_end) {
  fresh[I] = I < 255 || bug ? x[I + 1] : 0;  // here
}

KERNEL(bounds_of_an_atomic) {
  atomicAdd(&zero[x[I] + bug], 1);  // here
}

KERNEL(bounds_of_memset) {
  if (I == 0) memset(fresh, 0, 1024 + bug);  // here
}

__device__ void clear(int* values, int count) {
  if (T < count) values[T] = 0;  // here
}

KERNEL(bounds_of_a_shared_array_through_a_pointer) {
  __shared__ int first[32], second[32];
  clear(first, 32 + bug);
  clear(second, 32);
  __syncthreads();
  fresh[I] = first[T % 32] + second[T % 32];
}

KERNEL(bounds_before_dynamic_shared_memory) {
  extern __shared__ int dynamic[];
  dynamic[int(T) - bug] = 1;  // here
}

__device__ int table[8] = {1, 2, 3}, next_table[8] = {4, 5, 6};

KERNEL(bounds_of_a_device_array_through_a_pointer) {
  const int* volatile entries = table;
  fresh[I] = entries[T % 8 + bug] + next_table[T % 8];  // here
}

KERNEL(bounds_of_heap_memory) {
  int* volatile own = static_cast<int*>(malloc(12));
  own[2 + bug] = 1;  // here
  free(own);
}

KERNEL(barrier_in_both_branches) {
  if (bug ? T < 32 : blockIdx.x < 2) {
    __syncthreads();  // here
    fresh[I] = 1;
  } else {
    __syncthreads();  // here
  }
}

KERNEL(barrier_in_a_loop_of_unequal_length) {
  for (int i = T; i < (bug ? 100 : 128); i += 64) __syncthreads();  // here
  __syncthreads();                                                  // here
}

__device__ int count_of(bool vote) { return __syncthreads_count(vote); }

KERNEL(barrier_in_a_function_that_some_skip) {
  if (T >= 60) return;
  if (T < 32 || !bug) x[I] = count_of(T % 2);  // here
  fresh[I] = count_of(T % 3);                  // here
}

__device__ __noinline__ void meet() { __syncthreads(); }

KERNEL(barrier_in_a_function_that_is_not_inlined) {
  if (bug ? T < 32 : blockIdx.x < 2) {
    meet();  // here
    fresh[I] = 1;
  } else {
    meet();  // here
  }
}

KERNEL(barrier_of_a_cooperative_group) {
  const auto block = cooperative_groups::this_thread_block();
  if (bug ? T < 32 : blockIdx.x < 2) {
    block.sync();  // here
    fresh[I] = 1;
  } else {
    block.sync();  // here
  }
}

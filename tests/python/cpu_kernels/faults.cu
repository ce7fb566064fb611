// Kernels with bugs. Most strike in thread 5 of block 2.

#include <cooperative_groups.h>

#define KERNEL extern "C" __global__ void

__device__ bool is_culprit() { return blockIdx.x == 2 && threadIdx.x == 5; }

KERNEL store(int* data, int index) {
  if (is_culprit()) data[index] = 1;
}

KERNEL store_between_barriers(int* data, int index) {
  __syncthreads();
  if (is_culprit()) data[index] = 1;
  __syncthreads();
}

KERNEL load(int* data, int index) {
  if (is_culprit()) data[0] = data[index];
}

KERNEL follow(int** data, int) {
  if (is_culprit()) **data = 1;
}

KERNEL misalign(char* data, int offset) {
  if (is_culprit()) reinterpret_cast<float4*>(data + offset)->x = 1;
}

KERNEL insist(int*, int value) { assert(!is_culprit() || value % 2 == 0); }

KERNEL give_up(int*, int) {
  if (is_culprit()) __trap();
}

KERNEL divide(int* data, int divisor) {
  if (is_culprit()) data[0] /= divisor;
}

KERNEL index_shared(int* data, int index) {
  __shared__ int tile[32];
  tile[is_culprit() ? index : int(threadIdx.x)] = 1;
  __syncthreads();
  data[0] = tile[0];
}

KERNEL index_dynamic_shared(int*, int index) {
  extern __shared__ int tile[];
  if (is_culprit()) tile[index] = 1;
}

__device__ __noinline__ int descend(volatile int* above, int depth) {
  volatile int here = *above;
  return depth == 0 ? 0 : descend(&here, depth - 1) + here;
}

KERNEL recurse(int* data, int depth) {
  if (is_culprit()) data[0] = descend(data, depth);
}

__device__ __noinline__ int half_of_even(int value) {
  if (value % 2 == 0) return value / 2;
}

KERNEL forget_return(int* data, int value) {
  if (is_culprit()) data[0] = half_of_even(value);
}

KERNEL free_twice(int*, int) {
  if (!is_culprit()) return;
  void* memory = malloc(8);
  free(memory);
  free(memory);
}

KERNEL print_from(int*, int address) {
  if (is_culprit()) printf("%s", reinterpret_cast<const char*>(long{address}));
}

KERNEL cross_barriers(int*, int) {
  if (is_culprit()) __syncwarp(0x30);
  __syncthreads();
}

KERNEL leave_mask(int*, int) {
  if (is_culprit()) __syncwarp(1);
}

KERNEL sync_grid(int*, int absent_block) {
  if (blockIdx.x != absent_block) cooperative_groups::this_grid().sync();
}

KERNEL split_barriers(int*, int) {
  if (is_culprit()) __syncthreads();
  cooperative_groups::this_grid().sync();
}

KERNEL fail_while_others_spin(volatile int* data, int) {
  assert(!is_culprit());
  while (*data == 0) {
  }
}

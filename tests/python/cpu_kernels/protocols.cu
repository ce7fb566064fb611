// Right kernels whose threads talk through volatile memory and atomics. Each runs as 8 blocks of 64 threads,
// on zeros, and leaves 512 in `out[0]`.

#define KERNEL(name) extern "C" __global__ void name(int* out, int* state)
#define T threadIdx.x
#define I (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(volatile_sum_under_a_lock) {
  volatile int* sum = out;
  if (T != 0) return;
  while (atomicCAS(state, 0, 1) != 0) {
  }
  __threadfence();
  *sum += 64;
  __threadfence();
  atomicExch(state, 0);
}

KERNEL(ticket_lock) {
  volatile int *turn = state + 1, *sum = out;
  if (T != 0) return;
  const int ticket = atomicAdd(state, 1);
  while (*turn != ticket) {
  }
  *sum += 64;
  __threadfence();
  *turn = ticket + 1;
}

KERNEL(turn_passed_on_by_an_increment) {
  volatile int* turn = state;
  if (T != 0) return;
  while (*turn != blockIdx.x) {
  }
  out[0] += 64;
  __threadfence();
  *turn += 1;
}

KERNEL(look_back) {
  __shared__ int block;
  volatile int *flags = state + 8, *own = state + 16, *inclusive = state + 24;
  if (T == 0) block = atomicAdd(state, 1);
  __syncthreads();
  if (T != 0) return;
  own[block] = 64;
  __threadfence();
  flags[block] = 1;
  int sum = 64;
  for (int i = block - 1, flag = 0; i >= 0 && flag != 2; --i) {
    while ((flag = flags[i]) == 0) {
    }
    sum += flag == 2 ? inclusive[i] : own[i];
  }
  inclusive[block] = sum;
  __threadfence();
  flags[block] = 2;
  if (block == gridDim.x - 1) *out = sum;
}

KERNEL(flag_and_value_in_one_word) {
  __shared__ int block;
  volatile int* words = state + 8;
  if (T == 0) block = atomicAdd(state, 1);
  __syncthreads();
  if (T != 0) return;
  int before = 0;
  while (block != 0 && (before = words[block - 1]) == 0) {
  }
  words[block] = before + 64;
  if (block == gridDim.x - 1) *out = before + 64;
}

KERNEL(barrier_of_the_grid_in_rounds) {
  volatile int* round = state + 1;
  for (int i = 0; i < 3; ++i) {
    state[512 * (1 + i % 2) + I] = i == 0 ? 1 : state[512 * (2 - i % 2) + 511 - I];
    __threadfence();
    __syncthreads();
    if (T == 0 && atomicAdd(state, 1) == gridDim.x * (i + 1) - 1) {
      __threadfence();
      *round = i + 1;
    }
    while (T == 0 && *round <= i) {
    }
    __threadfence();
    __syncthreads();
  }
  atomicAdd(out, state[512 + (I + 64) % 512]);
}

KERNEL(sum_by_the_last_block) {
  __shared__ bool is_last;
  volatile int* parts = state + 8;
  if (T == 0) {
    parts[blockIdx.x] = 64;
    __threadfence();
    is_last = atomicInc(reinterpret_cast<unsigned*>(state), gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last && T < gridDim.x) atomicAdd(out, parts[T]);
  if (is_last && T == 0) *state = 0;
}

KERNEL(early_exit_beside_a_counter) {
  volatile int* is_found = state + 1;
  if (I % 100 == 7) *is_found = 1;
  const int place = atomicAdd(out, 1);
  if (*is_found == 0) state[512 + place] = I;
}

KERNEL(hash_table_with_a_volatile_look) {
  volatile int* keys = state + 512;
  for (int slot = I * 7 % 64;; slot = (slot + 1) % 1024) {
    if (keys[slot] == 0 && atomicCAS(state + 512 + slot, 0, I + 1) == 0) break;
  }
  atomicAdd(out, 1);
}

KERNEL(volatile_sum_in_turns_of_a_block) {
  volatile int* sums = state;
  for (int turn = 0; turn < 64; ++turn) {
    if (T == turn) sums[blockIdx.x] += 1;
    __syncthreads();
  }
  if (T == 0) atomicAdd(out, sums[blockIdx.x]);
}

struct Row {
  int values[4];
};

KERNEL(subscripts_that_stay_inside) {
  static_assert(sizeof state[1 << 30] == sizeof(int));
  const auto own = [=](int i) -> int& { return state[i]; };
  own(I) = I < 1 << 20 ? 1 : state[1 << 20];
  state += 512;
  {
    Row out[2] = {};
    out[T % 2].values[0] = state[static_cast<int>(I) - 512];
    state[I] = out[0].values[0] + out[1].values[0];
  }
  atomicAdd(&out[0], state[I]);
}

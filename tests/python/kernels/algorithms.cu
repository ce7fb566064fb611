// Everyday kernels, written as they would be for a GPU.

#define KERNEL extern "C" __global__ void

__device__ int global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL saxpy(float a, const float* __restrict__ x, float* __restrict__ y, int n) {
  if (int i = global_index(); i < n) y[i] += a * x[i];
}

KERNEL add_by_fours(const float4* a, const float4* b, float4* sum, int n) {
  for (int i = global_index(); i < n; i += gridDim.x * blockDim.x) {
    const float4 p = __ldg(&a[i]), q = b[i];
    sum[i] = make_float4(p.x + q.x, p.y + q.y, p.z + q.z, p.w + q.w);
  }
}

KERNEL tree_sum(const int* values, int n, int* total) {
  extern __shared__ int partial[];
  partial[threadIdx.x] = global_index() < n ? values[global_index()] : 0;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}

template <class T, class Combine>
__device__ T over_block(T value, T neutral, Combine combine) {
  __shared__ T of_warp[32];
  const auto over_warp = [&](T x) {
    for (int bit = 16; bit > 0; bit /= 2) x = combine(x, __shfl_xor_sync(~0U, x, bit));
    return x;
  };
  value = over_warp(value);
  __syncthreads();
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  return over_warp(threadIdx.x % 32 < blockDim.x / 32 ? of_warp[threadIdx.x % 32] : neutral);
}

KERNEL dot(const double* a, const double* b, int n, double* result) {
  const int i = global_index();
  const double sum = over_block(i < n ? a[i] * b[i] : 0.0, 0.0, [](double x, double y) { return x + y; });
  if (threadIdx.x == 0) atomicAdd(result, sum);
}

KERNEL softmax(float* rows) {
  float& x = rows[global_index()];
  const float e = expf(x - over_block(x, -1e30f, [](float p, float q) { return fmaxf(p, q); }));
  x = e / over_block(e, 0.f, [](float p, float q) { return p + q; });
}

__device__ unsigned finished_blocks = 0;

KERNEL last_block_sum(const int* values, volatile int* of_block, int* total) {
  const auto add = [](int x, int y) { return x + y; };
  const int sum = over_block(values[global_index()], 0, add);
  bool is_last = false;
  if (threadIdx.x == 0) {
    of_block[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicInc(&finished_blocks, gridDim.x - 1) == gridDim.x - 1;
  }
  if (__syncthreads_or(is_last))
    *total = over_block(threadIdx.x < gridDim.x ? of_block[threadIdx.x] : 0, 0, add);
}

__device__ int scan_block(int value) {
  __shared__ int sums[2][256];
  int side = 0;
  sums[side][threadIdx.x] = value;
  for (int step = 1; step < 256; step *= 2, side ^= 1) {
    __syncthreads();
    sums[side ^ 1][threadIdx.x] =
        sums[side][threadIdx.x] + (threadIdx.x >= step ? sums[side][threadIdx.x - step] : 0);
  }
  return sums[side][threadIdx.x];
}

KERNEL block_scan(int* values) { values[global_index()] = scan_block(values[global_index()]); }

// Each block waits for the total of those that drew an earlier ticket.
KERNEL chained_scan(int* values, int* tickets, volatile int* totals) {
  __shared__ int ticket, before;
  if (threadIdx.x == 0) ticket = atomicAdd(tickets, 1);
  __syncthreads();
  int& value = values[ticket * blockDim.x + threadIdx.x];
  value = scan_block(value);
  if (threadIdx.x == blockDim.x - 1) {
    while ((before = totals[ticket]) < 0) {
    }
    totals[ticket + 1] = before + value;
  }
  __syncthreads();
  value += before;
}

KERNEL compact_even(const int* values, int* kept, int* count) {
  const int value = values[global_index()], lane = threadIdx.x % 32;
  const unsigned keepers = __ballot_sync(~0U, value % 2 == 0);
  const int first = __shfl_sync(~0U, lane == 0 ? atomicAdd(count, __popc(keepers)) : 0, 0);
  if (value % 2 == 0) kept[first + __popc(keepers & ((1U << lane) - 1))] = value;
}

KERNEL tiled_matmul(const float* a, const float* b, float* c, int rows, int inner, int columns) {
  __shared__ float left[16][16], right[16][16];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int k = 0; k < inner; k += 16) {
    left[y][x] = row < rows && k + x < inner ? a[row * inner + k + x] : 0;
    right[y][x] = k + y < inner && column < columns ? b[(k + y) * columns + column] : 0;
    __syncthreads();
#pragma unroll
    for (int j = 0; j < 16; ++j) sum += left[y][j] * right[j][x];
    __syncthreads();
  }
  if (row < rows && column < columns) c[row * columns + column] = sum;
}

KERNEL transpose(const int* from, int* to, int rows, int columns) {
  __shared__ int tile[32][33];
  const int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int y = threadIdx.y; y < 32; y += blockDim.y) tile[y][x] = from[(top + y) * columns + left + x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += blockDim.y) to[(left + y) * rows + top + x] = tile[x][y];
}

KERNEL histogram(const unsigned char* bytes, int n, unsigned* counts) {
  __shared__ unsigned local[256];
  local[threadIdx.x] = 0;
  __syncthreads();
  for (int i = global_index(); i < n; i += gridDim.x * blockDim.x) atomicAdd(&local[bytes[i]], 1);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], local[threadIdx.x]);
}

__constant__ float taps[5] = {1, 4, 6, 4, 1};

KERNEL convolve(const float* from, float* to, int n) {
  extern __shared__ float window[];
  for (int j = threadIdx.x; j < blockDim.x + 4; j += blockDim.x) {
    const int i = blockIdx.x * blockDim.x + j - 2;
    window[j] = i >= 0 && i < n ? from[i] : 0;
  }
  __syncthreads();
  if (global_index() >= n) return;
  float sum = 0;
  for (int k = 0; k < 5; ++k) sum += taps[k] * window[threadIdx.x + k];
  to[global_index()] = sum;
}

KERNEL laplacian(const int* from, int* to, int n) {
  const int x = global_index(), y = blockIdx.y * blockDim.y + threadIdx.y,
            z = blockIdx.z * blockDim.z + threadIdx.z;
  const auto at = [=](int i, int j, int k) {
    return from[((k + n) % n * n + (j + n) % n) * n + (i + n) % n];
  };
  to[(z * n + y) * n + x] = at(x - 1, y, z) + at(x + 1, y, z) + at(x, y - 1, z) + at(x, y + 1, z) +
                            at(x, y, z - 1) + at(x, y, z + 1) - 6 * at(x, y, z);
}

KERNEL bitonic_sort(int* values) {
  __shared__ int keys[1024];
  const unsigned i = threadIdx.x;
  keys[i] = values[global_index()];
  for (unsigned run = 2; run <= blockDim.x; run *= 2) {
    for (unsigned gap = run / 2; gap > 0; gap /= 2) {
      __syncthreads();
      const int own = keys[i], other = keys[i ^ gap];
      __syncthreads();
      keys[i] = ((i & run) == 0) == ((i & gap) == 0) ? min(own, other) : max(own, other);
    }
  }
  values[global_index()] = keys[i];
}

KERNEL radix_sort(int* values) {
  __shared__ int sorted[256], zeros;
  int value = values[threadIdx.x];
  for (int bit = 0; bit < 12; ++bit) {
    const int is_zero = (value >> bit & 1) == 0, zeros_so_far = scan_block(is_zero);
    if (threadIdx.x == 255) zeros = zeros_so_far;
    __syncthreads();
    sorted[is_zero ? zeros_so_far - 1 : zeros + threadIdx.x - zeros_so_far] = value;
    __syncthreads();
    value = sorted[threadIdx.x];
  }
  values[threadIdx.x] = value;
}

KERNEL count_under_lock(int* lock, volatile int* counter) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  const int seen = *counter;
  if (threadIdx.x == 1) __nanosleep(100);
  *counter = seen + 1;
  __threadfence();
  atomicExch(lock, 0);
}

KERNEL insert_keys(const int* keys, int* table, int size) {
  const int key = keys[global_index()];
  for (int slot = key % size;; slot = (slot + 1) % size) {
    const int found = atomicCAS(&table[slot], -1, key);
    if (found == -1 || found == key) return;
  }
}

KERNEL sparse_product(const int* row_starts, const int* columns, const float* entries, const float* x,
                      float* y) {
  const int row = global_index() / 32, lane = threadIdx.x % 32;
  float sum = 0;
  for (int k = row_starts[row] + lane; k < row_starts[row + 1]; k += 32) sum += entries[k] * x[columns[k]];
  for (int delta = 16; delta > 0; delta /= 2) sum += __shfl_down_sync(~0U, sum, delta);
  if (lane == 0) y[row] = sum;
}

KERNEL shortest_paths(const int2* edges, int* distances) {
  const int2 edge = edges[threadIdx.x];
  bool shortened;
  do {
    const int via = atomicAdd(&distances[edge.x], 0) + 1;
    shortened = atomicMin(&distances[edge.y], via) > via;
  } while (__syncthreads_or(shortened));
}

KERNEL gravity(const float4* bodies, float3* pulls) {
  __shared__ float4 tile[64];
  const float4 own = bodies[global_index()];
  float3 pull = {0, 0, 0};
  for (int part = 0; part < gridDim.x; ++part) {
    tile[threadIdx.x] = bodies[part * 64 + threadIdx.x];
    __syncthreads();
    for (const float4& other : tile) {
      const float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
      const float scale = other.w * powf(rsqrtf(x * x + y * y + z * z + 0.01f), 3);
      pull = make_float3(pull.x + x * scale, pull.y + y * scale, pull.z + z * scale);
    }
    __syncthreads();
  }
  pulls[global_index()] = pull;
}

KERNEL fourier(float2* signal) {
  __shared__ float2 bins[256];
  bins[__brev(threadIdx.x) >> 24] = signal[threadIdx.x];
  for (int half = 1; half < 256; half *= 2) {
    __syncthreads();
    if ((threadIdx.x & half) != 0) continue;
    float sine, cosine;
    sincospif(-float(threadIdx.x % half) / half, &sine, &cosine);
    const float2 even = bins[threadIdx.x], odd = bins[threadIdx.x + half];
    const float re = odd.x * cosine - odd.y * sine, im = odd.x * sine + odd.y * cosine;
    bins[threadIdx.x] = {even.x + re, even.y + im};
    bins[threadIdx.x + half] = {even.x - re, even.y - im};
  }
  __syncthreads();
  signal[threadIdx.x] = bins[threadIdx.x];
}

KERNEL call_prices(const double* spots, double* prices, double strike, double rate, double volatility) {
  const double spot = spots[global_index()];
  const double d = (log(spot / strike) + rate + volatility * volatility / 2) / volatility;
  prices[global_index()] = spot * normcdf(d) - strike * exp(-rate) * normcdf(d - volatility);
}

// A grid this small is resident on any GPU as a whole, cooperative or not.
KERNEL meet(int* arrived, int* seen) {
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    while (atomicAdd(arrived, 0) < gridDim.x) {
    }
  }
  __syncthreads();
  seen[global_index()] = atomicAdd(arrived, 0);
}

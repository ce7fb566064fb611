// Declarations, built-in variables, barriers, warps and the small C library.

#define KERNEL extern "C" __global__ void

KERNEL coordinates(unsigned* out) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  __syncthreads();
  uint3* own = reinterpret_cast<uint3*>(out) + 2 * (block * blockDim.x * blockDim.y * blockDim.z + thread);
  own[0] = blockIdx;
  own[1] = threadIdx;
}

struct Mixed {
  char small;
  double wide;
  short last;
};

KERNEL parameters(signed char a, double b, short c, Mixed d, bool e, unsigned long long f, float g,
                  double* out) {
  const double all[] = {double(a), b,         double(c), double(d.small), d.wide, double(d.last),
                        double(e), double(f), g};
  memcpy(out, all, sizeof all);
}

KERNEL layouts(int* out) {
#define LAYOUT(T) *out++ = sizeof(T), *out++ = alignof(T)
  LAYOUT(char3), LAYOUT(uchar4), LAYOUT(short2), LAYOUT(short4), LAYOUT(int2), LAYOUT(float3), LAYOUT(float4);
  LAYOUT(double2), LAYOUT(longlong3), LAYOUT(dim3);
}

namespace outer::inner {
template <class T, int factor>
__global__ void __launch_bounds__(factor * 32, 1) scale(T* values, T offset = T()) {
  values[threadIdx.x] = values[threadIdx.x] * factor + offset;
}
}  // namespace outer::inner

template <class... Terms>
__global__ void add_up(double* sum, Terms... terms) {
  *sum = (0.0 + ... + terms);
}

__global__ void named_like_its_type(const Mixed* Mixed, long long) {}
__global__ void overloaded(int* out) { *out = 1; }
__global__ void overloaded(float* out) { *out = 2; }
static __global__ void file_local(int* out) { *out = 3; }

template <class T>
__global__ void instantiated(T* out) {
  *out = 4;
}
template __global__ void instantiated<int>(int*);

extern __shared__ unsigned char arena[];
__shared__ int file_scope_total;

__device__ __attribute__((__noinline__)) int* arena_as_ints() { return reinterpret_cast<int*>(&arena); }

KERNEL shared_addresses(int* out) {
  extern __shared__ char bytes[];
  reinterpret_cast<int*>(&bytes)[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = arena_as_ints()[blockDim.x - 1 - threadIdx.x];
}

KERNEL lengths(float* x) {
  const double wide[] = {x[0], x[1]};
  x[2] = normf(2, x), x[3] = rnormf(2, x), x[4] = norm(2, wide), x[5] = rnorm(2, wide);
}

KERNEL shared_views(int* out) {
  extern __shared__ __align__(16) int rows[][2];
  if (threadIdx.x == 0) file_scope_total = 0;
  [=] { rows[threadIdx.x][1] = blockIdx.x + threadIdx.x; }();
  __syncthreads();
  atomicAdd(&file_scope_total, arena[(blockDim.x - 1 - threadIdx.x) * 8 + 4]);
  __syncthreads();
  out[blockIdx.x] = file_scope_total;
}

__device__ int launches = 10;
KERNEL count_launches(int* out) { *out = ++launches; }

KERNEL counting_barriers(int* out) {
  out += 5 * threadIdx.x;
  out[0] = __syncthreads_count(threadIdx.x % 3 == 0);
  out[1] = __syncthreads_and(threadIdx.x < 100) != 0;
  out[2] = __syncthreads_and(threadIdx.x < 99) != 0;
  out[3] = __syncthreads_or(threadIdx.x == 99) != 0;
  out[4] = __syncthreads_or(threadIdx.x == 100) != 0;
}

KERNEL reverse_after_exits(int* values, int n) {
  __shared__ int copy[128];
  if (threadIdx.x >= n) return;
  copy[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = copy[n - 1 - threadIdx.x];
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

KERNEL recursion(int* out) { out[threadIdx.x] = fibonacci(threadIdx.x); }

KERNEL locals_survive_barriers(int* out, int stride) {
  int own[500];
  for (int i = 0; i < 500; ++i) own[i * stride % 500] = threadIdx.x * i;
  int* const somewhere = &own[threadIdx.x * stride % 500];
  __syncthreads();
  out[threadIdx.x] = *somewhere;
}

KERNEL shuffles(long long* out, int operand, int width) {
  const long long own = threadIdx.x * 0x100000001;
  out += 4 * threadIdx.x;
  out[0] = __shfl_sync(~0U, own, operand, width);
  out[1] = __shfl_up_sync(~0U, own, operand, width);
  out[2] = __shfl_down_sync(~0U, own, operand, width);
  out[3] = __shfl_xor_sync(~0U, own, operand, width);
}

KERNEL votes_of_two_halves(const int* values, unsigned* out) {
  const unsigned mask = threadIdx.x % 2 == 0 ? 0x55555555 : 0xAAAAAAAA;
  const int value = values[threadIdx.x];
  int all_equal;
  out += 9 * threadIdx.x;
  out[0] = __ballot_sync(mask, value > 1);
  out[1] = __any_sync(mask, value > 1) != 0;
  out[2] = __all_sync(mask, value > 1) != 0;
  out[3] = __uni_sync(mask, value > 1) != 0;
  out[4] = __match_any_sync(mask, value);
  out[5] = __match_all_sync(mask, value, &all_equal);
  out[6] = all_equal != 0;
  out[7] = __reduce_add_sync(mask, value);
  out[8] = __reduce_max_sync(mask, value);
}

KERNEL partial_warp(unsigned* out) {
  __shared__ unsigned ranks[40];
  const unsigned rank = threadIdx.y * blockDim.x + threadIdx.x;
  ranks[rank] = rank;
  __syncwarp();
  out[2 * rank] = ranks[rank ^ 1];
  out[2 * rank + 1] = __ballot_sync(~0U, true);
}

KERNEL active_lanes(unsigned* out) {
  if (threadIdx.x % 4 == 1) out[threadIdx.x] = __activemask();
}

KERNEL handshake(int* out) {
  __shared__ volatile int message;
  if (threadIdx.x == 0) message = 0;
  __syncthreads();
  if (threadIdx.x == 63) message = 42;
  while (message == 0) {
  }
  out[threadIdx.x] = message;
}

KERNEL atomics(int* ints, unsigned* unsigneds, unsigned long long* longs, float* floats) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicSub(&ints[0], i), atomicMin(&ints[1], 5 - i), atomicMax(&ints[2], i), atomicAdd_system(&ints[3], 2);
  atomicAnd(&unsigneds[0], ~(1U << i % 8)), atomicOr(&unsigneds[1], 1U << i % 20),
      atomicXor(&unsigneds[2], i * i);
  atomicInc(&unsigneds[3], 6), atomicDec(&unsigneds[4], 6);
  atomicAdd(&longs[0], 1ULL << 33), atomicMax(&longs[1], 1ULL << i % 64);
  atomicAdd(&floats[0], 0.5f), atomicAdd(&floats[1], atomicExch(&floats[2], 1.f));
}

struct Shape {
  __device__ virtual ~Shape() {}
  __device__ virtual int area() const = 0;
};

struct Square : Shape {
  int side;
  __device__ explicit Square(int length) : side(length) {}
  __device__ int area() const override { return side * side; }
};

KERNEL heap(int* out) {
  Shape* shape = new Square(threadIdx.x);
  int* numbers = static_cast<int*>(malloc(1000));
  memset(numbers, 0, 1000);
  numbers[249] = shape->area();
  __syncthreads();
  out[threadIdx.x] = numbers[0] + numbers[249];
  free(numbers);
  delete shape;
}

KERNEL greet(int* out) { *out = printf("%s %03d %.2f %llx 100%%\n", "lane", threadIdx.x, 2.5f, 1ULL << 40); }

KERNEL tick(long long* out) {
  out[0] = clock64();
  __nanosleep(2000);
  out[1] = clock64();
}

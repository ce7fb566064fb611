// Math functions, intrinsics and 16-bit floats.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define KERNEL extern "C" __global__ void

/// Writes a row of results for each thread.
template <class T, class... Values>
__device__ void store(T* out, Values... values) {
  out += threadIdx.x * sizeof...(values);
  ((*out++ = values), ...);
}

template <class T>
__global__ void functions(const T* in, T* out) {
  const T x = in[threadIdx.x];
  static_assert(sizeof(sqrt(x)) == sizeof(T) && sizeof(pow(x, x)) == sizeof(T));
  store(out, sin(x), atan2(x, T(2)), exp2(x), log1p(x), tanh(x), cbrt(x), rsqrt(x), pow(x, 3), sinpi(5 * x),
        cospi(5 * x), erf(erfinv(x)), erfc(erfcinv(x)), normcdf(normcdfinv(x)), fma(x, x, x), rint(10 * x),
        abs(-x), min(x, 0.5f));
}

KERNEL bits(const uint2* in, unsigned* out) {
  const auto [x, y] = in[threadIdx.x];
  store(out, __popc(x), __clz(x), __ffs(x), __brev(x), __umulhi(x, y), __mulhi(x, y), __umul24(x, y),
        __uhadd(x, y), __usad(x, y, 1), __funnelshift_l(x, y, 44), __funnelshift_rc(x, y, 44),
        __byte_perm(x, y, 0x7250), __dp4a(x, y, 1U), min(x, int(y)));
}

KERNEL to_integers(const float* in, long long* out) {
  const float x = in[threadIdx.x];
  store(out, __float2int_rn(x), __float2int_rz(x), __float2int_ru(x), __float2int_rd(x), __float2uint_rn(x),
        __float2ll_rz(x), __double2int_rn(x));
}

KERNEL directed(const float2* in, float* out) {
  const auto [x, y] = in[threadIdx.x];
  store(out, __fdiv_rd(x, y), __fdiv_ru(x, y), __fmul_rd(x, y), __fmul_ru(x, y), __fadd_rd(x, y),
        __fadd_ru(x, y), __double2float_rd(x / 3.0), __double2float_ru(x / 3.0));
}

KERNEL narrow(const float* in, __half* halves, unsigned short* bfloats) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  halves[3 * i] = in[i];
  halves[3 * i + 1] = __float2half_rd(in[i]);
  halves[3 * i + 2] = __float2half_ru(in[i]);
  bfloats[i] = __bfloat16_as_ushort(__float2bfloat16(in[i]));
}

KERNEL widen(const __half* halves, float2* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = {halves[i], __bfloat162float(__ushort_as_bfloat16(__half_as_ushort(halves[i])))};
}

__global__ void half_arithmetic(const half2* in, half factor, half* out, half* total) {
  const half2 pair = in[threadIdx.x];
  const half x = __low2half(pair), y = __high2half(pair);
  store(out, x + y, x * factor, __hfma(x, y, factor), -x, __hmax(x, y), hfloor(x), half(x < y ? 1 : 0),
        (pair * __lowhigh2highlow(pair)).y, __shfl_xor_sync(~0U, x, 1));
  atomicAdd(total, __float2half(0.5f));
}

#pragma once

#include <cstdint>
#include <string_view>

namespace cuspid::detail {

enum class Origin : std::uint8_t {
  driver,    ///< Only the system provides it.
  compiler,  ///< Part of the toolkit, and of use only with a driver of its major version or later.
  toolkit,
  product,  ///< Shipped apart from the toolkit.
};

/// Lists are separated by spaces, most preferred first.
struct LibraryRow {
  std::string_view name;
  Origin origin;
  std::string_view versions;            ///< What follows ".so." in its soname.
  std::string_view wheel = {};          ///< The package for CUDA 13.
  std::string_view wheel_folders = {};  ///< Besides nvidia/cu13/lib, which comes first.
  std::string_view dependencies = {};
  std::string_view root_folders = "lib64 lib";  ///< Under a toolkit, a conda prefix or `variable`.
  std::string_view variable = {};
  std::string_view stem = {};  ///< What follows "lib" in its soname, if that is not the name.
};

constexpr LibraryRow npp_row(std::string_view name) {
  return {name, Origin::toolkit, "13 12", "nvidia-npp", "nvidia/npp/lib", name == "nppc" ? "" : "nppc"};
}

// clang-format off
inline constexpr LibraryRow library_rows[] = {
  {"cuda", Origin::driver, "1"},
  {.name = "nvml", .origin = Origin::driver, .versions = "1", .stem = "nvidia-ml"},
  {"nvcudla", Origin::driver, ""},

  {"cudart", Origin::compiler, "13 12", "nvidia-cuda-runtime", "nvidia/cuda_runtime/lib"},
  {"nvfatbin", Origin::compiler, "13 12", "nvidia-nvfatbin", "nvidia/nvfatbin/lib"},
  {"nvJitLink", Origin::compiler, "13 12", "nvidia-nvjitlink", "nvidia/nvjitlink/lib"},
  {"nvrtc", Origin::compiler, "13 12", "nvidia-cuda-nvrtc", "nvidia/cuda_nvrtc/lib"},
  {"nvvm", Origin::compiler, "4", "nvidia-nvvm", "nvidia/cuda_nvcc/nvvm/lib64", "", "nvvm/lib64 lib64 lib"},

  {"cublas", Origin::toolkit, "13 12", "nvidia-cublas", "nvidia/cublas/lib", "cublasLt"},
  {"cublasLt", Origin::toolkit, "13 12", "nvidia-cublas", "nvidia/cublas/lib"},
  {"cufft", Origin::toolkit, "12 11", "nvidia-cufft", "nvidia/cufft/lib"},
  {"cufftw", Origin::toolkit, "12 11", "nvidia-cufft", "nvidia/cufft/lib", "cufft"},
  {"curand", Origin::toolkit, "10", "nvidia-curand", "nvidia/curand/lib"},
  {"cusolver", Origin::toolkit, "12 11", "nvidia-cusolver", "nvidia/cusolver/lib", "cusparse cublas"},
  {"cusolverMg", Origin::toolkit, "12 11", "nvidia-cusolver", "nvidia/cusolver/lib", "nvJitLink cublas"},
  {"cusparse", Origin::toolkit, "12", "nvidia-cusparse", "nvidia/cusparse/lib", "nvJitLink"},
  npp_row("nppc"), npp_row("nppial"), npp_row("nppicc"), npp_row("nppidei"), npp_row("nppif"), npp_row("nppig"),
  npp_row("nppim"), npp_row("nppist"), npp_row("nppisu"), npp_row("nppitc"), npp_row("npps"),
  {"nvblas", Origin::toolkit, "13 12", "nvidia-cublas", "nvidia/cublas/lib", "cublas"},
  {"nvjpeg", Origin::toolkit, "13 12", "nvidia-nvjpeg", "nvidia/nvjpeg/lib"},
  {"cupti", Origin::toolkit, "13 12", "nvidia-cuda-cupti", "nvidia/cuda_cupti/lib", "", "extras/CUPTI/lib64 lib64 lib"},
  {"cudla", Origin::toolkit, "1"},
  {"cufile", Origin::toolkit, "0", "nvidia-cufile", "nvidia/cufile/lib"},

  {"cublasmp", Origin::product, "0", "nvidia-cublasmp-cu13", "nvidia/cublasmp/cu13/lib nvidia/cublasmp/cu12/lib", "cublas nvshmem_host nccl"},
  {"cudensitymat", Origin::product, "0", "cudensitymat-cu13", "cuquantum/lib", "cutensornet curand"},
  {"cudnn", Origin::product, "9", "nvidia-cudnn-cu13", "nvidia/cudnn/lib", "cublasLt", "lib64 lib", "CUDNN_PATH"},
  {"cudss", Origin::product, "1 0", "nvidia-cudss-cu13", "nvidia/cu12/lib", "cublas"},
  {"cufftMp", Origin::product, "12 11", "nvidia-cufftmp-cu13", "nvidia/cufftmp/cu13/lib nvidia/cufftmp/cu12/lib", "nvshmem_host"},
  {"cupauliprop", Origin::product, "0", "cupauliprop-cu13", "cuquantum/lib"},
  {"cusolverMp", Origin::product, "0", "nvidia-cusolvermp-cu13", "nvidia/cu12/lib", "cudart cusolver nccl"},
  {"cusparseLt", Origin::product, "0", "nvidia-cusparselt-cu13", "nvidia/cusparselt/lib cusparselt/lib"},
  {"custabilizer", Origin::product, "0", "custabilizer-cu13", "cuquantum/lib"},
  {"custatevec", Origin::product, "1", "custatevec-cu13", "cuquantum/lib", "cublas"},
  {"cutensor", Origin::product, "2", "cutensor-cu13", "cutensor/lib", "cublasLt"},
  {"cutensorMg", Origin::product, "2", "cutensor-cu13", "cutensor/lib", "cutensor"},
  {"cutensorMp", Origin::product, "2", "cutensor-cu13", "cutensor/lib", "cutensor nccl"},
  {"cutensornet", Origin::product, "2", "cutensornet-cu13", "cuquantum/lib", "cutensor cusolver"},
  {"mathdx", Origin::product, "0", "nvidia-libmathdx-cu13", "nvidia/cu12/lib", "nvrtc"},
  {"nccl", Origin::product, "2", "nvidia-nccl-cu13", "nvidia/nccl/lib", "", "lib64 lib build/lib", "NCCL_HOME"},
  {"nvpl_fftw", Origin::product, "0", "nvpl-fft", "nvpl/lib"},
  {"nvshmem_host", Origin::product, "3", "nvidia-nvshmem-cu13", "nvidia/nvshmem/lib"},
};
// clang-format on

}  // namespace cuspid::detail

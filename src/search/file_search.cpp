#include "cuspid/native/file_search.hpp"

#include <algorithm>
#include <span>

#include "cuspid/native/text.hpp"
#include "search/places.hpp"

namespace cuspid::native {
namespace {

struct FileRow {
  std::string_view name;
  std::string_view file;
  std::string_view wheel = {};
  std::string_view wheel_folders = {};  // Besides the kind's folders under nvidia/cu13.
  std::string_view root_folders = {};   // Besides the kind's own.
  bool in_toolkit = true;
  std::string_view variable = {};
};

// clang-format off
constexpr FileRow header_rows[] = {
  {"cccl", "cuda/std/version", "nvidia-cuda-cccl", "nvidia/cu13/include/cccl nvidia/cuda_cccl/include", "include/cccl targets/x86_64-linux/include/cccl targets/sbsa-linux/include/cccl"},
  {"cublas", "cublas.h", "nvidia-cublas", "nvidia/cublas/include"},
  {"cudart", "cuda_runtime.h", "nvidia-cuda-runtime", "nvidia/cuda_runtime/include"},
  {"cufft", "cufft.h", "nvidia-cufft", "nvidia/cufft/include"},
  {"curand", "curand.h", "nvidia-curand", "nvidia/curand/include"},
  {"cusolver", "cusolverDn.h", "nvidia-cusolver", "nvidia/cusolver/include"},
  {"cusparse", "cusparse.h", "nvidia-cusparse", "nvidia/cusparse/include"},
  {"npp", "npp.h", "nvidia-npp", "nvidia/npp/include"},
  {"profiler", "cuda_profiler_api.h", "nvidia-cuda-profiler-api", "nvidia/cuda_profiler_api/include"},
  {"nvcc", "fatbinary_section.h", "nvidia-cuda-nvcc", "nvidia/cuda_nvcc/include"},
  {"nvfatbin", "nvFatbin.h", "nvidia-nvfatbin", "nvidia/nvfatbin/include"},
  {"nvjitlink", "nvJitLink.h", "nvidia-nvjitlink", "nvidia/nvjitlink/include"},
  {"nvjpeg", "nvjpeg.h", "nvidia-nvjpeg", "nvidia/nvjpeg/include"},
  {"nvrtc", "nvrtc.h", "nvidia-cuda-nvrtc", "nvidia/cuda_nvrtc/include"},
  {"nvvm", "nvvm.h", "nvidia-nvvm", "nvidia/cuda_nvcc/nvvm/include", "nvvm/include"},
  {"cufile", "cufile.h", "nvidia-cufile", "nvidia/cufile/include"},
  {"cudla", "cudla.h"},
  {"cudensitymat", "cudensitymat.h", "cudensitymat-cu13", "cuquantum/include", "", false},
  {"cudnn", "cudnn.h", "nvidia-cudnn-cu13", "nvidia/cudnn/include", "", false, "CUDNN_PATH"},
  {"cupauliprop", "cupauliprop.h", "cupauliprop-cu13", "cuquantum/include", "", false},
  {"cusolverMp", "cusolverMp.h", "nvidia-cusolvermp-cu13", "nvidia/cu12/include", "", false},
  {"cusparseLt", "cusparseLt.h", "nvidia-cusparselt-cu13", "nvidia/cusparselt/include", "", false},
  {"custabilizer", "custabilizer.h", "custabilizer-cu13", "cuquantum/include", "", false},
  {"custatevec", "custatevec.h", "custatevec-cu13", "cuquantum/include", "", false},
  {"cute", "cute/tensor.hpp", "nvidia-cutlass", "cutlass_library/source/include", "", false},
  {"cutensor", "cutensor.h", "cutensor-cu13", "cutensor/include", "", false},
  {"cutensornet", "cutensornet.h", "cutensornet-cu13", "cuquantum/include", "", false},
  {"cutlass", "cutlass/cutlass.h", "nvidia-cutlass", "cutlass_library/source/include", "", false},
  {"mathdx", "libmathdx.h", "nvidia-libmathdx-cu13", "nvidia/cu12/include", "", false},
  {"nccl", "nccl.h", "nvidia-nccl-cu13", "nvidia/nccl/include", "build/include", false, "NCCL_HOME"},
  {"nvshmem", "nvshmem.h", "nvidia-nvshmem-cu13", "nvidia/nvshmem/include", "include/nvshmem_13 include/nvshmem_12", false},
};

constexpr FileRow nvcc_row(std::string_view name) { return {name, name, "nvidia-cuda-nvcc", "nvidia/cuda_nvcc/bin"}; }

constexpr FileRow program_rows[] = {
  nvcc_row("nvcc"), nvcc_row("ptxas"),
  {"nvdisasm", "nvdisasm", "nvidia-cuda-nvdisasm", "nvidia/cuda_nvcc/bin"},
  {"cuobjdump", "cuobjdump", "nvidia-cuda-cuobjdump", "nvidia/cuda_nvcc/bin"},
  {"nvprune", "nvprune", "", "nvidia/cuda_nvcc/bin"},
  nvcc_row("fatbinary"), nvcc_row("bin2c"), nvcc_row("nvlink"),
  {"cuda-gdb", "cuda-gdb"},
  {"cuda-gdbserver", "cuda-gdbserver"},
  {"compute-sanitizer", "compute-sanitizer", "nvidia-cuda-sanitizer-api", "nvidia/cuda_sanitizer_api/compute-sanitizer", "compute-sanitizer"},
  {"nvprof", "nvprof"},
  {"nsys", "nsys", "", "nvidia/nsight_systems/bin"},
  {"nsight-sys", "nsight-sys", "", "nvidia/nsight_systems/bin"},
  {"ncu", "ncu", "", "nvidia/nsight_compute/bin"},
  {"nsight-compute", "nsight-compute", "", "nvidia/nsight_compute/bin"},
};

constexpr FileRow bitcode_rows[] = {
  {"device", "libdevice.10.bc", "nvidia-nvvm", "nvidia/cu13/nvvm/libdevice nvidia/cuda_nvcc/nvvm/libdevice", "nvvm/libdevice"},
  {"nccl_device", "libnccl_device.bc", "nvidia-nccl-cu13", "nvidia/nccl/lib", "", false, "NCCL_HOME"},
  {"nvshmem_device", "libnvshmem_device.bc", "nvidia-nvshmem-cu13", "nvidia/nvshmem/lib", "", false},
};

constexpr FileRow static_library_rows[] = {
  {"cudadevrt", "libcudadevrt.a", "nvidia-cuda-runtime", "nvidia/cuda_runtime/lib"},
  {"cudart_static", "libcudart_static.a", "nvidia-cuda-runtime", "nvidia/cuda_runtime/lib"},
  {"cufft_static", "libcufft_static.a", "", "nvidia/cufft/lib"},
};
// clang-format on

struct Catalogue {
  const char* noun;
  std::span<const FileRow> rows;
  std::string_view wheel_folder;
  std::string_view root_folders;
};

// In the order of FileKind.
constexpr Catalogue catalogues[] = {
    {"header library", header_rows, "include",
     "include targets/x86_64-linux/include targets/sbsa-linux/include"},
    {"binary", program_rows, "bin", "bin"},
    {"bitcode library", bitcode_rows, "lib", "lib64 lib"},
    {"static library", static_library_rows, "lib",
     "lib64 lib targets/x86_64-linux/lib targets/sbsa-linux/lib"},
};

detail::Places file_places(FileKind kind, const Catalogue& catalogue, const FileRow& row) {
  const std::string folders = concat(row.root_folders, ' ', catalogue.root_folders);
  detail::Places places;
  detail::add_wheel_places(places, concat("nvidia/cu13/", catalogue.wheel_folder, ' ', row.wheel_folders));
  detail::add_variable_places(places, "CONDA_PREFIX", folders);
  detail::add_variable_places(places, std::string(row.variable), folders);
  detail::add_cuda_path_places(places, folders);
  detail::add_system_toolkit_places(places, folders);
  if (kind == FileKind::headers && !row.in_toolkit) {
    for (const auto& folder : detail::words(folders)) {
      places.push_back({"/usr/" + folder, "supported_install_dir"});
    }
  }
  return places;
}

}  // namespace

FileSearch find_files(FileKind kind, std::string_view name) {
  namespace fs = std::filesystem;
  const Catalogue& catalogue = catalogues[static_cast<int>(kind)];
  const auto row = std::ranges::find(catalogue.rows, name, &FileRow::name);
  if (row == catalogue.rows.end()) {
    std::vector<std::string> names;
    for (const auto& known : catalogue.rows) names.emplace_back(known.name);
    fail<std::invalid_argument>("Unknown ", catalogue.noun, ": '", name,
                                "'. Supported: ", detail::join(names));
  }
  FileSearch search;
  std::string tried;
  for (const auto& [folder, via] : file_places(kind, catalogue, *row)) {
    const fs::path file = folder / row->file;
    std::error_code ignored;
    const fs::file_status status = fs::status(file, ignored);
    const bool runs = (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
    if (fs::is_regular_file(status) && (runs || kind != FileKind::program)) {
      search.found.push_back({kind == FileKind::headers ? folder : file, via});
    }
    tried += "\n  " + folder.string();
  }
  if (search.found.empty()) {
    search.failure =
        concat(row->file, " was not found. ", detail::install_advice(row->wheel), " Tried:", tried);
  }
  return search;
}

std::vector<KnownFile> known_files(FileKind kind) {
  std::vector<KnownFile> files;
  for (const auto& row : catalogues[static_cast<int>(kind)].rows) {
    files.push_back({std::string(row.name), std::string(row.file), row.in_toolkit});
  }
  return files;
}

}  // namespace cuspid::native

"""Compiles and links without a GPU, with the compilers that the extra for CUDA `sys.argv[1]` installed."""

import sys
from pathlib import Path

import cuspid
from cuspid.bindings import nvrtc
from cuspid.core import Linker, LinkerOptions, Program, ProgramOptions

SOURCE = """
#include <cuda_fp16.h>
#include <cuda/std/limits>
__global__ void fill(__half* out) { *out = __float2half(cuda::std::numeric_limits<float>::epsilon()); }
"""

assert Path(cuspid.__file__).is_relative_to(sys.prefix)
assert cuspid.compile(SOURCE, arch="sm_90").code.startswith(b"\x7fELF")
options = ProgramOptions(arch="sm_90", link_time_optimization=True)
linker = Linker(
    Program(SOURCE, "c++", options).compile("ltoir"),
    options=LinkerOptions(arch="sm_90", link_time_optimization=True),
)
assert linker.link("cubin").code.startswith(b"\x7fELF")

_, major, minor = nvrtc.nvrtcVersion()
assert major == int(sys.argv[1])
for library in "nvrtc", "nvJitLink":
    assert Path(cuspid.pathfinder.load_nvidia_dynamic_lib(library).abs_path).is_relative_to(sys.prefix)
print(f"NVRTC {major}.{minor} compiled for sm_90")

"""`python -m cuspid info`, and the wheels of CUDA 12."""

import os
import subprocess
import sys

import pytest

from support import ON_CPU_DEVICE, empty_library, output_of, run_python

pytestmark = pytest.mark.cuspid_only


def info(**environment):
    command = [sys.executable, "-m", "cuspid", "info"]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    ).stdout


def test_info_shows_the_parts_in_use(tmp_path):
    report = info(CUSPID_CACHE_DIR=str(tmp_path), CUSPID_CACHE_SIZE=str(5 * 2**20))
    assert f"{tmp_path}: 0 entries, 0.0 of 5.0 MiB" in report
    assert ("the CPU device" if ON_CPU_DEVICE else "libnvrtc.so") in report
    assert "\nproblems " in report


def test_info_reports_bad_settings_and_goes_on():
    report = info(CUSPID_CACHE_SIZE="lots", CUSPID_DEVICE="abacus")
    assert "CUSPID_CACHE_SIZE is 'lots'" in report
    assert "CUSPID_DEVICE is 'abacus'" in report


@pytest.mark.nvidia_compiler
def test_the_wheels_of_cuda_12_compile_and_link_with_their_own_headers(cuda_12_wheels):
    script = f"""
        import sys
        sys.path.insert(0, {str(cuda_12_wheels)!r})
        from cuspid import _info, pathfinder
        from cuspid.core import Linker, Program

        source = '''
            #include <cuda_runtime_api.h>
            #include <cuda/std/cstdint>
            #include <mma.h>
            static_assert(__CUDACC_VER_MAJOR__ == 12 && CUDART_VERSION / 1000 == 12);
            template <class T> __global__ void widen(T* x, cuda::std::int32_t* y) {{ *y = int(*x); }}
        '''
        ltoir = Program(source, "c++", dict(arch="sm_80")).compile("ltoir", ["widen<__half>"])
        linker = Linker(ltoir, options=dict(arch="sm_80", link_time_optimization=True))
        print(linker.link("cubin").symbol_mapping)
        print(_info.report())
    """
    mapping, *report = output_of(script).splitlines()
    assert mapping == "{'widen<__half>': b'_Z5widenI6__halfEvPT_Pi'}"
    rows = {line.split()[0]: line for line in report}
    assert all(str(cuda_12_wheels) in rows[name] for name in ("nvrtc", "nvJitLink", "nvvm"))
    assert "CUDA 12." in rows["headers"]


@pytest.mark.nvidia_compiler
def test_a_mismatch_is_reported_with_its_remedy(cuda_12_wheels):
    script = f"""
        import ctypes
        ctypes.CDLL({str(cuda_12_wheels / "nvidia/nvjitlink/lib/libnvJitLink.so.12")!r})
        from cuspid import _info
        print(_info.report())
    """
    assert "cannot link all that NVRTC 13" in output_of(script)


@pytest.fixture
def old_linker(tmp_path):
    """Code that loads an nvJitLink which is too old to tell its version."""
    library = empty_library(tmp_path / "libnvJitLink.so.13")
    return f"import ctypes; ctypes.CDLL({str(library)!r})"


@pytest.mark.nvidia_compiler
def test_a_missing_linker_is_reported(old_linker):
    report = output_of(f"{old_linker}; from cuspid import _info; print(_info.report())")
    assert "nvJitLink 12.3 or later is not installed" in report


@pytest.mark.gpu
def test_the_driver_links_where_nvjitlink_cannot(old_linker):
    result = run_python(f"{old_linker}; from cuspid.core import Linker; print(Linker.which_backend())")
    assert result.stdout == "driver\n"
    assert "RuntimeWarning: the driver's linker is used" in result.stderr


@pytest.mark.nvidia_compiler
@pytest.mark.parametrize("has_nvrtc", [False, True])
def test_a_search_without_a_free_file_descriptor_is_not_remembered(has_nvrtc):
    script = f"""
        import contextlib, os, resource, cuspid, cuspid._errors
        from cuspid.core import Linker
        from cuspid import pathfinder
        if {has_nvrtc}:
            pathfinder.load_nvidia_dynamic_lib("nvrtc")
        build = lambda: cuspid.compile("#include <cuda_fp16.h>", arch="sm_80", cache=False)
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        held = []
        with contextlib.suppress(OSError):
            while True:
                held.append(os.open(os.devnull, os.O_RDONLY))
        for attempt in (build, Linker.which_backend):
            with contextlib.suppress(Exception):
                print("no error from", attempt())
        os.closerange(held[0], held[-1])
        print(build().code_type, Linker.which_backend())
    """
    assert output_of(script) == "cubin nvJitLink"

"""The CPU device's checks find each planted bug, and pass the same kernel without it."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import cuspid
from support import CUDAError, core, output_of

pytestmark = pytest.mark.cuspid_only

FILE = Path(__file__).with_name("bugs.cu")
SOURCE = FILE.read_text()
NAMES = re.findall(r"^KERNEL\((\w+)\)", SOURCE, re.MULTILINE)
KINDS = {
    "race": ("LAUNCH_FAILED", "data race"),
    "unset": ("LAUNCH_FAILED", "read of unset memory"),
    "bounds": ("ILLEGAL_ADDRESS", "out of bounds"),
    "barrier": ("LAUNCH_FAILED", "divergent barrier"),
}


def compile_bugs(**options):
    return core.Program(SOURCE, "c++", core.ProgramOptions(name="bugs.cu", **options)).compile("cubin", NAMES)


def launch_case(code, name, bug):
    arrays = cuspid.to_device(np.arange(256, dtype="i4")), cuspid.zeros(256, "i4"), cuspid.empty(256, "i4")
    config = core.LaunchConfig(grid=4, block=64, shmem_size=256, is_cooperative="grid_barrier" in name)
    core.launch(core.Device().default_stream, config, code.get_kernel(name), *arrays, bug)
    return arrays


def fault():
    """The text of the fault that the work so far has caused, or None. The CPU device then starts clean."""
    cuspid._core.load("testing")
    try:
        cuspid._core.raise_fault()
    except CUDAError as error:
        return str(error)
    return None


def fault_of(code, name, bug):
    _arrays = launch_case(code, name, bug)
    return fault()


def marked_lines(name):
    """Those in the kernel, and in the functions between it and the one before."""
    lines = SOURCE.splitlines()
    start = lines.index(f"KERNEL({name}) {{")
    earlier = max((i for i in range(start) if lines[i].startswith("KERNEL")), default=None)
    first = 0 if earlier is None else lines.index("}", earlier)
    return [i + 1 for i in range(first, lines.index("}", start)) if lines[i].endswith("// here")]


def misjudged(code):
    return [
        n
        for n in NAMES
        if fault_of(code, n, False) or KINDS[n.split("_")[0]][1] not in str(fault_of(code, n, True))
    ]


@pytest.fixture(scope="module")
def code():
    return compile_bugs(arch=f"sm_{core.Device().arch}")


@pytest.fixture(autouse=True, scope="module")
def needs_a_device():
    from support import device_count

    if device_count() == 0:
        pytest.skip("needs a GPU or CUSPID_DEVICE=cpu")


@pytest.mark.parametrize("name", NAMES)
def test_the_correct_kernel_passes(device, code, name):
    assert fault_of(code, name, False) is None


@pytest.mark.cpu_device
@pytest.mark.parametrize("name", NAMES)
def test_the_bug_is_found_with_its_threads_and_lines(device, code, name):
    kind = name.split("_")[0]
    status, words = KINDS[kind]
    error = str(fault_of(code, name, True))
    assert error.startswith(f"CUDA_ERROR_{status}")
    assert f"kernel '{name}'" in error
    assert words in error
    assert len(set(re.findall(r"block \(.*?\), thread \(.*?\)", error))) == 1 + (kind in ("race", "barrier"))
    assert marked_lines(name)
    for line in marked_lines(name):
        assert re.search(rf" bugs\.cu:{line}\b", error)


@pytest.mark.cpu_device
def test_code_for_a_debugger_is_checked_too(device):
    assert misjudged(compile_bugs(debug=True)) == []


def in_child(script, **environment):
    prelude = f"import runpy; globals().update(runpy.run_path({__file__!r})); core.Device().set_current()\n"
    return output_of(prelude + script, CUSPID_CPU_NVRTC=0, **environment)


@pytest.mark.cpu_device
@pytest.mark.skipif(not shutil.which("clang++"), reason="needs Clang")
@pytest.mark.parametrize("debug", [False, True])
def test_clang_gives_the_same_verdicts(debug):
    script = f"print(misjudged(compile_bugs(debug={debug})))"
    assert in_child(script, CUSPID_CPU_COMPILER="clang++") == "[]"


@pytest.mark.cpu_device
@pytest.mark.parametrize("threads", [1, 8])
def test_the_verdicts_do_not_depend_on_the_cores(code, tmp_path, threads):
    (tmp_path / "image").write_bytes(code.code)
    script = f"print(misjudged(core.ObjectCode.from_cubin({str(tmp_path / 'image')!r})))"
    assert in_child(script, CUSPID_CPU_THREADS=threads) == "[]"


@pytest.mark.cpu_device
def test_a_variable_turns_the_checks_off(code, tmp_path):
    (tmp_path / "image").write_bytes(code.code)
    script = f"""
names = "race_on_a_sum", "unset_sum", "barrier_in_both_branches"
for code in core.ObjectCode.from_cubin({str(tmp_path / "image")!r}), compile_bugs():
    print(*(fault_of(code, name, True) for name in names))
"""
    assert in_child(script, CUSPID_CPU_CHECKS=0).split() == ["None"] * 6

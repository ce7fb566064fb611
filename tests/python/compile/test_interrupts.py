import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from support import ON_CPU_DEVICE, output_of

pytestmark = pytest.mark.cuspid_only

# Each of these takes a compiler many seconds.
SLOW = """
constexpr int spin(int n) { int x = 0; for (int i = 0; i < 20000; ++i) x ^= i * n; return x; }
template <int N> struct Tree {
  static constexpr int value = Tree<2 * N>::value ^ Tree<2 * N + 1>::value ^ spin(N);
};
template <int N> requires(N >= 4096) struct Tree<N> { static constexpr int value = 0; };
__global__ void k(int* x) { *x = Tree<1>::value; }
"""
SCRIPT = """
import sys, cuspid
options = {"arch": "sm_80", "std": "c++20", "compiler": sys.argv[2]}
cuspid.compile("", **options)
try:
    print("started", flush=True)
    cuspid.compile(sys.argv[1], **options)
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize(
    ("compiler", "send"), [("nvrtc", os.kill), ("nvrtc", os.killpg), ("nvcc", os.killpg)]
)
def test_ctrl_c_ends_a_compile_and_leaves_nothing(tmp_path, compiler, send):
    if compiler == "nvcc" and (ON_CPU_DEVICE or not shutil.which("nvcc")):
        pytest.skip("needs nvcc")
    with subprocess.Popen(
        [sys.executable, "-c", SCRIPT, SLOW, compiler],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            assert child.stdout.readline() == "started\n"
            time.sleep(0.5)
            send(child.pid, signal.SIGINT)
            assert (child.communicate(timeout=10)[0], child.returncode) == ("interrupted\n", 0)
        finally:
            child.kill()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.nvidia_compiler
@pytest.mark.parametrize("is_cuda_12", [False, True])
def test_no_compiler_takes_a_signal_even_for_a_moment(request, is_cuda_12):
    """NVRTC up to 13.0 takes SIGINT and SIGTERM for all of its first compile, and restores other flags."""
    script = f"""
        import ctypes, signal, sys, threading
        sys.path.insert(0, {str(request.getfixturevalue("cuda_12_wheels")) if is_cuda_12 else ""!r})
        from ctypes import c_char, c_int, c_void_p
        from cuspid.core import Linker, Program

        class Action(ctypes.Structure):
            _fields_ = ("handler", c_void_p), ("mask", c_char * 128), ("flags", c_int), ("end", c_void_p)

        def handling(action=Action(), sigaction=ctypes.CDLL(None).sigaction):
            return tuple(
                (sigaction(number, None, ctypes.byref(action)), action.handler, action.flags)
                for number in signal.Signals
            )

        def work():
            ltoir = Program("__global__ void k() {{}}", "c++", dict(arch="sm_80")).compile("ltoir")
            Linker(ltoir, options=dict(arch="sm_80", link_time_optimization=True)).link("cubin")

        seen = {{handling()}}
        worker = threading.Thread(target=work)
        worker.start()
        while worker.is_alive():
            seen.add(handling())
            worker.join(0.001)
        print(len(seen | {{handling()}}))
    """
    assert output_of(script) == "1"

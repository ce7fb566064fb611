import os
import subprocess
import sys

import pytest

from support import CUDAError, output_of, target

Process = target("core.checkpoint").Process

CHILD = """
import numpy as np
from support import core, download, upload

device = core.Device(0)
device.set_current()
stream = device.create_stream()
buffer = upload(np.arange(1000, dtype=np.int64), stream)
print("ready", flush=True)
input()
print(download(buffer, stream, np.int64).sum(), flush=True)
"""


@pytest.fixture
def child():
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CHILD], env=environment, **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        yield process
        process.kill()


@pytest.mark.parametrize(
    ("pid", "error"),
    [(True, TypeError), ("1", TypeError), (1.0, TypeError), (0, ValueError), (-5, ValueError)],
)
def test_a_bad_pid_is_refused(pid, error):
    with pytest.raises(error, match="pid"):
        Process(pid)


def test_the_constructor_needs_no_driver():
    assert Process(12345).pid == 12345


@pytest.mark.cuspid_only  # NVIDIA's package asks for the driver first.
class TestArguments:
    @pytest.mark.parametrize(("timeout", "error"), [(-1, ValueError), (2**32, ValueError), (0.5, TypeError)])
    def test_a_bad_timeout_is_refused(self, timeout, error):
        with pytest.raises(error, match="timeout_ms"):
            Process(os.getpid()).lock(timeout)

    @pytest.mark.parametrize("uuid", ["", "ab" * 15, "ab" * 17, "g" * 32, "+1" * 16, "é" * 16])
    def test_a_bad_uuid_is_refused(self, uuid):
        with pytest.raises(ValueError, match="32 hex digits"):
            Process(os.getpid()).restore({"ab" * 16: uuid})

    def test_the_mapping_must_be_one(self):
        with pytest.raises(TypeError, match="must be a mapping"):
            Process(os.getpid()).restore([("ab" * 16, "ab" * 16)])


@pytest.mark.cpu_device
@pytest.mark.parametrize(
    ("version", "words"), [("12.4", "needs a driver for CUDA 12.8"), (None, "by this driver")]
)
def test_a_driver_without_checkpoints_says_so(version, words):
    script = """
        import os
        from cuspid.core.checkpoint import Process
        try:
            Process(os.getpid()).state
        except RuntimeError as error:
            print(error)
    """
    message = output_of(script, CUSPID_CPU_DRIVER_VERSION=version)
    assert "not supported" in message
    assert words in message


@pytest.mark.gpu
def test_a_child_is_running(child):
    process = Process(child.pid)
    assert process.state == "running"
    assert str(process.restore_thread_id) in os.listdir(f"/proc/{child.pid}/task")
    with pytest.raises(CUDAError):
        process.unlock()


@pytest.mark.gpu
def test_a_child_keeps_its_memory_through_a_round_trip(device, child):
    process = Process(child.pid)
    states = []
    for step in (lambda: process.lock(10_000), process.checkpoint, process.restore, process.unlock):
        try:
            step()
        except RuntimeError as error:
            pytest.skip(str(error))
        states.append(process.state)
    assert states == ["locked", "checkpointed", "locked", "running"]
    assert child.communicate("\n", timeout=20)[0] == "499500\n"

import gc
import sys
import threading

import numpy as np
import pytest

from support import compiled, core, download, output_of, pinned, upload

SOURCE = 'extern "C" __global__ void store(int* out, int value) { *out = value; }'


def test_kernel_outlives_its_program_and_code(stream):
    program = core.Program(SOURCE, "c++")
    kernel = program.compile("cubin").get_kernel("store")
    program.close()
    gc.collect()
    out = upload(np.int32([0]), stream)
    core.launch(stream, core.LaunchConfig(grid=1, block=1), kernel, out, np.int32(5))
    assert download(out, stream, np.int32) == 5


def test_buffer_outlives_its_stream(device, stream):
    first = device.create_stream()
    buffer = upload(np.int32([5]), first)
    first.close()
    assert download(buffer, stream, np.int32) == 5
    buffer.close()


@pytest.mark.cuspid_only
def test_script_ends_cleanly_with_live_objects_and_busy_daemon_threads(device):
    script = f"""
        import threading
        from cuspid.core import Device, LaunchConfig, Program, launch
        device = Device()
        kernel = Program({SOURCE!r}, "c++").compile("cubin").get_kernel("store")
        stream = device.create_stream()
        cycle = [stream.record(), device.allocate(64, stream=stream), stream, kernel]
        cycle.append(cycle)
        started = threading.Semaphore(0)
        def work():
            while True:
                own = device.create_stream()
                launch(own, LaunchConfig(grid=1, block=1), kernel, device.allocate(4, stream=own), 1)
                own.record().sync()
                started.release()
        for _ in range(4):
            threading.Thread(target=work, daemon=True).start()
        for _ in range(50):
            started.acquire()
        print("done")
    """
    assert [output_of(script) for _ in range(2)] == ["done", "done"]


@pytest.mark.cuspid_only
def test_failed_constructors_and_cycles_leave_nothing_behind(device, monkeypatch, tmp_path):
    unraisable = []
    monkeypatch.setattr(sys, "unraisablehook", unraisable.append)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    failing = [
        lambda: core.Program(None, "c++"),
        lambda: core.Program(SOURCE, "cobol"),
        lambda: core.LaunchConfig(grid=0, block=1),
        lambda: device.create_stream(options={"priority": 99}),
        core.Stream,
    ]
    for construct in failing:
        with pytest.raises((TypeError, ValueError, RuntimeError)):
            construct()
    cycle = [core.Program(SOURCE, "c++", {"debug": True})]
    cycle += [cycle, cycle[0].compile("cubin")]
    del cycle
    gc.collect()
    assert (unraisable, list(tmp_path.iterdir())) == ([], [])


def race(use, close):
    """Call `use` in a thread until `close` makes it fail, and return the failure."""
    failures, running = [], threading.Event()

    def work():
        try:
            while True:
                running.set()
                use()
        except Exception as error:
            failures.append(f"{type(error).__name__}: {error}")

    thread = threading.Thread(target=work)
    thread.start()
    running.wait()
    close()
    thread.join()
    return failures[0]


@pytest.mark.cuspid_only
@pytest.mark.parametrize("closed", ["Buffer", "Stream"])
def test_close_during_launches_lets_them_finish_or_says_so(device, closed):
    kernel, config = compiled(SOURCE).get_kernel("store"), core.LaunchConfig(grid=1, block=1)
    for _ in range(30):
        stream = device.create_stream()
        buffer = device.allocate(4, stream=stream)
        failure = race(
            lambda stream=stream, buffer=buffer: core.launch(stream, config, kernel, buffer, 1),
            (buffer if closed == "Buffer" else stream).close,
        )
        assert failure == f"RuntimeError: {closed} has been closed"
    device.sync()


@pytest.mark.cuspid_only
def test_close_during_a_compile_lets_it_finish_or_says_so(device):
    program = core.Program(SOURCE, "c++")
    assert race(lambda: program.compile("cubin"), program.close) == "RuntimeError: Program has been closed"


@pytest.mark.cuspid_only
def test_dropping_objects_leaves_another_librarys_capture_valid(device, stream):
    from cuspid.bindings import driver

    other = device.create_stream()
    garbage = [
        core.Program(SOURCE, "c++").compile("cubin").get_kernel("store"),
        core.DeviceMemoryResource(device, {}).allocate(64, stream=other),
        device.allocate(64, stream=other),
        pinned(np.zeros(1)),
        other.record(),
        device.create_stream(),
    ]
    driver.cuStreamBeginCapture(stream.handle, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL)
    garbage.clear()
    status, graph = driver.cuStreamEndCapture(stream.handle)
    assert status == driver.CUresult.CUDA_SUCCESS
    driver.cuGraphDestroy(graph)


def test_program_may_unload_a_library_whose_handle_it_took(device):
    script = f"""
        from support import core, target
        core.Device().set_current()
        code = core.Program({SOURCE!r}, "c++").compile("cubin")
        print(target("bindings.driver").cuLibraryUnload(code.handle)[0].name)
        del code
    """
    assert output_of(script) == "CUDA_SUCCESS"

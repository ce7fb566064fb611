import pickle
import textwrap
import uuid

import pytest

from support import core, output_of, target

POOLS = {
    "device": "core.DeviceMemoryResource(0, {'ipc_enabled': True, 'max_size': 1 << 26})",
    "pinned": "core.PinnedMemoryResource({'ipc_enabled': True, 'max_size': 1 << 26})",
}
PROLOGUE = """
import gc, multiprocessing, os, pickle, threading
import numpy as np, pytest
from support import core, download, Gate

def start():
    device = core.Device(0)
    device.set_current()
    return device.create_stream()

def run_child(*arguments):
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=child, args=(theirs, *arguments))
    process.start()
    theirs.close()
    return process, ours
"""


@pytest.fixture
def run_script(tmp_path, device):
    """Runs a script with `child` and `parent` functions from a file, which spawning needs."""

    def run(body):
        path = tmp_path / "script.py"
        path.write_text(
            PROLOGUE + textwrap.dedent(body) + "\nif __name__ == '__main__':\n    parent(start())\n"
        )
        return output_of(f"import runpy; runpy.run_path({str(path)!r}, run_name='__main__')")

    return run


@pytest.mark.gpu
@pytest.mark.cuspid_only
@pytest.mark.parametrize("pool", POOLS.values(), ids=POOLS)
def test_a_child_shares_a_pool_its_buffers_and_an_event(run_script, pool):
    script = f"""
        def child(pipe, pool):
            stream = start()
            assert pool.is_mapped and type(pool).from_registry(pool.uuid) is pool
            with pytest.raises(TypeError, match="mapped IPC-enabled memory resource"):
                pool.allocate(8, stream=stream)
            buffer, pickled, event = pipe.recv()
            twin = pickle.loads(pickled)
            assert buffer.is_mapped and buffer.memory_resource is pool and event.device is None
            stream.wait(event)
            pipe.send("waiting")
            seen = set(download(twin, stream).tolist())
            twin.close()
            buffer.fill(2, stream=stream)
            stream.sync()
            buffer.close()
            pipe.send(seen)

        def parent(stream):
            pool = {pool}
            buffer = pool.allocate(64, stream=stream)
            buffer.fill(0, stream=stream)
            stream.sync()
            process, pipe = run_child(pool)
            with Gate(stream):
                buffer.fill(1, stream=stream)
                event = stream.record(options={{"ipc_enabled": True}})
                pipe.send((buffer, pickle.dumps(buffer), event))
                pipe.recv()
            print(pipe.recv(), set(download(buffer, stream).tolist()))
            process.join()
    """
    assert run_script(script) == "{1} {2}"


@pytest.mark.gpu
@pytest.mark.cuspid_only
def test_imports_from_threads_slices_arrays_and_damaged_descriptors(run_script):
    script = f"""
        import cuspid

        def child(pipe, handle, descriptor, row):
            stream = start()
            pool = core.DeviceMemoryResource.from_allocation_handle(0, handle)
            assert pool is row.buffer.memory_resource
            seen = [cuspid.to_host(row).tolist()]
            def work():
                own = start()
                for _ in range(50):
                    with core.Buffer.from_ipc_descriptor(pool, descriptor, stream=own) as buffer:
                        assert buffer.copy_to(bytearray(64), stream=own) == b"\\7" * 64
                seen.append("ok")
            threads = [threading.Thread(target=work) for _ in range(4)]
            [thread.start() for thread in threads], [thread.join() for thread in threads]
            for payload, size, words in [
                (descriptor._payload[:9], 64, "expected at least 64"),
                (descriptor._payload + b"0", 64, "expected at most 64"),
                (descriptor._payload, 1 << 40, "mapped allocation extent"),
            ]:
                with pytest.raises(ValueError, match=words):
                    core.Buffer.from_ipc_descriptor(pool, descriptor._init(payload, size), stream=stream)
            pipe.send(seen)

        def parent(stream):
            pool = {POOLS["device"]}
            buffer = pool.allocate(64, stream=stream)
            buffer.fill(7, stream=stream)
            array = cuspid.Array(pool.allocate(16, stream=stream), (2, 2), "i4")
            array.copy_from(np.array([[1, 2], [3, 4]], "i4"), stream=stream)
            process, pipe = run_child(pool.allocation_handle, buffer.ipc_descriptor, array[1])
            print(pipe.recv())
            process.join()
    """
    assert run_script(script) == "[[3, 4], 'ok', 'ok', 'ok', 'ok']"


@pytest.mark.gpu
@pytest.mark.cuspid_only
def test_no_descriptor_leaks_on_either_side(run_script):
    script = f"""
        def growth(cycle):
            cycle()
            gc.collect()
            before = len(os.listdir("/proc/self/fd"))
            for _ in range(5):
                cycle()
            gc.collect()
            return len(os.listdir("/proc/self/fd")) - before

        def child(pipe):
            stream = start()
            def cycle():
                with pipe.recv():
                    pass
                core.Device().sync()
                pipe.send(None)
            pipe.send(growth(cycle))

        def parent(stream):
            process, pipe = run_child()
            def cycle():
                with {POOLS["device"]}.allocate(8, stream=stream) as buffer:
                    stream.sync()
                    pipe.send(buffer)
                    pipe.recv()
                stream.sync()
            print(growth(cycle) < 3, pipe.recv() < 3)  # multiprocessing closes its own a moment later.
            process.join()
    """
    assert run_script(script) == "True True"


@pytest.mark.gpu
@pytest.mark.cuspid_only
def test_a_pickled_pool_is_only_its_name(device):
    pool = core.DeviceMemoryResource(0, {"ipc_enabled": True})
    pickled, handle = pickle.dumps(pool), pool.allocation_handle
    assert pickle.loads(pickled) is pool
    assert core.DeviceMemoryResource.from_allocation_handle(0, handle) is pool
    with pytest.raises(TypeError):
        pickle.dumps(handle)
    handle.close()
    with pytest.raises(ValueError, match="closed"):
        int(handle)
    del pool
    with pytest.raises(RuntimeError, match="was not found"):
        pickle.loads(pickled)


@pytest.mark.gpu
def test_sending_under_the_fork_method_warns_once(device):
    script = """
        import multiprocessing.reduction, warnings
        from support import core
        multiprocessing.set_start_method("fork")
        core.Device().set_current()
        event = core.Device().create_stream().record(options={"ipc_enabled": True})
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            for _ in range(2):
                multiprocessing.reduction.ForkingPickler.dumps(event)
        print(["spawn" in str(warning.message) for warning in seen])
    """
    assert output_of(script) == "[True]"


def test_plain_pools_buffers_and_events_cannot_be_shared(device, stream):
    pool = core.DeviceMemoryResource(0, {})
    buffer = pool.allocate(8, stream=stream)
    for call in (
        lambda: pool.allocation_handle,
        lambda: buffer.ipc_descriptor,
        lambda: pickle.dumps(buffer),
        lambda: stream.record().ipc_descriptor,
    ):
        with pytest.raises(RuntimeError, match="not IPC-enabled"):
            call()
    with pytest.raises(RuntimeError, match="was not found"):
        pool.from_registry(uuid.uuid4())


def test_descriptors_are_made_only_by_the_library():
    with pytest.raises(RuntimeError, match="cannot be instantiated directly"):
        target("core._memory._ipc").IPCBufferDescriptor()


@pytest.mark.cuspid_only
def test_a_descriptor_pickled_in_format_1_loads_and_a_later_format_is_refused():
    stored = "ccuspid.core._pickles\nload_shared\n(I{}\nVIPCBufferDescriptor\nC\x02abI64\nI8\ntR."
    descriptor = pickle.loads(stored.format(1).encode())
    assert (descriptor.size, pickle.loads(pickle.dumps(descriptor))) == (64, descriptor)
    with pytest.raises(pickle.UnpicklingError, match="format 2"):
        pickle.loads(stored.format(2).encode())


@pytest.mark.gpu
def test_a_child_maps_virtual_memory(run_script):
    script = """
        def child(pipe, first):
            stream = start()
            for buffer in first, pipe.recv():
                assert buffer.is_mapped and type(buffer) is core.VirtualMemoryBuffer
                buffer.fill(3, stream=stream)
            stream.sync()

        def parent(stream):
            multiprocessing.set_start_method("spawn")  # NVIDIA's package would warn of the default.
            resource = core.VirtualMemoryResource(0)
            buffers = [resource.allocate(1, stream=stream) for _ in range(2)]
            process, pipe = run_child(buffers[0])
            pipe.send(buffers[1])
            process.join()
            print(process.exitcode, *(set(download(buffer, stream).tolist()) for buffer in buffers))
    """
    assert run_script(script) == "0 {3} {3}"


@pytest.mark.gpu
@pytest.mark.cuspid_only
def test_a_copy_lands_although_its_buffer_was_the_last_to_hold_the_imported_pool(run_script):
    script = f"""
        def child(pipe):
            stream = start()
            source = stream.device.allocate(1 << 20, stream=stream)
            source.fill(5, stream=stream)
            stream.sync()
            buffer = pipe.recv()
            with Gate(stream) as gate:
                buffer.copy_from(source, stream=stream)
                threading.Timer(0.2, gate.open).start()
                buffer.close()
                del buffer
                gc.collect()
            stream.device.sync()

        def parent(stream):
            buffer = {POOLS["device"]}.allocate(1 << 20, stream=stream)
            stream.sync()
            process, pipe = run_child()
            pipe.send(buffer)
            process.join()
            print(process.exitcode, set(download(buffer, stream).tolist()))
    """
    assert run_script(script) == "0 {5}"

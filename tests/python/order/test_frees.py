"""Memory is never used again while queued work may touch it, and a free blocks nothing."""

import weakref

import numpy as np
import pytest

import cuspid
from support import Gate, core, download, output_of, run_python

RESOURCES = {
    "pool": lambda device: device.memory_resource,
    "cache": lambda device: core.CachingMemoryResource(device),
    "pinned pool": lambda device: core.PinnedMemoryResource(),
    "legacy pinned": lambda device: core.LegacyPinnedMemoryResource(),
}


def test_temporary_arrays_keep_their_values(k, s):
    out = cuspid.zeros((6, 4), "f4")
    k.stall(s)
    for i in range(6):
        k.copy(cuspid.to_device(np.full(4, i, "f4")), out[i], stream=s)
    assert cuspid.to_host(out)[:, 0].tolist() == list(range(6))


@pytest.mark.parametrize("name", RESOURCES)
def test_so_do_the_buffers_of_any_resource(k, s, t, device, name):
    resource, out = RESOURCES[name](device), device.allocate(6 * 16, stream=s)
    k.stall(s)
    for i in range(6):
        buffer = resource.allocate(16, stream=t)
        buffer.fill(i, stream=t)
        t.sync()
        out[16 * i : 16 * i + 16].copy_from(buffer, stream=s)
    assert download(out, s)[::16].tolist() == list(range(6))


@pytest.mark.parametrize("cached", [False, True])
def test_pinned_memory_is_idle_before_the_host_gets_it_again(k, s, device, cached):
    pool, out = core.PinnedMemoryResource(), device.allocate(6 * 16, stream=s)
    resource = core.CachingMemoryResource(pool) if cached else pool
    resource.allocate(16, stream=s).close()
    s.sync()
    k.stall(s)
    for i in range(6):
        buffer = resource.allocate(16, stream=s)
        np.asarray(buffer)[:] = i
        out[16 * i : 16 * i + 16].copy_from(buffer, stream=s)
        buffer.close()
    assert download(out, s)[::16].tolist() == list(range(6))


@pytest.mark.parametrize("name", RESOURCES)
def test_a_free_blocks_neither_the_host_nor_a_stream(k, s, t, device, name):
    buffer = RESOURCES[name](device).allocate(16, stream=t)
    t.sync()
    with Gate(s):
        buffer.fill(1, stream=s)
        buffer.close()
        t.sync()
        assert not s.is_done


def test_a_resource_gets_its_memory_back_by_the_time_the_work_is_waited_for(k, s, t, device):
    class Counting(core.MemoryResource):
        is_device_accessible, is_host_accessible, device_id = True, False, 0

        def allocate(self, size, *, stream):
            self.live = device.allocate(size, stream=stream)
            return core.Buffer.from_handle(self.live.handle, size, self, stream=stream)

        def deallocate(self, ptr, size, *, stream):
            self.live.close(stream)

    resource = Counting()
    with Gate(s):
        resource.allocate(16, stream=t).fill(0, stream=s)
        assert not resource.live.is_closed
    assert resource.live.is_closed


def test_the_owner_of_borrowed_memory_outlives_its_work(k, s, device):
    owner = device.allocate(16, stream=s)
    alive = weakref.ref(owner)
    with Gate(s):
        core.Buffer.from_handle(owner.handle, 16, owner=owner).fill(0, stream=s)
        del owner
        assert alive() is not None
    assert alive() is None


def test_unpinning_waits_since_the_host_keeps_the_memory(k, s):
    host = np.zeros(1024, "f4")
    with cuspid.pin(host) as pinned:
        k.stall(s)
        k.put(pinned[:4], 2, stream=s)
    assert host[:4].tolist() == [2] * 4


def test_a_partly_pinned_array_is_copied_but_is_no_argument(k):
    host = np.arange(1 << 16, dtype="f4")
    with cuspid.pin(host[:4096]):
        x = cuspid.to_device(host)
        host[:] = 0
        x.copy_to(host)
        assert host[-1] == len(host) - 1
        with pytest.raises(TypeError, match="cannot reach"):
            k.code.get_kernel("put")(host, 0, grid=1, block=1)
        k.put(host[:4], 5)
        assert cuspid.to_host(host[:4]).tolist() == [5] * 4


@pytest.mark.cpu_device
def test_memory_that_is_cached_or_waits_for_work_is_reclaimed_before_running_out():
    script = """
        import cuspid, cuspid.core
        stall = "__global__ void stall(char*) { for (long long t = clock64(); clock64() - t < 50000000;) {} }"
        stall = cuspid.compile(stall).get_kernel("stall")
        small = [cuspid.empty(1 << 20, "u1") for _ in range(24)]
        del small
        stall(cuspid.empty(30 << 20, "u1"), grid=1, block=1, stream=cuspid.core.Device().create_stream())
        print(cuspid.empty(56 << 20, "u1").size >> 20)
    """
    assert output_of(script, CUSPID_CPU_MEMORY_MIB=64) == "56"


@pytest.mark.gpu
def test_what_arrays_leave_in_the_pool_is_bounded(k, device):
    pool, total = device.memory_resource, device.memory_info.total
    arrays = [cuspid.empty(total // 16, "u1") for _ in range(3)]
    del arrays
    device.sync()
    assert pool.attributes.reserved_mem_current - pool.attributes.used_mem_current < total // 12


@pytest.mark.parametrize("queue", ["s.callback(save)", "graph.launch(s)"])
def test_a_queued_callback_runs_before_the_program_ends(k, queue):
    script = f"""
        import cuspid, cuspid.core
        s = cuspid.core.Device().create_stream()
        save = lambda: print("saved")
        with s.capture() as graph:
            s.callback(save)
        cuspid.compile({k.source!r}).get_kernel("stall")(300_000_000, grid=1, block=1, stream=s)
        {queue}
    """
    assert output_of(script) == "saved"


def test_the_end_of_a_program_waits_for_a_slow_callback_and_says_so(device):
    script = """
        import time, cuspid
        s = cuspid.Device().create_stream()
        s.callback(lambda: time.sleep(5.5))
        s.callback(lambda: print("saved"))
    """
    ended = run_python(script)
    assert (ended.returncode, ended.stdout) == (0, "saved\n") and "waiting for queued" in ended.stderr

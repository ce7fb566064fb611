import time

import numpy as np
import pytest

from support import CUDAError, compiled, core, download, host_view, output_of, target

MIB = 1 << 20
SOURCE = 'extern "C" __global__ void mark(unsigned char* x) { x[threadIdx.x] = 7; }'
POOLS = {
    "device": lambda options: core.DeviceMemoryResource(0, options),
    "pinned": lambda options: core.PinnedMemoryResource(options),
    "managed": lambda options: core.ManagedMemoryResource(options),
}


# In cuda.core no device can reach a pinned pool.
@pytest.fixture(params=["device", pytest.param("pinned", marks=pytest.mark.cuspid_only), "managed"])
def make_pool(request, device):
    return POOLS[request.param]


@pytest.mark.parametrize("options", [None, {}])
def test_kernels_can_use_every_pool(make_pool, stream, options):
    pool = make_pool(options)
    assert pool.is_handle_owned == (options is not None)
    assert (pool.is_ipc_enabled, pool.is_mapped, pool.uuid) == (False, False, None)
    buffer = pool.allocate(4, stream=stream)
    assert buffer.memory_resource is pool
    core.launch(stream, core.LaunchConfig(grid=1, block=4), compiled(SOURCE).get_kernel("mark"), buffer)
    assert download(buffer, stream).tolist() == [7] * 4
    if pool.is_host_accessible:
        assert host_view(buffer).tolist() == [7] * 4


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("device", (False, False, 0)), ("pinned", (True, False, -1)), ("managed", (True, True, -1))],
)
def test_a_pool_says_who_can_reach_its_memory(stream, kind, expected):
    buffer = POOLS[kind]({}).allocate(4, stream=stream)
    assert (buffer.is_host_accessible, buffer.is_managed, buffer.device_id) == expected


def test_buffers_outlive_their_closed_pool(make_pool, stream, capfd):
    pool = make_pool({})
    buffer = pool.allocate(4, stream=stream)
    pool.close()
    pool.close()
    assert (pool.is_closed, int(pool.handle)) == (True, 0)
    with pytest.raises(RuntimeError, match="has been closed"):
        pool.allocate(4, stream=stream)
    buffer.fill(3, stream=stream)
    assert download(buffer, stream).tolist() == [3] * 4
    buffer.close()
    assert capfd.readouterr().err == ""


def test_options_of_another_type_are_refused(make_pool):
    with pytest.raises(TypeError, match="must be provided as an object"):
        make_pool(3)
    with pytest.raises(TypeError):
        make_pool({"colour": 1})


def test_attributes_are_live(stream):
    pool = core.DeviceMemoryResource(0, {})
    attributes = pool.attributes
    assert (attributes.used_mem_current, attributes.reuse_allow_opportunistic) == (0, True)
    buffer = pool.allocate(MIB, stream=stream)
    assert attributes.reserved_mem_current >= attributes.used_mem_current == MIB
    buffer.close()
    stream.sync()
    assert (attributes.used_mem_current, attributes.used_mem_high) == (0, MIB)
    attributes.used_mem_high, attributes.release_threshold, attributes.reuse_allow_opportunistic = 0, 7, False
    assert (attributes.used_mem_high, attributes.release_threshold) == (0, 7)
    assert not attributes.reuse_allow_opportunistic
    with pytest.raises(AttributeError):
        attributes.used_mem_current = 0
    with pytest.raises(AttributeError, match="may only be set to zero"):
        attributes.used_mem_high = 1
    assert core.DeviceMemoryResource(0).attributes.release_threshold == 2**64 - 1


def test_a_sync_trims_a_pool_to_its_threshold(stream):
    pool = core.DeviceMemoryResource(0, {})
    pool.allocate(MIB, stream=stream).close()
    time.sleep(0.01)  # A stream that is idle already is the case that a query would miss.
    stream.sync()
    assert pool.attributes.reserved_mem_current == 0


@pytest.mark.cuspid_only
def test_a_pool_keeps_memory_up_to_its_threshold_until_it_is_trimmed(stream):
    pool = core.DeviceMemoryResource(0, {})
    pool.set_release_threshold(2**64 - 1)
    pool.allocate(MIB, stream=stream).close()
    stream.sync()
    assert pool.attributes.reserved_mem_current >= MIB
    pool.trim()
    assert pool.attributes.reserved_mem_current == 0


@pytest.mark.cuspid_only
def test_out_of_memory_gives_the_bytes_asked_for_and_free(device, stream):
    with pytest.raises(
        CUDAError, match=r"allocate 1125899906842624 bytes; device 0 has \d+ of \d+ bytes free"
    ) as raised:
        device.allocate(2**50, stream=stream)
    assert type(raised.value) is core.CUDAOutOfMemoryError
    with pytest.raises(CUDAError, match=f"max_size is {64 * MIB}"):
        core.DeviceMemoryResource(0, {"max_size": 64 * MIB}).allocate(256 * MIB, stream=stream)
    with pytest.raises(CUDAError, match=r"the host has \d+"):
        core.PinnedMemoryResource({"max_size": 64 * MIB}).allocate(256 * MIB, stream=stream)


def wait_until_unused(pool):
    """A free that met a capture is tried again by a background thread."""
    while pool.attributes.used_mem_current:
        time.sleep(0.001)


def test_a_pool_refuses_a_capturing_stream(device):
    pool = core.DeviceMemoryResource(0, {})
    builder = device.create_graph_builder().begin_building()
    with pytest.raises(RuntimeError, match="capturing stream"):
        pool.allocate(4, stream=builder)
    builder.end_building()


@pytest.mark.cuspid_only
def test_pool_calls_during_a_capture_leave_it_valid_and_lose_nothing(device, stream, capfd):
    pool = core.DeviceMemoryResource(0, {})
    dropped, written = pool.allocate(MIB, stream=stream), device.allocate(4, stream=stream)
    other = device.create_stream()
    builder = stream.create_graph_builder().begin_building("global")
    dropped.close()
    pool.allocate(MIB, stream=other).close()
    written.fill(5, stream=builder)
    builder.end_building().complete().launch(stream)
    assert download(written, stream).tolist() == [5] * 4
    wait_until_unused(pool)
    assert capfd.readouterr().err == ""


@pytest.mark.cuspid_only
def test_a_free_during_the_capture_of_another_library_leaves_it_valid(device, stream, capfd):
    driver = target("bindings.driver")
    pool = core.DeviceMemoryResource(0, {})
    buffers = [pool.allocate(MIB, stream=where) for where in (stream, device.create_stream())]
    buffers.append(core.LegacyPinnedMemoryResource().allocate(8, stream=device.create_stream()))
    driver.cuStreamBeginCapture(stream.handle, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL)
    buffers.clear()
    status, graph = driver.cuStreamEndCapture(stream.handle)
    assert (status, driver.cuGraphDestroy(graph)) == (0, (0,))
    wait_until_unused(pool)
    assert capfd.readouterr().err == ""


def test_pinned_pools_know_their_numa_node(device):
    assert core.PinnedMemoryResource().numa_id == -1
    assert core.PinnedMemoryResource({"numa_id": 0}).numa_id == 0
    with pytest.raises(ValueError, match="must be >= 0"):
        core.PinnedMemoryResource({"numa_id": -2})


def test_legacy_pinned_memory_needs_no_stream(device):
    resource = core.LegacyPinnedMemoryResource()
    assert resource.allocate(0).handle == 0
    buffer = resource.allocate(8)
    assert (buffer.is_host_accessible, buffer.is_device_accessible, buffer.is_managed) == (True, True, False)
    assert resource.device_id == -1


def test_a_pool_skips_its_own_device_as_a_peer(device):
    pool = core.DeviceMemoryResource(0, {})
    pool.peer_accessible_by = [0, device]
    assert pool.peer_accessible_by == set()
    assert 0 not in pool.peer_accessible_by
    with pytest.raises(ValueError, match="99"):
        pool.peer_accessible_by.add(99)


@pytest.mark.cpu_device
def test_peer_access_is_a_live_set():
    script = """
        from cuspid.core import Device, DeviceMemoryResource
        pool = DeviceMemoryResource(1, {})
        peers = pool.peer_accessible_by
        def show(): print(sorted(map(int, peers)), end="")
        pool.peer_accessible_by = (0, 1, Device(2)); show()
        peers.discard(0); peers.discard("no device"); show()
        pool.peer_accessible_by ^= {2, 3}; show()
        peers |= {0}; peers &= {0, 2}; show()
        assert 0 in peers and Device(0) in peers and peers | {Device(3)} == {Device(0), Device(3)}
        peers.clear(); show()
    """
    assert output_of(script, CUSPID_CPU_DEVICES=4) == "[0, 2][2][3][0][]"


def batch(device, stream, count):
    return [device.allocate(4 + i, stream=stream) for i in range(count)]


@pytest.mark.parametrize("how", ["none", "one", "each"])
def test_a_batch_copies_every_pair(device, stream, how):
    utils = target("core.utils")
    hint = utils.CopyOptions(src_location_hint=device, overlap_mode="prefer_overlap_with_compute")
    sources, destinations = batch(device, stream, 3), batch(device, stream, 3)
    for i, source in enumerate(sources):
        source.fill(i, stream=stream)
    options = {"none": None, "one": hint, "each": [hint, utils.CopyOptions(), hint]}[how]
    utils.copy_batch(stream, sources, destinations, options=options)
    assert [download(b, stream).tolist() for b in destinations] == [[i] * (4 + i) for i in range(3)]


def test_bad_batches_and_options_are_refused(device, stream):
    utils = target("core.utils")
    a, b = batch(device, stream, 2)
    for error, call in [
        (ValueError, lambda: utils.copy_batch(stream, [a], [a, b])),
        (ValueError, lambda: utils.copy_batch(stream, [a], [b])),
        (ValueError, lambda: utils.copy_batch(stream, [], [])),
        (ValueError, lambda: utils.copy_batch(stream, [a, b], [a, b], options=[utils.CopyOptions()])),
        (TypeError, lambda: utils.copy_batch(stream, a, a)),
        (TypeError, lambda: utils.copy_batch(core.LEGACY_DEFAULT_STREAM, [a], [a])),
        (TypeError, lambda: a.copy_to(stream=core.LEGACY_DEFAULT_STREAM, options=utils.CopyOptions())),
        (TypeError, lambda: a.copy_to(stream=stream, options="any")),
    ]:
        with pytest.raises(error):
            call()
    with pytest.raises(ValueError, match="invalid src_access_order"):
        utils.CopyOptions("never")
    assert utils.CopyOptions("any").src_access_order is utils.MemcpySrcAccessOrder.ANY


@pytest.mark.cuspid_only
def test_a_source_read_during_the_call_can_be_reused_at_once(device, stream):
    values = np.full(8, 3, np.uint8)
    buffer = device.allocate(8, stream=stream)
    source = core.Buffer.from_handle(values.ctypes.data, 8, owner=values)
    buffer.copy_from(source, stream=stream, options={"src_access_order": "during_api_call"})
    values[:] = 0
    assert download(buffer, stream).tolist() == [3] * 8


@pytest.mark.cpu_device
def test_an_old_driver_copies_a_batch_one_by_one():
    script = """
        import cuspid
        from cuspid.core import Device
        from cuspid.core.utils import CopyOptions, copy_batch
        stream = Device().create_stream()
        a, b = cuspid.to_device([1, 2], stream=stream), cuspid.empty(2, int, stream=stream)
        copy_batch(stream, [a], [b], options=CopyOptions("any"))
        print(cuspid.to_host(b, stream=stream))
        try:
            copy_batch(stream, [a], [b], options=CopyOptions("during_api_call"))
        except RuntimeError as error:
            print("13.0" in str(error))
    """
    assert output_of(script, CUSPID_CPU_DRIVER_VERSION="12.4") == "[1 2]\nTrue"


def test_attributes_keep_their_pool(device):
    pool = core.DeviceMemoryResource(device, core.DeviceMemoryResourceOptions())
    attributes = pool.attributes
    assert attributes is pool.attributes
    pool.close()
    del pool
    assert attributes.used_mem_current == 0
    names = [field.partition("=")[0] for field in repr(attributes).partition("(")[2].split(", ")]
    assert names == sorted(names)


@pytest.mark.cuspid_only
@pytest.mark.parametrize("size", [256 * MIB, 2**46])
def test_a_failed_allocation_leaves_nothing_in_the_pool(device, stream, size):
    pool = core.DeviceMemoryResource(0, {"max_size": 64 * MIB})
    pool.set_release_threshold(2**60)
    pool.allocate(MIB, stream=stream).close()
    stream.sync()
    with pytest.raises(core.CUDAOutOfMemoryError):
        pool.allocate(size, stream=stream)
    assert pool.attributes.reserved_mem_current == 0

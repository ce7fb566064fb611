import gc
import threading

import numpy as np
import pytest

from support import CUDAError, compiled, core, download, output_of, target, upload

SOURCE = """
extern "C" __global__ void note_multiprocessor(int* used) {
  unsigned id;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  used[id] = 1;
  __nanosleep(20000);
}
"""


def multiprocessors_used(stream):
    used = upload(np.zeros(1024, np.int32), stream)
    kernel = compiled(SOURCE).get_kernel("note_multiprocessor")
    core.launch(stream, core.LaunchConfig(grid=1024, block=1024), kernel, used)
    return set(np.flatnonzero(download(used, stream, np.int32)))


def split(device, count, **options):
    return device.resources.sm.split(core.SMResourceOptions(count=count), **options)


def green_context(device, count=8):
    return device.create_context(core.ContextOptions(resources=split(device, count)[0]))


def has_workqueues():
    return target("core._utils.version").driver_version() >= (13, 1)


@pytest.mark.parametrize("name", ["DeviceResources", "SMResource", "WorkqueueResource"])
def test_resources_come_only_from_factories(name):
    with pytest.raises(RuntimeError, match="cannot be instantiated directly"):
        getattr(core, name)()


@pytest.mark.parametrize(
    ("fields", "words"), [({"concurrency_limit": 0}, "must be >= 1"), ({"sharing_scope": "all"}, "'all'")]
)
def test_workqueue_options_check_themselves(fields, words):
    with pytest.raises(ValueError, match=words):
        core.WorkqueueResourceOptions(**fields)


@pytest.mark.parametrize("options", [None, {"resources": None}])
def test_a_context_needs_resources(device, options):
    with pytest.raises(ValueError, match="resources must be provided"):
        device.create_context(options)


def test_a_context_refuses_empty_and_foreign_resources(device):
    with pytest.raises(ValueError):
        device.create_context(core.ContextOptions(resources=[]))
    with pytest.raises(TypeError, match="int"):
        device.create_context(core.ContextOptions(resources=[8]))


def test_the_primary_context_is_not_green(device):
    assert not device.context.is_green
    with pytest.raises(RuntimeError, match="only supported on green contexts"):
        device.context.create_stream()


@pytest.mark.gpu
class TestOnHardware:
    def test_the_device_offers_all_its_multiprocessors(self, device, stream):
        for owner in (device, device.context, stream):
            assert owner.resources.sm.sm_count == device.properties.multiprocessor_count

    def test_two_contexts_run_on_disjoint_multiprocessors(self, device):
        groups, rest = split(device, [16, 16])
        assert [group.sm_count for group in groups] == [16, 16]
        assert rest.sm_count == device.properties.multiprocessor_count - 32
        contexts = [device.create_context(core.ContextOptions(resources=[group])) for group in groups]
        first, second = (multiprocessors_used(context.create_stream()) for context in contexts)
        assert (len(first), len(second)) == (16, 16)
        assert first.isdisjoint(second)

    def test_groups_of_one_split_combine(self, device):
        context = device.create_context(core.ContextOptions(resources=split(device, [8, 8])[0]))
        assert context.resources.sm.sm_count == context.create_stream().resources.sm.sm_count == 16

    def test_a_context_can_be_split_again(self, device):
        groups, _ = green_context(device, 32).resources.sm.split(core.SMResourceOptions(count=8))
        inner = device.create_context(core.ContextOptions(resources=groups))
        assert len(multiprocessors_used(inner.create_stream())) == 8

    def test_a_dry_run_tells_sizes_but_makes_no_context(self, device):
        groups, _ = split(device, 16, dry_run=True)
        with pytest.raises(ValueError, match="dry-run SMResource"):
            device.create_context(core.ContextOptions(resources=groups))

    @pytest.mark.cuspid_only
    @pytest.mark.parametrize("count", [100_000, [64] * 64])
    def test_asking_for_too_much_names_what_there_is(self, device, count):
        with pytest.raises(CUDAError, match=f"{device.properties.multiprocessor_count} SMs.*cannot be split"):
            split(device, count)

    def test_creation_leaves_the_current_context_alone(self, device):
        primary = device.context
        context = green_context(device)
        assert context.is_green
        assert device.context == primary != context

    def test_streams_made_while_it_is_current_belong_to_it(self, device):
        context = green_context(device)
        previous = device.set_current(context)
        try:
            stream = device.create_stream()
            assert device.context.is_green
            with pytest.raises(RuntimeError, match="while it is current"):
                context.close()
        finally:
            assert device.set_current(previous) == context
        assert stream.context == context
        assert len(multiprocessors_used(stream)) == 8

    def test_streams_must_be_non_blocking(self, device):
        with pytest.raises(ValueError, match="must be non-blocking"):
            green_context(device).create_stream(core.StreamOptions(nonblocking=False))

    def test_a_stream_keeps_its_context(self, device):
        context = green_context(device)
        stream = context.create_stream()
        context.close()
        assert context.handle is None
        assert stream.context.is_green
        assert len(multiprocessors_used(stream)) == 8

    @pytest.mark.cuspid_only
    def test_a_thread_keeps_its_current_context(self, device):
        used = []

        def work():
            core.Device(0).set_current(green_context(device))
            gc.collect()
            used.append(multiprocessors_used(core.Device(0).default_stream))
            core.Device(0).sync()

        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        assert len(used[0]) == 8

    @pytest.mark.cuspid_only
    def test_a_borrowed_stream_finds_its_green_context(self, device):
        stream = green_context(device).create_stream()
        assert core.Stream.from_handle(int(stream.handle)).context == stream.context

    @pytest.mark.cuspid_only
    def test_a_cooperative_grid_is_limited_by_the_share(self, device):
        stream = green_context(device).create_stream()
        config = core.LaunchConfig(grid=17, block=1024, is_cooperative=True)
        with pytest.raises(ValueError, match="each of 8 multiprocessors"):
            core.launch(stream, config, compiled(SOURCE).get_kernel("note_multiprocessor"), None)

    @pytest.mark.cuspid_only
    def test_a_graph_keeps_to_its_share_and_closes_quietly(self, device, capfd):
        stream = green_context(device).create_stream()
        used = upload(np.zeros(1024, np.int32), stream)
        kernel = compiled(SOURCE).get_kernel("note_multiprocessor")
        with stream.capture() as graph:
            core.launch(stream, core.LaunchConfig(grid=1024, block=1024), kernel, used)
        for _ in range(3):
            graph.launch(stream)
        graph.close()
        assert download(used, stream, np.int32).sum() == 8
        assert capfd.readouterr().err == ""

    def test_workqueues_work_or_name_the_driver_needed(self, device):
        if has_workqueues():
            workqueue = device.resources.workqueue
            workqueue.configure(core.WorkqueueResourceOptions("green_ctx_balanced", 2))
            context = device.create_context(core.ContextOptions([*split(device, 8)[0], workqueue]))
            assert context.resources.workqueue.concurrency_limit == 2
        else:
            with pytest.raises(RuntimeError, match=r"13\.1"):
                _ = device.resources.workqueue
            with pytest.raises(RuntimeError, match=r"13\.1"):
                split(device, [8, 16])

    def test_a_script_may_end_with_a_green_context_current(self):
        script = """
            from support import core
            device = core.Device(0)
            device.set_current()
            groups, _ = device.resources.sm.split(core.SMResourceOptions(count=8))
            device.set_current(device.create_context(core.ContextOptions(groups)))
            stream = device.create_stream()
            print(stream.context.is_green)
        """
        assert output_of(script) == "True"

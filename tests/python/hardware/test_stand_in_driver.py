"""What needs a newer driver than the test machines have, two GPUs, or a device without memory pools."""

import pytest

pytestmark = pytest.mark.cpu_device  # Only so that they run once, where the build's headers are.

SETUP = """
import ctypes
library = ctypes.CDLL({library!r})
from cuspid.core import ContextOptions, Device, checkpoint

device = Device(0)

def split(dry_run=False, **options):
    return device.resources.sm.split(options, dry_run=dry_run)

def sizes(**options):
    groups, rest = split(**options)
    return [group.sm_count for group in groups], rest.sm_count
"""


@pytest.fixture(scope="module")
def drivers(stand_in, interpreter):
    setup = SETUP.format(library=str(stand_in("driver.cpp", "libcuda.so.1")))
    started = {
        version: interpreter(CUSPID_DEVICE="gpu", STAND_IN_VERSION=version) for version in ("12080", "13010")
    }
    assert [ask(setup, "library.standInLiveContexts()") for ask in started.values()] == [0, 0]
    return started


@pytest.fixture
def new(drivers):
    return drivers["13010"]


@pytest.fixture
def old(drivers):
    return drivers["12080"]


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("count=16", ([16], 48)),
        ("count=None", ([64], 0)),
        ("count=(8, 24, None)", ([8, 24, 32], 0)),
        ("count=[2, 6], coscheduled_sm_count=2", ([2, 6], 56)),
        ("count=[8, 10], backfill=[False, True]", ([8, 10], 46)),
    ],
)
def test_structured_splits(new, options, expected, dry_run):
    assert new(f"sizes({options}, dry_run={dry_run})") == expected


def test_an_older_driver_splits_evenly_and_rounds_up(old):
    assert old("sizes(count=[10, 10])") == ([16, 16], 32)
    assert "64 SMs, which sit together in runs of 8, cannot be split" in old("sizes(count=[32] * 3)")


@pytest.mark.parametrize(
    "code", ["sizes(count=[8, 16])", "sizes(count=8, coscheduled_sm_count=2)", "device.resources.workqueue"]
)
def test_an_older_driver_names_the_version_needed(old, code):
    assert "needs a driver for CUDA 13.1 or later; this one supports 12.8" in old(code)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("sizes(count=8, backfill=[True])", "count is scalar"),
        ("sizes(count=[8, 8], coscheduled_sm_count=[2])", "expected 2"),
        ("sizes(count=[8, -8])", "count must be non-negative, got -8"),
        ("sizes(count=[])", "count is empty"),
        ("sizes(count=2**40)", "count must be in"),
        ("split(count=8, dry_run=True)[0][0].split(None)", "dry-run SMResource"),
        ("device.create_context({'resources': split(count=8, dry_run=True)[0]})", "dry-run SMResource"),
        ("device.create_context({'resources': [split(count=64)[1]]})", "0 SMs"),
        ("Device(1).create_context({'resources': split(count=8)[0]})", "device 0, not to device 1"),
        (
            "Device(1).create_context({'resources': [device.resources.workqueue]})",
            "device 0, not to device 1",
        ),
    ],
)
def test_bad_requests_are_value_errors(new, code, words):
    answer = new(code)
    assert answer.startswith("ValueError")
    assert words in answer


def test_a_context_gets_the_configured_workqueue_and_is_destroyed(new):
    assert new(
        "queue = device.resources.workqueue",
        "queue.configure({'concurrency_limit': 2})",
        "queue.configure({'sharing_scope': 'green_ctx_balanced'})",
        "context = device.create_context(ContextOptions([*split(count=8)[0], queue]))",
        "seen = context.resources.workqueue",
        "seen.concurrency_limit, str(seen.sharing_scope), seen.device is device",
    ) == (2, "green_ctx_balanced", True)
    assert new("library.standInLiveContexts()") == 1
    assert new("context.close()", "library.standInLiveContexts()") == 0
    assert new("device.resources.workqueue.concurrency_limit") == 8


def test_a_restore_passes_its_gpu_mapping(new, old):
    code = (
        "from cuspid.bindings.driver import CUuuid",
        "third = CUuuid()",
        "ctypes.memmove(third.getPtr(), b'c' * 16, 16)",
        "library.standInRestoredPairs.restype = ctypes.c_char_p",
        "checkpoint.Process(7).restore({'61' * 16: '6262-' * 8, third: '4A' * 16})",
        "library.standInRestoredPairs()",
    )
    assert new(*code) == b"a" * 16 + b"b" * 16 + b"c" * 16 + b"J" * 16
    assert "needs a driver for CUDA 13.0" in old(*code)
    assert old("checkpoint.Process(7).restore({})") is None


def test_a_device_without_pools_allocates_plain_memory(old):
    allocate = "buffer = device.allocate(100, stream=device.default_stream)"
    assert old(allocate, "buffer.size, buffer.device_id, buffer.is_host_accessible") == (100, 0, False)
    assert old("library.standInLiveAllocations()") == 1
    assert old("buffer.close()", "library.standInLiveAllocations()") == 0

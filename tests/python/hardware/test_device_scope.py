import threading

import pytest

from support import core, output_of

pytestmark = pytest.mark.cuspid_only

PRELUDE = """
    from cuspid.bindings import driver
    from cuspid.core import Device

    def current():
        return int(driver.cuCtxGetCurrent()[1])
"""


def on_two_devices(script):
    return output_of(PRELUDE + script, CUSPID_DEVICE="cpu", CUSPID_CPU_DEVICES=2)


def test_a_block_leaves_no_context_current_if_there_was_none(device):
    script = """
    device = Device(0)
    before = current()
    with device as entered:
        inside = current() == int(device.context.handle) and entered is device
    print(before, inside, current())
    """
    assert output_of(PRELUDE + script) == "0 True 0"


def test_a_block_restores_a_foreign_context(device):
    script = """
    device = Device(0)
    foreign = int(driver.cuCtxCreate(None, 0, 0)[1])
    with device:
        inside = current()
    print(inside != foreign, current() == foreign, device.context.is_green)
    """
    assert output_of(PRELUDE + script) == "True True False"


@pytest.mark.cpu_device
def test_blocks_nest_and_unwind_on_errors():
    script = """
    Device(0).set_current()
    seen = []
    try:
        with Device(1):
            seen.append(Device())
            with Device(0):
                seen.append(Device())
                Device(1).set_current()
            seen.append(Device())
            raise KeyError
    except KeyError:
        seen.append(Device())
    print(*map(int, seen))
    """
    assert on_two_devices(script) == "1 0 1 0"


@pytest.mark.cpu_device
def test_another_device_acts_on_itself_and_leaves_the_current_one():
    script = """
    Device(0).set_current()
    before = current()
    other = Device(1)
    stream, event = other.create_stream(), other.create_event()
    free = [device.memory_info.free for device in Device.get_all_devices()]
    buffer = other.allocate(1 << 26, stream=stream)
    stream.record(event)
    other.sync()
    shrank = [device.memory_info.free < was for device, was in zip(Device.get_all_devices(), free)]
    print(int(stream.device), int(event.device), buffer.device_id, event.is_done, shrank, current() == before)
    """
    assert on_two_devices(script) == "1 1 1 True [False, True] True"


def test_a_block_cannot_end_in_another_thread(device):
    errors = []

    def leave():
        with pytest.raises(RuntimeError, match="thread that began it") as error:
            device.__exit__(None, None, None)
        errors.append(error)

    with device:
        thread = threading.Thread(target=leave)
        thread.start()
        thread.join()
    assert errors


@pytest.mark.gpu
def test_a_block_restores_a_green_context_that_nothing_else_holds(device):
    groups, _ = device.resources.sm.split({"count": 8})
    device.set_current(device.create_context(core.ContextOptions(groups)))
    with device:
        assert not device.context.is_green
    assert device.context.resources.sm.sm_count == 8
    device.set_current()


def test_memory_info_counts_a_live_allocation(device, stream):
    buffer = device.allocate(1 << 26, stream=stream)
    stream.sync()
    free, total = device.memory_info
    assert 0 < free <= total - buffer.size

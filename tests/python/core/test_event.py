import pytest

from support import Gate, core

TIMED = {"timing_enabled": True}


def test_options_are_reported(device):
    def flags(event):
        return event.is_timing_enabled, event.is_blocking_sync, event.is_ipc_enabled

    assert flags(device.create_event()) == (False, False, False)
    assert flags(device.create_event(core.EventOptions(True, True))) == (True, True, False)


def test_record_returns_the_event_it_was_given(device, stream):
    event = device.create_event()
    assert stream.record(event, TIMED) is event
    assert not event.is_timing_enabled
    assert (event.device, event.context) == (device, device.context)
    assert repr(event) == f"<Event handle={int(event.handle):#x}>"


@pytest.mark.parametrize("blocking_sync", [False, True])
def test_event_is_done_after_the_work_before_it(stream, blocking_sync):
    with Gate(stream) as gate:
        event = stream.record(options={"blocking_sync": blocking_sync})
        assert not event.is_done
        gate.open()
        event.sync()
        assert event.is_done


def test_difference_is_in_milliseconds(stream):
    start = stream.record(options=TIMED)
    with Gate(stream):
        end = stream.record(options=TIMED)
        with pytest.raises(RuntimeError, match="not completed"):
            end - start
    assert isinstance(end - start, float)
    assert end - start > 0


def test_difference_says_what_is_missing(device, stream):
    timed, untimed = stream.record(options=TIMED), stream.record()
    stream.sync()
    with pytest.raises(RuntimeError, match="timing enabled"):
        timed - untimed
    with pytest.raises(RuntimeError, match="must be recorded"):
        timed - device.create_event(TIMED)
    with pytest.raises(TypeError):
        timed - 1


def test_ipc_options_are_checked(device, stream):
    with pytest.raises(TypeError, match="must be bound"):
        device.create_event({"ipc_enabled": True})
    with pytest.raises(TypeError, match="cannot use timing"):
        stream.record(options={"ipc_enabled": True, **TIMED})


def test_closed_event_refuses_work(stream):
    event = stream.record()
    event.close()
    assert (event.is_closed, int(event.handle)) == (True, 0)
    for use in (event.sync, lambda: stream.wait(event), lambda: stream.record(event)):
        with pytest.raises(RuntimeError, match="Event has been closed"):
            use()

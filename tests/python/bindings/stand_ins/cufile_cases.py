import ctypes
import errno
import os
import pickle

import numpy as np
import pytest

from support import target

LIBRARY = "cufile"
cufile = target("bindings.cufile")


@pytest.fixture
def handle(tmp_path):
    (tmp_path / "data").write_bytes(bytes(range(10)))
    description = cufile.Descr()
    description.type = cufile.FileHandleType.OPAQUE_FD
    description.handle.fd = descriptor = os.open(tmp_path / "data", os.O_RDWR)
    yield cufile.handle_register(description.ptr)
    os.close(descriptor)


def test_read_and_write_return_the_count(handle):
    buffer = np.full(6, 99, np.uint8)
    assert cufile.write(handle, buffer.ctypes.data, 1, 8, 0) == 1
    assert cufile.read(handle, buffer.ctypes.data, 4, 7, 2) == 3
    assert buffer.tolist() == [99, 99, 7, 99, 9, 99]


def test_a_status_is_raised_with_its_cuda_error():
    with pytest.raises(cufile.cuFileError, match=r"CUDA_DRIVER_ERROR \(5011\).*INVALID_CONTEXT") as raised:
        cufile.buf_register(8, 8, 0)
    again = pickle.loads(pickle.dumps(raised.value))
    assert (again.status, again.cuda_error) == (cufile.OpError.CUDA_DRIVER_ERROR, 201)


@pytest.mark.cuspid_only
def test_a_negative_count_is_raised():
    for handle, status in ((0, cufile.OpError.HANDLE_NOT_REGISTERED), (10**6, errno.EBADF)):
        with pytest.raises(cufile.cuFileError) as raised:
            cufile.read(handle, 8, 1, 0, 0)
        assert raised.value.status == status


def test_the_cells_of_an_asynchronous_read(handle):
    buffer, cells = np.zeros(2, np.uint8), np.array([2, 5, 0, 0])
    cufile.read_async(handle, buffer.ctypes.data, *(cells.ctypes.data + 8 * index for index in range(4)), 0)
    assert (buffer.tolist(), cells[3]) == ([5, 6], 2)


def test_a_batch(handle):
    buffer, requests, events = np.zeros(4, np.uint8), cufile.IOParams(2), cufile.IOEvents(2)
    for index in range(2):
        request = requests[index]
        request.fh, request.cookie = handle, 7 + index
        part = request.u.batch
        part.dev_ptr_base, part.size_, part.file_offset, part.dev_ptr_offset = (
            buffer.ctypes.data,
            2,
            5 * index,
            2 * index,
        )
    cufile.batch_io_submit(1, 2, requests.ptr, 0)
    count = ctypes.c_uint(2)
    cufile.batch_io_get_status(1, 2, ctypes.addressof(count), events.ptr, 0)
    assert (buffer.tolist(), events.cookie.tolist(), events[1].status) == (
        [0, 1, 5, 6],
        [7, 8],
        cufile.Status.COMPLETE,
    )


def test_statistics_fill_nested_structs():
    stats = cufile.StatsLevel3()
    cufile.get_stats_l3(stats.ptr)
    detailed = stats.detailed
    assert (
        detailed.basic.read_ops.ok,
        detailed.read_size_kb_hist[31],
        stats.per_gpu_stats[15].reg_bytes,
    ) == (3, 4, 5)


@pytest.mark.cuspid_only
def test_a_buffer_given_for_an_address_is_measured(handle):
    count = ctypes.c_uint(3)
    for call, needed in [
        (lambda: cufile.read(handle, bytearray(5), 4, 0, 2), 6),
        (lambda: cufile.batch_io_submit(1, 3, cufile.IOParams(2), 0), 192),
        (lambda: cufile.batch_io_get_status(1, 3, count, cufile.IOEvents(2), 0), 72),
        (lambda: cufile.batch_io_get_status(1, 3, ctypes.addressof(count), cufile.IOEvents(2), 0), 72),
        (lambda: cufile.get_stats_l2(cufile.StatsLevel1()), memoryview(cufile.StatsLevel2()).nbytes),
    ]:
        with pytest.raises(ValueError, match=f"the call needs {needed}"):
            call()


def test_the_settings_of_the_driver(last_call):
    cufile.driver_set_poll_mode(True, 4096)
    assert (last_call()[0], last_call()[1][:2]) == ("cuFileDriverSetPollMode", [1, 4096])
    cufile.stream_register(5, 15)
    assert (last_call()[0], last_call()[1][:2]) == ("cuFileStreamRegister", [5, 15])

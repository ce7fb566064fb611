"""The short way's arrays, and arrays of every kind as kernel arguments."""

import gc
import threading
import time
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import cuspid
from support import Gate, compiled, core, host_view, output_of, pinned, target

pytestmark = pytest.mark.cuspid_only

SOURCE = """
__global__ void twice(const float* x, float* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
__global__ void take(void* anything, unsigned char* flags, float2* pairs, int number) {}
"""
VALUES = np.arange(4, dtype="f4")


@pytest.fixture
def twice(stream):
    kernel = compiled(SOURCE, "twice", "take").get_kernel("twice")
    return lambda x, y: kernel(x, y, grid=1, block=4, stream=stream)


class Foreign:
    """An array of a library that works on `stream` and speaks the CUDA array interface."""

    def __init__(self, array, stream):
        self.array = array
        self.__cuda_array_interface__ = {
            "version": 3,
            "data": (array.handle, False),
            "shape": array.shape,
            "typestr": array.dtype.str,
            "stream": stream and int(stream.handle),
        }


@pytest.mark.parametrize(
    "values",
    [
        3.5,
        [[1, 2], [3, 4]],
        np.zeros((0, 3)),
        np.arange(6).reshape(2, 3).T,
        np.arange(3, dtype=">u2"),
        np.ones(2, "f4,i1"),
    ],
    ids=["scalar", "list", "empty", "transposed", "big-endian", "records"],
)
def test_an_array_keeps_shape_dtype_and_values(device, values):
    array, expected = cuspid.to_device(values), np.asarray(values)
    assert (array.shape, array.dtype) == (expected.shape, expected.dtype.newbyteorder("="))
    assert np.array_equal(cuspid.to_host(array), expected)


@pytest.mark.parametrize("allocated_on_it", [True, False])
def test_to_host_without_a_stream_follows_the_work_on_the_array(twice, stream, allocated_on_it):
    array = cuspid.to_device(VALUES, stream=stream if allocated_on_it else None)
    twice(array, array)
    with Gate(stream) as gate:
        twice(array, array)
        threading.Timer(0.05, gate.open).start()
        assert cuspid.to_host(array).tolist() == [0, 4, 8, 12]


def test_an_array_is_exported_with_its_type_and_shape(device):
    array = cuspid.zeros((2, 3), "f2")
    view = target("core.utils").StridedMemoryView.from_dlpack(
        SimpleNamespace(__dlpack__=array.__dlpack__, __dlpack_device__=array.__dlpack_device__), -1
    )
    interface = array.__cuda_array_interface__
    assert (view.shape, view.dtype, interface["shape"], interface["typestr"]) == ((2, 3), "f2", (2, 3), "<f2")
    with pytest.raises(TypeError, match=r"cuspid\.to_host"):
        np.asarray(array)


def test_rows_and_columns_are_arrays(device, stream):
    array = cuspid.zeros((3, 2), "i4", stream=stream)
    array[1].copy_from(np.array([1, 2], "i4"), stream=stream)
    array[:, 0].copy_from(np.array([7, 8, 9], "i4"), stream=stream)
    assert type(array[1:]) is type(array[:, 0]) is cuspid.Array
    assert cuspid.to_host(array, stream=stream).tolist() == [[7, 0], [8, 2], [9, 0]]
    with pytest.raises(TypeError, match="float32 values into a int32"):
        array.copy_from(cuspid.empty((3, 2), "f4", stream=stream), stream=stream)


@pytest.mark.parametrize(
    ("shape", "dtype", "error"),
    [
        (-1, "f4", ValueError),
        ((2**40, 2**40), "f4", OverflowError),
        (2.5, "f4", TypeError),
        (2, object, TypeError),
    ],
)
def test_an_impossible_array_is_refused(device, shape, dtype, error):
    with pytest.raises(error):
        cuspid.empty(shape, dtype)


def test_arrays_views_and_pinned_numpy_arrays_are_arguments(twice, stream):
    result = np.zeros(4, "f4")
    locked = cuspid.pin(result)
    x = cuspid.to_device(np.arange(8, dtype="f4").reshape(2, 4), stream=stream)
    twice(x[1], locked)
    stream.sync()
    assert result.tolist() == np.asarray(locked).tolist() == [8, 10, 12, 14]
    twice(x[::-1][1], result)
    stream.sync()
    assert result.tolist() == [0, 2, 4, 6]


def test_a_call_in_another_form_says_what_is_wanted(device):
    twice, x = compiled(SOURCE, "twice", "take").get_kernel("twice"), cuspid.zeros(1, "f")
    with pytest.raises(TypeError, match="needs grid= and block="):
        twice((1,), (1,), (x,))
    with pytest.raises(TypeError, match="has no option 'n'; its arguments go by position"):
        twice(x, n=1, grid=1, block=1)


def test_unsuitable_arrays_are_refused_by_name(twice, stream):
    good = cuspid.zeros((4, 4), "f4", stream=stream)
    for bad, error, words in [
        (VALUES, TypeError, "argument 2: .*host memory that the device cannot reach"),
        (good[:, 0], ValueError, "argument 2: the array is not contiguous"),
        (cuspid.zeros(4, "f8"), TypeError, r"'twice', argument 2: expected float\*, got an array of float64"),
        (Foreign(cuspid.zeros(4, "i4"), None), TypeError, "got an array of int32"),
    ]:
        with pytest.raises(error, match=words):
            twice(good, bad)
    good.close()
    with pytest.raises(RuntimeError, match="has been closed"):
        twice(good, good)


def test_only_pointers_take_arrays_and_some_take_several_types(stream):
    take = compiled(SOURCE, "twice", "take").get_kernel("take")
    arrays = [cuspid.zeros(4, dtype, stream=stream) for dtype in ("i8", "?", "c8")]
    take(*arrays, 0, grid=1, block=1, stream=stream)
    with pytest.raises(TypeError, match="argument 4: expected int"):
        take(*arrays, arrays[0], grid=1, block=1, stream=stream)


@pytest.mark.cpu_device
def test_an_array_on_another_device_is_refused():
    script = """
        import cuspid
        from cuspid.core import Device
        array = cuspid.zeros(4, "f4", stream=Device(1).create_stream())
        try:
            kernel = cuspid.compile('extern "C" __global__ void k(float*) {}').get_kernel("k")
            kernel(array, grid=1, block=1, stream=Device(0).create_stream())
        except ValueError as error:
            print(error)
    """
    assert "the array is on device 1, but the kernel runs on device 0" in output_of(
        script, CUSPID_CPU_DEVICES=2
    )


def test_a_launch_waits_for_the_producer(twice, device, stream):
    producer, source = device.create_stream(), pinned(VALUES)
    x, y = cuspid.zeros(4, "f4", stream=producer), cuspid.zeros(4, "f4", stream=stream)
    twice(y, y)
    with Gate(producer):
        x.copy_from(source, stream=producer)
        twice(Foreign(x, producer), y)
        assert not stream.is_done
    assert cuspid.to_host(y, stream=stream).tolist() == [0, 2, 4, 6]


def test_the_producer_waits_for_the_launch(twice, device, stream):
    producer, result = device.create_stream(), pinned(np.zeros(4, "f4"))
    x, y = cuspid.to_device(VALUES, stream=stream), cuspid.zeros(4, "f4", stream=producer)
    twice(x, cuspid.empty(4, "f4", stream=stream))
    with Gate(stream):
        twice(x, Foreign(y, producer))
        y.copy_to(result, stream=producer)
        assert not producer.is_done
    producer.sync()
    assert host_view(result, "f4").tolist() == [0, 2, 4, 6]


def view_by_dlpack(foreign, stream):
    """As CuPy's arrays are viewed: the capsule keeps the array, and tells no stream."""
    views = target("core.utils").StridedMemoryView
    inner = views.from_cuda_array_interface(foreign, -1)
    producer = SimpleNamespace(__dlpack__=inner.__dlpack__, __dlpack_device__=inner.__dlpack_device__)
    return views.from_dlpack(producer, stream)


@pytest.mark.parametrize(
    "passed",
    [
        lambda x, _: x,
        lambda x, stream: target("core.utils").StridedMemoryView.from_cuda_array_interface(x, stream),
        view_by_dlpack,
    ],
    ids=["itself", "view by the interface", "view by DLPack"],
)
def test_an_array_that_names_no_stream_lives_until_the_kernel_has_run(twice, stream, passed):
    x, y = Foreign(cuspid.to_device(VALUES), None), cuspid.zeros(4, "f4", stream=stream)
    twice(y, y)
    alive = weakref.ref(x)
    with Gate(stream):
        twice(passed(x, stream), y)
        del x
        gc.collect()
        assert alive() is not None
    while alive() is not None:  # A driver thread hands it to this one.
        time.sleep(0.001)
    assert cuspid.to_host(y, stream=stream).tolist() == [0, 2, 4, 6]


def test_a_dlpack_producer_is_told_the_stream_of_the_launch(twice, stream):
    x, told = cuspid.to_device(VALUES), []

    def export(**options):
        told.append(options["stream"])
        return x.__dlpack__(**options)

    twice(SimpleNamespace(__dlpack__=export, __dlpack_device__=x.__dlpack_device__), x)
    assert (told, cuspid.to_host(x, stream=stream).tolist()) == ([int(stream.handle)], [0, 2, 4, 6])


def test_a_captured_launch_keeps_a_foreign_array(device, stream):
    kernel, producer = compiled(SOURCE, "twice", "take").get_kernel("twice"), device.create_stream()
    x, y = Foreign(cuspid.to_device(VALUES), producer), cuspid.to_device(VALUES)
    alive = weakref.ref(x)
    builder = device.create_graph_builder().begin_building()
    core.launch(builder, core.LaunchConfig(grid=1, block=4), kernel, x, y)
    graph = builder.end_building().complete()
    del x
    graph.launch(stream)
    assert (cuspid.to_host(y, stream=stream).tolist(), alive() is None) == ([0, 2, 4, 6], False)


def test_copy_options_do_not_switch_off_the_checks_between_arrays(stream):
    options, values = target("core.utils").CopyOptions(), cuspid.to_device(VALUES, stream=stream)
    with pytest.raises(TypeError, match="int32"):
        cuspid.empty(4, "i4", stream=stream).copy_from(values, stream=stream, options=options)
    with pytest.raises(ValueError, match="shape"):
        cuspid.empty((2, 2), "f4", stream=stream).copy_from(values, stream=stream, options=options)
    copy = values.copy_to(cuspid.empty(4, "f4", stream=stream), stream=stream, options=options)
    assert cuspid.to_host(copy, stream=stream).tolist() == VALUES.tolist()


def test_the_short_way_checks_its_stream_and_dtype(device):
    with pytest.raises(TypeError, match="Stream or GraphBuilder expected"):
        cuspid.zeros(2, "f4", stream=5)
    builder = device.create_graph_builder().begin_building()
    with pytest.raises(RuntimeError, match="capturing stream"):
        cuspid.zeros(2, "f4", stream=builder)
    with pytest.raises(TypeError, match="axes of its own"):
        cuspid.zeros(2, "(3,)f4")
    assert cuspid.zeros(2, None).dtype == np.dtype(None)


@pytest.mark.cuspid_only
def test_an_array_gives_a_buffer_a_shape(device):
    buffer = pinned(np.arange(6, dtype=np.int16))
    array = cuspid.Array(buffer, (2, 3), "i2")
    buffer.close()
    assert np.asarray(array).tolist() == array.__array__("f4").tolist() == [[0, 1, 2], [3, 4, 5]]
    with pytest.raises(ValueError, match="12"):
        cuspid.Array(array, (2, 4), "i2")

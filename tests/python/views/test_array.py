"""An Array behaves as NumPy's does, or raises."""

import copy
import operator
import random

import ml_dtypes
import numpy as np
import pytest

import cuspid
from support import core, output_of

pytestmark = [pytest.mark.cuspid_only, pytest.mark.usefixtures("device")]

RECORD = np.dtype([("a", "i2"), ("b", "f8"), ("c", "u1")])


def same(array, expected):
    host = cuspid.to_host(array)
    return host.dtype == expected.dtype and host.shape == expected.shape and (host == expected).all()


def test_sizes_count_elements():
    x = cuspid.zeros((4, 8), "f4")
    assert (x.size, x.nbytes, x.itemsize, x.ndim, len(x), x.buffer.size) == (32, 128, 4, 2, 4, 128)
    assert [row.shape for row in x] == [(8,)] * 4 and not isinstance(x, core.Buffer)
    assert x.buffer.memory_resource is core.Device().memory_resource
    for call in len, iter:
        with pytest.raises(TypeError, match="no axes"):
            call(x[0, 0])


def random_key(choose, shape):
    key = []
    for extent in shape:
        if choose.random() < 0.15:
            key.append(None)
        ends = [choose.choice([None, choose.randint(-extent, extent)]) for _ in range(2)]
        is_position = extent and choose.random() < 0.25
        key.append(
            choose.randrange(-extent, extent)
            if is_position
            else slice(*ends, choose.choice([1, 1, 2, -1, -3]))
        )
    first = choose.randint(0, len(key))
    return (*key[:first], ..., *key[choose.randint(first, len(key)) :])


@pytest.mark.parametrize("dtype", ["u1", "f2", "i4", "f8", "c16", RECORD])
def test_random_parts_are_read_filled_and_assigned_as_in_numpy(dtype):
    choose = random.Random(str(dtype))
    expected = np.arange(120).reshape(4, 5, 6).astype(dtype)
    x = cuspid.to_device(expected)
    for step in range(60):
        part, wanted = (x.T, expected.T) if step % 5 == 0 else (x, expected)
        for _ in range(2):
            key = random_key(choose, wanted.shape)
            part, wanted = part[key], wanted[key]
        assert type(part) is cuspid.Array and same(part, wanted) and same(part.copy(), wanted)
        value = (
            np.arange(step, step + np.prod(wanted.shape[1:], dtype=int))
            .reshape(wanted.shape[1:])
            .astype(dtype)
        )
        if step % 3 == 0:
            value = np.array(step).astype(dtype)[()]
            part.fill(value)
        else:
            part[...] = value if step % 3 == 1 else cuspid.to_device(value)
        wanted[...] = value
        assert same(x, expected)


def test_overlapping_assignment_reads_before_it_writes():
    x = cuspid.to_device(np.arange(5))
    x[1:] = x[:-1]
    assert cuspid.to_host(x).tolist() == [0, 0, 1, 2, 3]


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("f4", 1),
        ("f2", 0.1),
        ("i8", -(2**63)),
        ("u8", 2**64 - 1),
        ("i1", 2.0),
        ("?", True),
        ("c8", 1 + 2j),
        ("c16", 3),
        ("f8", np.float32(0.1)),
        ("f4", np.inf),
        ("f8", 10**30),
        ("u1", np.int64(7)),
        (ml_dtypes.bfloat16, 1.5),
        ("f4", ml_dtypes.bfloat16(1.5)),
        ("M8[D]", "2020-01-01"),
        (RECORD, (1, 2.5, 3)),
    ],
)
def test_a_fill_takes_a_value(dtype, value):
    assert same(cuspid.full(3, value, dtype), np.array([value] * 3, dtype))


@pytest.mark.parametrize(
    ("dtype", "value", "error"),
    [
        ("i4", 1.5, TypeError),
        ("i4", np.float32(1.5), TypeError),
        ("u1", 256, OverflowError),
        ("u1", -1, OverflowError),
        ("u1", np.int64(-1), OverflowError),
        ("i8", 2**63, OverflowError),
        ("i8", np.float64(2**63), OverflowError),
        ("f2", 1e6, OverflowError),
        ("f4", np.float64(1e39), OverflowError),
        ("f4", 1j, TypeError),
        ("?", 2, OverflowError),
        ("f4", "1", TypeError),
        ("f4", b"\\0", TypeError),
        ("f4", None, TypeError),
        ("i4", np.nan, TypeError),
    ],
)
def test_a_value_that_would_change_is_refused(dtype, value, error):
    x = cuspid.zeros(2, dtype)
    with pytest.raises(error):
        x.fill(value)
    if value is not None:
        with pytest.raises(error):
            x[:] = [value, value]
    assert not cuspid.to_host(x).any()


def test_assignment_checks_shape_and_dtype():
    x = cuspid.zeros((2, 3), "f4")
    with pytest.raises(ValueError, match=r"shape \(2,\) into an array of shape \(2, 3\)"):
        x[:] = [1, 2]
    with pytest.raises(TypeError, match="int32 values into a float32"):
        x[:] = cuspid.zeros(3, "i4")
    with pytest.raises(ValueError, match="one value"):
        x.fill([1, 2, 3])


def test_reshape_and_view_share_the_memory():
    expected = np.arange(12, dtype="i4").reshape(3, 4)
    x = cuspid.to_device(expected)
    assert same(x.reshape(2, -1), expected.reshape(2, -1)) and same(x.reshape((12,)), expected.reshape(12))
    assert same(x[::2].view("i2"), expected[::2].view("i2")) and same(x.view("i8"), expected.view("i8"))
    x.view("f4").reshape(-1)[0] = 1
    assert x[0, 0].item() == 0x3F800000
    for call in (
        lambda: x.T.reshape(12),
        lambda: x.reshape(5),
        lambda: x.T.view("u1"),
        lambda: x[:, :3].view("i8"),
    ):
        with pytest.raises(ValueError):
            call()


def test_single_values_convert():
    x = cuspid.to_device([0.0, 2.5])
    assert (bool(x[0]), bool(x[1]), float(x[1]), int(x[1]), complex(x[1:]), x[1].item()) == (
        False,
        True,
        2.5,
        2,
        2.5,
        2.5,
    )
    for call in bool, float, cuspid.Array.item:
        with pytest.raises(ValueError, match=r"shape \(2,\).*to_host"):
            call(x)


@pytest.mark.parametrize("name", ["add", "mul", "matmul", "truediv", "eq", "ne", "lt", "and_", "iadd"])
def test_arithmetic_and_comparisons_say_what_to_use(name):
    x = cuspid.zeros(2, "f4")
    for operands in (x, 1), (1, x), (x, x), (np.ones(2), x):
        with pytest.raises(TypeError, match="to_host"):
            getattr(operator, name)(*operands)


def test_numpy_is_told_to_copy():
    x = cuspid.zeros(4, "f4")
    for array in x, x[::2], core.utils.StridedMemoryView.from_dlpack(x, -1), [x, x]:
        with pytest.raises(TypeError, match="to_host"):
            np.asarray(array)


def test_printing_shows_values_and_never_raises():
    assert repr(cuspid.to_device(np.int8([[1, 2], [3, 4]]))) == "Array([[1, 2],\n       [3, 4]], dtype=int8)"
    x = cuspid.to_device(np.arange(5000))
    assert repr(x) == "Array([   0,    1,    2, ..., 4997, 4998, 4999], shape=(5000,), dtype=int64)"
    x.close()
    assert repr(x) == "Array(<closed>, shape=(5000,), dtype=int64)"


def test_new_arrays_are_like_others():
    x = cuspid.full((2, 3), 1.5)
    assert same(x, np.full((2, 3), 1.5)) and same(cuspid.zeros_like(x.T, "i2"), np.zeros((3, 2), "i2"))
    assert cuspid.empty_like(np.ones(5, "f2")).dtype == "f2"
    for duplicate in copy.copy(x), copy.deepcopy({"x": x})["x"], x.copy_to(), cuspid.to_device(x):
        duplicate.fill(duplicate[0, 0].item() + 1)
        assert (duplicate[1, 2].item(), x[1, 2].item()) == (2.5, 1.5)


def test_ones_lists_and_strides_are_numpys():
    x = cuspid.ones((2, 3), "i2")
    assert (x.tolist(), x.strides, x.T.strides, x[0, 0].tolist()) == ([[1] * 3] * 2, (6, 2), (2, 6), 1)


@pytest.mark.parametrize("arguments", [(8,), (8, "f", None)])
def test_a_new_array_says_what_it_takes(arguments):
    with pytest.raises(TypeError, match=f"zeros.. takes a shape and a dtype.*got {len(arguments)}"):
        cuspid.zeros(*arguments)


def test_a_masked_array_is_refused():
    masked, x = np.ma.masked_array([1.0, 2.0], [False, True]), cuspid.zeros(2, "f8")
    for call in cuspid.to_device, x.copy_from, lambda values: x.__setitem__(..., values):
        with pytest.raises(TypeError, match="filled"):
            call(masked)


def test_graph_nodes_take_whole_arrays_and_refuse_a_count_of_elements(stream):
    x, y = cuspid.zeros(8, "f4"), cuspid.zeros(8, "f4")
    definition = core.graph.GraphDefinition()
    for call in lambda: definition.memset(x, 0, x.size), lambda: definition.memcpy(y, x, x.size):
        with pytest.raises(ValueError, match="nbytes is 32"):
            call()
    with pytest.raises(TypeError, match="float32 values into a int32"):
        definition.memcpy(y.view("i4"), x)
    with pytest.raises(ValueError, match="at most 4 bytes"):
        definition.memset(x.view("f8"), 0.1)
    definition.memset(x, 1.5).memcpy(y, x).memset(x, 0, x.nbytes)
    definition.instantiate().launch(stream)
    assert same(y, np.full(8, 1.5, "f4")) and same(x, np.zeros(8, "f4"))


def test_dlpack_takes_the_arrays_own_device_and_keeps_read_only_views_so():
    x = cuspid.zeros(4, "f4")
    assert x.__dlpack__(dl_device=x.__dlpack_device__())
    with pytest.raises(BufferError, match="dl_device"):
        x.__dlpack__(dl_device=(1, 0))
    view = core.utils.StridedMemoryView.from_buffer(x, (4,), dtype="f4", is_readonly=True)
    assert view.__dlpack__(max_version=(1, 0))
    with pytest.raises(BufferError, match="read-only"):
        view.__dlpack__()


def test_an_object_with_the_stream_protocol_is_a_stream(stream):
    foreign = type("Foreign", (), {"__cuda_stream__": lambda _: (0, int(stream.handle))})()
    assert cuspid.to_host(cuspid.full(1, 2, stream=foreign), stream=foreign) == [2]


def test_an_endless_shape_is_refused_at_once():
    with pytest.raises(ValueError, match="at most 64 axes"):
        cuspid.empty(range(10**10), "f4")


def test_a_long_chain_of_views_is_freed():
    script = """
        import cuspid, cuspid.core.utils as utils
        view, buffer = cuspid.zeros(4, "f4"), None
        for _ in range(150_000):
            view = utils.StridedMemoryView.from_dlpack(view, -1)
            buffer = cuspid.core.Buffer.from_handle(8, 8, owner=buffer)
        del view, buffer
        print("freed")
    """
    assert output_of(script) == "freed"


@pytest.mark.parametrize("size", [(256 << 10) - 1, 256 << 10, (1 << 20) + 4097, 2 << 20, (2 << 20) + 1])
def test_downloads_around_the_sizes_that_are_staged_are_whole(stream, size):
    values = np.random.default_rng(size).integers(256, size=size + 3, dtype="u1")
    array = cuspid.to_device(values)
    assert np.array_equal(cuspid.to_host(array[3:], stream=stream), values[3:])

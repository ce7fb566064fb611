"""Layouts and copies, against NumPy on seeded random arrays."""

import math
import random

import numpy as np
import pytest

from support import core, target

View = target("core.utils").StridedMemoryView
Layout = target("core._layout")._StridedLayout


def random_key(rng, shape):
    def index(extent):
        if extent and rng.random() < 0.15:
            return rng.randrange(-extent, extent)
        ends = (rng.choice([None, None, None, rng.randrange(-7, 8)]) for _ in range(2))
        return slice(*ends, rng.choice([None, 1, 1, 2, 3, -1, -2]))

    return tuple(map(index, shape[: rng.randint(0, len(shape))]))


def random_pair(rng):
    """Part of an array whose values are their own offsets, and the layout that should describe it."""
    shape = tuple(rng.randint(1, 6) for _ in range(rng.randint(0, 5)))
    order = rng.sample(range(len(shape)), len(shape))
    array = np.arange(math.prod(shape), dtype="i4").reshape(shape).transpose(order)
    key = random_key(rng, array.shape)
    return array[(*key, ...)], Layout(shape, None, 4).permuted(tuple(order))[key]


def offsets(layout):
    result = np.full(layout.shape, layout.slice_offset)
    for positions, stride in zip(np.indices(layout.shape), layout.strides, strict=True):
        result += positions * stride
    return result


@pytest.mark.cuspid_only
def test_layouts_agree_with_numpy():
    rng = random.Random(1)
    for _ in range(1500):
        array, layout = random_pair(rng)
        assert np.array_equal(offsets(layout), array)
        assert (layout.is_contiguous_c, layout.is_contiguous_f) == (
            array.flags.c_contiguous,
            array.flags.f_contiguous,
        )
        assert layout.offset_bounds == ((array.min(), array.max()) if array.size else (0, -1))
        assert layout.is_unique
        assert np.array_equal(offsets(layout.flattened()).ravel(), array.ravel())
        assert np.array_equal(offsets(layout.unsqueezed((0, -1))), array[None, ..., None])
        wider = layout.broadcast_to((2, *array.shape))
        assert np.array_equal(offsets(wider), np.broadcast_to(array, wider.shape))
        assert sorted(offsets(layout.to_dense()).flat) == list(range(array.size))
        if array.size:
            assert np.array_equal(offsets(layout.squeezed()), array.squeeze())
            assert not wider.is_unique


@pytest.mark.cuspid_only
def test_a_reshape_works_exactly_when_numpy_needs_no_copy():
    rng = random.Random(2)
    for _ in range(1500):
        array, layout = random_pair(rng)
        if array.size == 0:
            continue
        shape = [rng.choice([d for d in range(1, 7) if array.size % d == 0]), 1, -1]
        rng.shuffle(shape)
        if np.shares_memory(reshaped := array.reshape(shape), array):
            assert np.array_equal(offsets(layout.reshaped(tuple(shape))), reshaped)
        else:
            with pytest.raises(ValueError):
                layout.reshaped(tuple(shape))


def test_repacking_keeps_the_bytes():
    layout = Layout((3, 8), None, 4)[1:, 2:6]
    assert (layout.max_compatible_itemsize(), layout.max_compatible_itemsize(data_ptr=4)) == (8, 4)
    packed = layout.repacked(8)
    assert (packed.shape, packed.strides, packed.slice_offset_in_bytes) == ((2, 2), (4, 1), 40)
    assert packed.repacked(4) == layout
    with pytest.raises(ValueError):
        layout.repacked(16)


def test_dense_layouts_follow_the_order_asked_for():
    assert [Layout.dense((2, 3, 4), 1, order).strides for order in ("C", "F", (1, 2, 0))] == [
        (12, 4, 1),
        (1, 2, 6),
        (1, 8, 2),
    ]
    assert Layout((2, 3), (24, 8), 8, divide_strides=True).strides == (3, 1)


@pytest.mark.cuspid_only
@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (((-1,), None, 4), ValueError, "non-negative"),
        (((2**32, 2**32), None, 1), OverflowError, "beyond 2..63"),
        (((2**61,), None, 8), OverflowError, "beyond 2..63"),
        (((3,), (2**62,), 1), OverflowError, "beyond 2..63"),
        (((3,), (-(2**63),), 1), OverflowError, "beyond 2..63"),
        (((3, 3), (1,), 1), ValueError, "same length"),
        (((3,), None, 0), ValueError, "itemsize"),
        (((1,) * 65, None, 1), ValueError, "at most 64"),
    ],
)
def test_an_impossible_layout_is_refused(arguments, error, words):
    with pytest.raises(error, match=words):
        Layout(*arguments)


def test_sizes_above_4_gib_are_exact():
    assert Layout((2**20, 2**20), None, 8)[5:].required_size_in_bytes() == 2**43


def place(values, where, stream):
    """A view of a copy of `values`, and a function that reads that copy."""
    if where == "host":
        copy = values.copy()
        return View.from_array_interface(copy), lambda: copy
    resource = stream.device.memory_resource if where == "device" else core.PinnedMemoryResource()
    buffer = resource.allocate(values.nbytes, stream=stream)
    buffer.copy_from(values, stream=stream)
    view = View.from_buffer(buffer, values.shape, dtype=values.dtype)
    return view, lambda: buffer.copy_to(np.empty_like(values), stream=stream)


def random_window(rng, shape):
    """The shape of an array, and an order and a key that select `shape` from it."""
    steps = [rng.choice([1, 1, 1, 2, -1, -3]) for _ in shape]
    order = rng.sample(range(len(shape)), len(shape)) if rng.random() < 0.4 else list(range(len(shape)))
    sizes = [extent * abs(step) for extent, step in zip(shape, steps, strict=True)]
    return (
        [sizes[order.index(axis)] for axis in range(len(shape))],
        order,
        tuple(slice(None, None, step) for step in steps),
    )


@pytest.mark.cuspid_only
@pytest.mark.parametrize("to", ["host", "device", "pinned"])
@pytest.mark.parametrize("source", ["host", "device"])
def test_strided_copies_agree_with_numpy(stream, to, source):
    rng = random.Random(3)
    for _ in range(120):
        shape = [rng.choice([1, 2, 3, 5, 11]) for _ in range(rng.randint(0, 3))]
        dtype = np.dtype(rng.choice(["u1", "i2", "f4", "i8", "c16", "S3"]))
        sides = []
        for where in (source, to):
            whole, order, key = random_window(rng, shape)
            values = (
                np.frombuffer(rng.randbytes(math.prod(whole) * dtype.itemsize), dtype).reshape(whole).copy()
            )
            view, read = place(values, where, stream)
            sides.append(
                (
                    values,
                    values.transpose(order)[(*key, ...)],
                    view.view(view._layout.permuted(order))[key],
                    read,
                )
            )
        (_, wanted, source_view, _), (expected, window, view, read) = sides
        view.copy_from(source_view, stream)
        window[...] = wanted
        assert read().tobytes() == expected.tobytes()


@pytest.mark.cuspid_only
@pytest.mark.parametrize("where", ["host", "device"])
def test_overlapping_and_broadcast_sources_are_copied_as_numpy_does(stream, where):
    values = np.arange(300).reshape(100, 3)
    view, read = place(values, where, stream)
    view[1:].copy_from(view[:-1], stream)
    values[1:] = values[:-1].copy()
    view[::-1].copy_to(view, stream)
    values[:] = values[::-1].copy()
    row = view[0]
    view[20:].copy_from(row.view(row._layout.broadcast_to((80, 3))), stream)
    values[20:] = values[0]
    assert np.array_equal(read(), values)


@pytest.mark.cuspid_only
def test_a_mismatched_copy_is_refused_by_name(stream):
    view, _ = place(np.zeros((2, 3), "f4"), "device", stream)
    with pytest.raises(ValueError, match=r"shape \(3, 2\) into one of shape \(2, 3\)"):
        view.copy_from(np.zeros((3, 2), "f4"), stream)
    with pytest.raises(TypeError, match="int32 values into a float32 array"):
        view.copy_from(np.zeros((2, 3), "i4"), stream)
    with pytest.raises(TypeError, match="float32"):
        view.copy_from(np.zeros((2, 3), ">f4"), stream)
    with pytest.raises(ValueError, match="several elements one address"):
        view.view(Layout((2, 3), (0, 1), 4)).copy_from(np.zeros((2, 3), "f4"), stream)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda layout: layout.permuted((0,)), "must name each of 2 axes"),
        (lambda layout: layout.reshaped((5,)), "original volume"),
        (lambda layout: layout.broadcast_to((2, 4)), "cannot be broadcast"),
        (lambda layout: layout.unsqueezed(7), "out of range"),
        (lambda layout: layout.sliced((0, 0, 0)), "too many indices"),
        (lambda layout: layout.max_compatible_itemsize(12), "power of two"),
        (lambda layout: layout.to_dense("Z"), "stride_order"),
    ],
)
@pytest.mark.cuspid_only
def test_an_impossible_change_is_refused(change, words):
    with pytest.raises(ValueError, match=words):
        change(Layout((2, 3), None, 4))


def test_reprs_show_shape_and_strides():
    view = View.from_dlpack(np.zeros((2, 3), np.float32).T, -1)
    assert repr(view._layout) == "_StridedLayout(shape=(3, 2), strides=(1, 3), itemsize=4)"
    assert all(part in repr(view) for part in (f"ptr={view.ptr},", "shape=(3, 2),", "strides=(1, 3),"))

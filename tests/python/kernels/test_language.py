"""The kernel language means the same on a GPU and on the CPU device."""

import ctypes
import functools
import operator
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support import compiled

NAME_EXPRESSIONS = (
    "outer::inner::scale<int, 2>",
    "outer::inner::scale<double, 3>",
    "add_up<short, float, long long>",
    "file_local",
)


def test_every_thread_has_its_coordinates(run):
    out = np.zeros((4, 3, 2, 2, 5, 3, 6), np.uint32)
    run("coordinates", out, grid=(2, 3, 4), block=(3, 5, 2))
    indices = np.moveaxis(np.indices(out.shape[:-1]), 0, -1)
    assert_array_equal(out, indices[..., [2, 1, 0, 5, 4, 3]])


@pytest.mark.cuspid_only
def test_parameters_of_mixed_sizes_arrive(run):
    class Mixed(ctypes.Structure):
        _fields_ = (("small", ctypes.c_byte), ("wide", ctypes.c_double), ("last", ctypes.c_short))

    out = np.zeros(9)
    before = (np.int8(-1), np.float64(2.5), np.int16(-3))
    run("parameters", *before, Mixed(4, 5.5, 6), True, np.uint64(1 << 40), 8.5, out)
    assert list(out) == [-1, 2.5, -3, 4, 5.5, 6, 1, 1 << 40, 8.5]


def test_vector_types_have_their_sizes_and_alignments(run):
    out = np.zeros((10, 2), np.int32)
    run("layouts", out)
    assert list(out[:, 0]) == [3, 4, 4, 8, 8, 12, 16, 16, 24, 12]
    assert list(out[:, 1]) == [1, 4, 4, 8, 8, 4, 16, 16, 8, 4]


def test_templates_are_found_by_name_expression(run):
    ints, doubles, total = np.int32([1, 2]), np.float64([1, 2]), np.zeros(1)
    run("outer::inner::scale<int, 2>", ints, 1, block=2)
    run("outer::inner::scale<double, 3>", doubles, np.float64(0.5), block=2)
    run("add_up<short, float, long long>", total, np.int16(1), 0.5, np.int64(1 << 33))
    assert (list(ints), list(doubles), total[0]) == ([3, 5], [3.5, 6.5], 1.5 + (1 << 33))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("_Z10overloadedPi", np.int32(1)),
        ("_Z10overloadedPf", np.float32(2)),
        ("file_local", np.int32(3)),
        ("_Z12instantiatedIiEvPT_", np.int32(4)),
    ],
)
def test_kernels_have_their_mangled_names(run, name, value):
    out = np.zeros(1, value.dtype)
    run(name, out)
    assert out[0] == value


@pytest.mark.cuspid_only
def test_attributes_tell_of_shared_memory_and_launch_bounds(device):
    code = compiled(Path(__file__).with_name("language.cu").read_text(), *NAME_EXPRESSIONS)
    assert code.get_kernel("reverse_after_exits").attributes.shared_size_bytes == 512
    assert code.get_kernel("coordinates").attributes.shared_size_bytes == 0
    assert code.get_kernel("outer::inner::scale<double, 3>").attributes.max_threads_per_block == 96


def test_all_dynamic_shared_arrays_are_one_memory_for_each_block(run):
    out = np.zeros(9, np.int32)
    run("shared_views", out, grid=9, block=10, shmem_size=80)
    assert_array_equal(out, 45 + 10 * np.arange(9))


def test_the_address_of_a_dynamic_shared_array_is_that_of_its_memory(run):
    out = np.zeros(64, np.int32)
    run("shared_addresses", out, block=64, shmem_size=256)
    assert_array_equal(out, np.arange(64)[::-1])


def test_the_length_of_a_vector(run):
    x = np.float32([3, 4, 0, 0, 0, 0])
    run("lengths", x)
    assert x[2:] == pytest.approx([5, 0.2, 5, 0.2])


def test_a_device_variable_keeps_its_value_between_launches(run):
    first, second = np.zeros((2, 1), np.int32)
    run("count_launches", first)
    run("count_launches", second)
    assert (first[0], second[0]) == (11, 12)


def test_barriers_count_votes(run):
    out = np.zeros((100, 5), np.int32)
    run("counting_barriers", out, block=100)
    assert_array_equal(out, [[34, 1, 0, 1, 0]] * 100)


def test_a_barrier_does_not_wait_for_threads_that_have_returned(run):
    values = np.arange(45, dtype=np.int32)
    run("reverse_after_exits", values, 45, block=128)
    assert_array_equal(values, np.arange(45)[::-1])


def test_local_arrays_and_pointers_to_them_survive_a_barrier(run):
    out = np.zeros(64, np.int32)
    run("locals_survive_barriers", out, 7, block=64)
    assert_array_equal(out, np.arange(64) ** 2)


def test_recursion(run):
    out = np.zeros(8, np.int32)
    run("recursion", out, block=8)
    assert list(out) == [0, 1, 1, 2, 3, 5, 8, 13]


@pytest.mark.parametrize(("operand", "width"), [(0, 32), (3, 32), (31, 32), (3, 8), (9, 8), (1, 2)])
def test_shuffles_stay_within_their_width(run, operand, width):
    out = np.zeros((64, 4), np.int64)
    run("shuffles", out, operand, width, block=64)
    for own, results in enumerate(out // 0x100000001):
        part = range(own - own % width, own - own % width + width)
        up, down, flipped = own - operand, own + operand, own ^ operand
        assert list(results) == [
            part[operand % width],
            up if up in part else own,
            down if down in part else own,
            flipped if flipped < part.stop else own,
        ]


def test_lanes_with_different_masks_vote_apart(run, random):
    values, out = random.integers(0, 4, 32, np.int32), np.zeros((32, 9), np.uint32)
    values[1::2] = 3
    run("votes_of_two_halves", values, out, block=32)
    for lane, results in enumerate(out):
        peers = np.arange(lane % 2, 32, 2)
        votes, same = values[peers] > 1, values[peers] == values[lane]
        bits = 1 << peers
        assert list(results[:4]) == [bits[votes].sum(), votes.any(), votes.all(), len(set(votes)) == 1]
        assert list(results[4:7]) == [bits[same].sum(), bits.sum() * same.all(), same.all()]
        assert list(results[7:]) == [values[peers].sum(), values[peers].max()]


def test_warps_are_cut_from_the_ranks_of_a_block_and_the_last_may_be_partial(run):
    out = np.zeros((40, 2), np.uint32)
    run("partial_warp", out, block=(10, 4))
    assert_array_equal(out[:, 0], np.arange(40) ^ 1)
    assert list(out[:, 1]) == [0xFFFFFFFF] * 32 + [0xFF] * 8


def test_the_active_mask_holds_the_lanes_of_a_branch(run):
    out = np.zeros(64, np.uint32)
    run("active_lanes", out, block=64)
    assert list(out) == [0, 0x22222222, 0, 0] * 16


def test_a_thread_can_spin_on_what_a_later_one_writes(run):
    out = np.zeros(64, np.int32)
    run("handshake", out, block=64)
    assert set(out) == {42}


def test_atomics_lose_no_update(run):
    n = 100 * 100
    ints, longs, floats = np.zeros(4, np.int32), np.zeros(2, np.uint64), np.zeros(3, np.float32)
    unsigneds = np.uint32([0xFFF, 0, 0, 0, 0])
    run("atomics", ints, unsigneds, longs, floats, grid=100, block=100)
    squares = functools.reduce(operator.xor, (i * i for i in range(n)))
    assert list(ints) == [-sum(range(n)), 6 - n, n - 1, 2 * n]
    assert list(unsigneds) == [0xF00, 0xFFFFF, squares, n % 7, -n % 7]
    assert list(longs) == [n << 33, 1 << 63]
    assert list(floats) == [n / 2, n - 1, 1]


def test_malloc_new_and_virtual_calls(run):
    out = np.zeros(64, np.int32)
    run("heap", out, block=64)
    assert_array_equal(out, np.arange(64) ** 2)


def test_printf_writes_to_stdout_and_returns_its_argument_count(run, capfd):
    count = np.zeros(1, np.int32)
    run("greet", count, block=2)
    ctypes.CDLL(None).fflush(None)
    assert sorted(capfd.readouterr().out.splitlines()) == [
        f"lane 00{i} 2.50 10000000000 100%" for i in (0, 1)
    ]
    assert count[0] == 4


def test_the_clock_advances(run):
    times = np.zeros(2, np.int64)
    run("tick", times)
    assert times[1] > times[0]

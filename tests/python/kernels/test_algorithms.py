"""Everyday kernels give what NumPy does, on a GPU and on the CPU device alike."""

import math

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal


def integers(random, shape, limit=100, dtype=np.int32):
    return random.integers(0, limit, shape).astype(dtype)


def zeros(shape, dtype=np.int32):
    return np.zeros(shape, dtype)


def test_saxpy(run, random):
    x, y = integers(random, (2, 1000), dtype=np.float32)
    expected = 3 * x + y
    run("saxpy", 3.0, x, y, 1000, grid=4, block=256)
    assert_array_equal(y, expected)


def test_vector_loads_in_a_grid_stride_loop(run, random):
    a, b, total = random.random((3, 4000), np.float32)
    run("add_by_fours", a, b, total, 1000, grid=3, block=33)
    assert_array_equal(total, a + b)


def test_reduction_in_shared_memory(run, random):
    values, total = integers(random, 70_001), zeros(1)
    run("tree_sum", values, values.size, total, grid=137, block=512, shmem_size=2048)
    assert total[0] == values.sum()


def test_dot_product_by_shuffles(run, random):
    (a, b), result = random.random((2, 3000)), np.zeros(1)
    run("dot", a, b, 3000, result, grid=12, block=256)
    assert_allclose(result, a @ b, rtol=1e-13)


def test_softmax(run, random):
    rows = random.normal(0, 3, (5, 128)).astype(np.float32)
    expected = np.exp(rows) / np.exp(rows).sum(axis=1, keepdims=True)
    run("softmax", rows, grid=5, block=128)
    assert_allclose(rows, expected, rtol=1e-5)


def test_reduction_finished_by_the_last_block(run, random):
    for _ in range(2):  # The counter has wrapped round for the second launch.
        values, total = integers(random, 40 * 64), zeros(1)
        run("last_block_sum", values, zeros(40), total, grid=40, block=64)
        assert total[0] == values.sum()


def test_scan_within_blocks(run, random):
    values = integers(random, (3, 256))
    expected = values.cumsum(axis=1)
    run("block_scan", values, grid=3, block=256)
    assert_array_equal(values, expected)


def test_scan_whose_blocks_wait_for_earlier_ones(run, random):
    values = integers(random, 50 * 256)
    expected = values.cumsum()
    run("chained_scan", values, zeros(1), np.int32([0] + [-1] * 50), grid=50, block=256)
    assert_array_equal(values, expected)


def test_compaction_by_ballot(run, random):
    values, kept, count = integers(random, 1024), zeros(1024), zeros(1)
    run("compact_even", values, kept, count, grid=8, block=128)
    assert sorted(kept[: count[0]]) == sorted(values[values % 2 == 0])


def test_tiled_matrix_product(run, random):
    a, b = integers(random, (37, 50), 10, np.float32), integers(random, (50, 21), 10, np.float32)
    c = zeros((37, 21), np.float32)
    run("tiled_matmul", a, b, c, 37, 50, 21, grid=(2, 3), block=(16, 16))
    assert_array_equal(c, a @ b)


def test_transpose(run, random):
    matrix, transposed = integers(random, (64, 96)), zeros((96, 64))
    run("transpose", matrix, transposed, 64, 96, grid=(3, 2), block=(32, 8))
    assert_array_equal(transposed, matrix.T)


def test_histogram(run, random):
    data, counts = integers(random, 50_000, 256, np.uint8), zeros(256, np.uint32)
    run("histogram", data, data.size, counts, grid=7, block=256)
    assert_array_equal(counts, np.bincount(data, minlength=256))


def test_convolution_with_a_halo_and_constant_taps(run, random):
    signal, smoothed = integers(random, (2, 300), dtype=np.float32)
    run("convolve", signal, smoothed, 300, grid=5, block=64, shmem_size=68 * 4)
    assert_array_equal(smoothed, np.convolve(signal, [1, 4, 6, 4, 1], "same"))


def test_stencil_in_three_dimensions(run, random):
    field, result = integers(random, (2, 12, 12, 12))
    run("laplacian", field, result, 12, grid=(2, 3, 4), block=(6, 4, 3))
    neighbours = sum(np.roll(field, step, axis) for axis in range(3) for step in (-1, 1))
    assert_array_equal(result, neighbours - 6 * field)


def test_bitonic_sort_in_the_largest_block(run, random):
    values = integers(random, (2, 1024), 1 << 30)
    expected = np.sort(values)
    run("bitonic_sort", values, grid=2, block=1024)
    assert_array_equal(values, expected)


def test_radix_sort(run, random):
    values = integers(random, 256, 1 << 12)
    expected = np.sort(values)
    run("radix_sort", values, block=256)
    assert_array_equal(values, expected)


def test_spin_lock_that_all_threads_contend_for(run):
    lock, counter = zeros(1), zeros(1)
    run("count_under_lock", lock, counter, grid=4, block=48)
    assert (lock[0], counter[0]) == (0, 192)


def test_hash_table(run, random):
    keys, table = integers(random, 512, 700), np.full(601, -1, np.int32)
    run("insert_keys", keys, table, 601, grid=4, block=128)
    assert sorted(table[table >= 0]) == sorted(set(keys))


def test_sparse_product_with_a_warp_for_each_row(run, random):
    matrix = integers(random, (16, 200), 4, np.float32)
    rows, columns = np.nonzero(matrix)
    starts = np.searchsorted(rows, np.arange(17)).astype(np.int32)
    x, y = integers(random, 200, dtype=np.float32), zeros(16, np.float32)
    run("sparse_product", starts, columns.astype(np.int32), matrix[rows, columns], x, y, grid=4, block=128)
    assert_array_equal(y, matrix @ x)


def test_shortest_paths_until_nothing_changes(run, random):
    edges, distances = integers(random, (200, 2), 80), np.int32([0] + [1000] * 79)
    expected = distances.copy()
    for _ in range(80):
        np.minimum.at(expected, edges[:, 1], expected[edges[:, 0]] + 1)
    run("shortest_paths", edges, distances, block=200)
    assert_array_equal(distances, expected)


def test_n_bodies(run, random):
    bodies, pulls = random.random((192, 4), np.float32), zeros((192, 3), np.float32)
    run("gravity", bodies, pulls, grid=3, block=64)
    offsets = np.float64(bodies[None, :, :3] - bodies[:, None, :3])
    scales = bodies[:, 3] * ((offsets**2).sum(axis=2) + 0.01) ** -1.5
    assert_allclose(pulls, (offsets * scales[..., None]).sum(axis=1), atol=2e-3)


def test_fourier_transform(run, random):
    signal = random.random(512, np.float32).view(np.complex64)
    expected = np.fft.fft(signal)
    run("fourier", signal, block=256)
    assert_allclose(signal, expected, atol=1e-4)


def test_option_prices(run, random):
    spots, prices = random.uniform(50, 150, (2, 64))
    run("call_prices", spots, prices, *np.float64([100, 0.03, 0.2]), block=64)
    below = np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2)
    d = (np.log(spots / 100) + 0.05) / 0.2
    assert_allclose(prices, spots * below(d) - 100 * math.exp(-0.03) * below(d - 0.2), rtol=1e-10)


def test_blocks_of_a_small_grid_can_wait_for_later_ones(run):
    seen = zeros(6 * 32)
    run("meet", zeros(1), seen, grid=6, block=32)
    assert set(seen) == {6}

import ctypes

import pytest

from support import compiled, core, target

SOURCE = """
extern "C" __global__ void light() {}
extern "C" __global__ void __launch_bounds__(96) bounded() {}
"""
KIB = 1024


@pytest.fixture
def occupancy(device):
    return compiled(SOURCE).get_kernel("light").occupancy


def test_threads_or_shared_memory_limit_the_blocks_of_a_multiprocessor(device, occupancy):
    limits = device.properties
    assert (
        occupancy.max_active_blocks_per_multiprocessor(512, 0) == limits.max_threads_per_multiprocessor // 512
    )
    taken = 40 * KIB + limits.reserved_shared_memory_per_block
    blocks = occupancy.max_active_blocks_per_multiprocessor(32, 40 * KIB)
    assert blocks == limits.max_shared_memory_per_multiprocessor // taken


def test_the_available_shared_memory_lets_that_many_blocks_run(occupancy):
    size = occupancy.available_dynamic_shared_memory_per_block(8, 64)
    assert occupancy.max_active_blocks_per_multiprocessor(64, size - KIB) >= 8
    assert occupancy.max_active_blocks_per_multiprocessor(64, size + 4 * KIB) < 8


def test_the_advised_block_fills_the_device(device, occupancy):
    limits = device.properties
    advice = occupancy.max_potential_block_size(0, 0)
    threads = limits.multiprocessor_count * limits.max_threads_per_multiprocessor
    assert advice.min_grid_size * advice.max_block_size == threads
    assert occupancy.max_potential_block_size(0, 128) == (threads // 128, 128)
    assert (
        compiled(SOURCE).get_kernel("bounded").occupancy.max_potential_block_size(0, 0).max_block_size <= 96
    )


@pytest.mark.parametrize("keyword", ["_ptr", pytest.param("init_value", marks=pytest.mark.cuspid_only)])
def test_shared_memory_may_depend_on_the_block(occupancy, keyword):
    needed = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_int)(lambda block: 0 if block <= 256 else 2**20)
    address = ctypes.cast(needed, ctypes.c_void_p).value
    function = target("bindings.driver").CUoccupancyB2DSize(**{keyword: address})
    assert occupancy.max_potential_block_size(function, 0).max_block_size == 256
    with pytest.raises(TypeError):
        occupancy.max_potential_block_size("much", 0)


@pytest.mark.cuspid_only
def test_large_shared_memory_counts_as_it_will_in_the_launch(occupancy):
    assert occupancy.max_active_blocks_per_multiprocessor(32, 64 * KIB) >= 1


@pytest.mark.gpu
def test_larger_clusters_are_fewer(device, stream, occupancy):
    if device.compute_capability < (9, 0):
        pytest.skip("needs clusters")
    small, large = (
        occupancy.max_active_clusters(core.LaunchConfig(grid=8, cluster=size, block=256), stream=stream)
        for size in (2, 8)
    )
    assert small > large > 0

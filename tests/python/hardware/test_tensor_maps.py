import gc
import random

import numpy as np
import pytest

from support import ON_CPU_DEVICE, CUDAError, compiled, core, download, target, upload

maps = target("core._tensor_map")
View = target("core.utils").StridedMemoryView
Swizzle = maps.TensorMapSwizzle

# Each kernel makes one transfer of `bytes` into shared memory, and copies that out as it lies there.
SOURCE = r"""
struct alignas(64) TensorMap { char bytes[128]; };
#define LOADER(name, shape, operands) \
  extern "C" __global__ void name(char* out, const __grid_constant__ TensorMap map, \
                                  int bytes, int x, int y) { \
    __shared__ alignas(1024) char box[4096]; \
    __shared__ unsigned long long loaded; \
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" \
        "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %3;" \
        "cp.async.bulk.tensor." shape ".mbarrier::complete_tx::bytes [%1], " operands ";" \
        :: "r"((unsigned)__cvta_generic_to_shared(&loaded)), "r"((unsigned)__cvta_generic_to_shared(box)), \
           "l"(&map), "r"(bytes), "r"(x), "r"(y), "r"(0), "h"((short)0) : "memory"); \
    for (int tries = 0, done = 0; !done && tries < 1000; ++tries) { \
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p; }" \
          : "=r"(done) : "r"((unsigned)__cvta_generic_to_shared(&loaded)) : "memory"); \
      __nanosleep(100000); \
    } \
    for (int i = 0; i < bytes; ++i) out[i] = ((volatile char*)box)[i]; \
  }
LOADER(tile, "2d.shared::cluster.global", "[%2, {%4, %5}], [%0]")
LOADER(column, "4d.shared::cluster.global.im2col", "[%2, {%6, %4, %5, %6}], [%0], {%7, %7}")
"""

MATRIX = np.arange(40 * 64, dtype=np.float32).reshape(40, 64)


def on_device(values, stream):
    return View.from_buffer(upload(values, stream), values.shape, dtype=values.dtype)


@pytest.fixture
def view_of(device, stream):
    buffer = device.allocate(1 << 16, stream=stream)

    def make(shape, strides=None, dtype="float32", offset=0):
        start = core.Buffer.from_handle(int(buffer.handle) + offset, buffer.size - offset, owner=buffer)
        return View.from_buffer(start, shape, strides, dtype=np.dtype(dtype))

    return make


@pytest.fixture
def load(device, stream):
    if device.compute_capability < (9, 0):
        pytest.skip("needs compute capability 9.0")

    def transfer(descriptor, shape, x=0, y=0, kernel="tile"):
        out = upload(np.full(shape, -1, np.float32), stream)
        numbers = map(np.int32, (out.size, x, y))
        config = core.LaunchConfig(grid=1, block=1)
        core.launch(stream, config, compiled(SOURCE).get_kernel(kernel), out, descriptor, *numbers)
        return download(out, stream, np.float32).reshape(shape)

    return transfer


def test_descriptors_come_only_from_factories():
    with pytest.raises(RuntimeError, match="cannot be instantiated directly"):
        core.TensorMapDescriptor()


@pytest.mark.parametrize("field", ["interleave", "swizzle", "l2_promotion", "oob_fill", "data_type"])
def test_options_refuse_plain_ints(field):
    with pytest.raises(TypeError, match=field):
        core.TensorMapDescriptorOptions((4,), **{field: 1})


@pytest.mark.cuspid_only
def test_the_enums_are_public_and_have_the_drivers_values():
    driver = target("bindings.driver")
    for ours, theirs, prefix in [
        (core.TensorMapDataType, driver.CUtensorMapDataType, "DATA_TYPE_"),
        (core.TensorMapOOBFill, driver.CUtensorMapFloatOOBfill, "FLOAT_OOB_FILL_"),
        (core.TensorMapIm2ColWideMode, driver.CUtensorMapIm2ColWideMode, "IM2COL_WIDE_MODE_"),
    ]:
        assert all(member == getattr(theirs, f"CU_TENSOR_MAP_{prefix}{member.name}") for member in ours)


def test_a_box_is_given_once(view_of):
    with pytest.raises(TypeError, match="Specify either options"):
        view_of((64,)).as_tensor_map((4,), options=core.TensorMapDescriptorOptions((4,)))
    with pytest.raises(TypeError, match="box_dim"):
        view_of((64,)).as_tensor_map()


def test_host_memory_is_refused(device):
    with pytest.raises(ValueError, match="device-accessible"):
        View.from_dlpack(MATRIX, -1).as_tensor_map((4, 4))


def ours(*case):
    return pytest.param(*case, marks=pytest.mark.cuspid_only)


@pytest.mark.parametrize(
    ("tensor", "options", "words"),
    [
        ({"offset": 4}, {}, "16-byte aligned"),
        ({"shape": (2,) * 6}, {"box_dim": (2,) * 6}, "rank must be between 1 and 5"),
        ({"dtype": "complex64"}, {}, "Unsupported dtype"),
        ({}, {"box_dim": (4,)}, "box_dim must have 2"),
        ({}, {"box_dim": (257, 4)}, r"must be in \[1, 256\]"),
        ({}, {"element_strides": (1,)}, "element_strides must have 2"),
        ours({}, {"element_strides": (9, 1)}, r"element_strides\[0\] must be in \[1, 8\], got 9"),
        ours({}, {"box_dim": (4, 3)}, "spans 12 bytes.*not a multiple of 16"),
        ours(
            {}, {"box_dim": (4, 16), "swizzle": Swizzle.SWIZZLE_32B}, "spans 64 bytes.*above the swizzle's 32"
        ),
        ours({}, {"box_dim": (256, 256)}, r"spans 262144 bytes, above the \d+ of shared memory"),
        ours({}, {"data_type": np.float64}, "elements of 8 bytes, but the tensor's have 4"),
        ours({"shape": (0, 16)}, {}, r"shape\[0\] must be in \[1, "),
        ours({"shape": (8, 5)}, {}, r"multiple of 16 bytes.*got \(20, 4\)"),
        ours({"strides": (1, 8)}, {}, "last axis must be dense"),
        ours({"dtype": "int32"}, {"oob_fill": maps.TensorMapOOBFill(1)}, "only for a floating-point type"),
        ours({}, {"interleave": maps.TensorMapInterleave(1)}, "rank must be between 3 and 5"),
    ],
)
def test_a_broken_limit_is_named(view_of, tensor, options, words):
    with pytest.raises(ValueError, match=words):
        view_of(**{"shape": (8, 16), **tensor}).as_tensor_map(**{"box_dim": (4, 4), **options})


@pytest.mark.cuspid_only
@pytest.mark.parametrize(
    ("shape", "box", "words"),
    [
        ((8, 16), ((), (), 4, 1), "rank must be between 3 and 5"),
        ((1, 4, 4, 4), ((0,), (0, 0), 4, 1), "pixel_box_lower_corner must have 2"),
        ((1, 4, 4, 4), ((0, 0), (0, 128), 4, 1), r"upper_corner\[1\] must be in \[-128, 127\]"),
        ((1, 2, 2, 2, 4), ((-17, 0, 0), (0, 0, 0), 4, 1), r"must be in \[-16, 15\]"),
        ((1, 4, 4), ((3,), (-1,), 4, 1), "empty, got corners 3 and -1 on an axis of 4"),
        ((1, 4, 4), ((0,), (0,), 260, 1), "channels_per_pixel must be in"),
        ((1, 4, 4), ((0,), (0,), 4, 1025), "pixels_per_column must be in"),
    ],
)
def test_a_broken_im2col_limit_is_named(view_of, shape, box, words):
    with pytest.raises(ValueError, match=words):
        core.TensorMapDescriptor.from_im2col(view_of(shape), *box)


@pytest.mark.cuspid_only
def test_a_device_without_the_hardware_names_what_is_needed(device, view_of):
    if device.compute_capability >= (10, 0):
        pytest.skip("this device has every kind of map")
    with pytest.raises(CUDAError, match=r"need compute capability 10\.0"):
        core.TensorMapDescriptor.from_im2col_wide(view_of((1, 8, 32)), 0, 0, 32, 4)
    if ON_CPU_DEVICE:
        with pytest.raises(CUDAError, match=r"need compute capability 9\.0"):
            view_of((64,)).as_tensor_map((4,))


@pytest.mark.gpu
class TestOnHardware:
    def test_a_box_is_in_the_order_of_the_axes_and_clipped_with_zeros(self, device, stream, load):
        descriptor = on_device(MATRIX, stream).as_tensor_map((4, 8))
        assert repr(descriptor) == "TensorMapDescriptor(tiled, rank=2, dtype=FLOAT32, swizzle=NONE)"
        assert descriptor.device == device
        gc.collect()
        _reused = upload(np.zeros_like(MATRIX), stream)
        np.testing.assert_array_equal(load(descriptor, (4, 8), 12, 3), MATRIX[3:7, 12:20])
        np.testing.assert_array_equal(
            load(descriptor, (4, 8), 60, 38), np.pad(MATRIX[38:, 60:], ((0, 2), (0, 4)))
        )

    def test_steps_and_nan_fill(self, stream, load):
        options = core.TensorMapDescriptorOptions((6, 4), (2, 1), oob_fill=maps.TensorMapOOBFill(1))
        box = load(on_device(MATRIX, stream).as_tensor_map(options=options), (3, 4), 0, 36)
        np.testing.assert_array_equal(box, [MATRIX[36, :4], MATRIX[38, :4], [np.nan] * 4])

    def test_a_swizzle_permutes_the_pieces_of_each_row(self, stream, load):
        box = load(on_device(MATRIX, stream).as_tensor_map((8, 32), swizzle=Swizzle.SWIZZLE_128B), (8, 8, 4))
        row, piece = np.indices((8, 8))
        np.testing.assert_array_equal(box[row, piece ^ row], MATRIX[:8, :32].reshape(8, 8, 4))

    @pytest.mark.cuspid_only  # NVIDIA's refuses a box that is larger than the tensor.
    def test_padded_rows(self, stream, load):
        view = View.from_buffer(upload(MATRIX, stream), (40, 5), (64, 1), dtype=MATRIX.dtype)
        np.testing.assert_array_equal(
            load(view.as_tensor_map((2, 8)), (2, 8)), np.pad(MATRIX[:2, :5], ((0, 0), (0, 3)))
        )

    def test_an_address_is_replaced(self, stream, load):
        descriptor = on_device(MATRIX, stream).as_tensor_map((2, 4))
        descriptor.replace_address(on_device(-MATRIX, stream))
        np.testing.assert_array_equal(load(descriptor, (2, 4)), -MATRIX[:2, :4])

    @pytest.mark.cuspid_only
    def test_a_replacement_must_cover_the_tensor(self, stream, load):
        descriptor = on_device(MATRIX, stream).as_tensor_map((2, 4))
        with pytest.raises(ValueError, match=f"or {MATRIX.nbytes} dense bytes; got shape .39, 64."):
            descriptor.replace_address(on_device(MATRIX[1:], stream))
        np.testing.assert_array_equal(load(descriptor, (2, 4)), MATRIX[:2, :4])

    def test_im2col_walks_the_box_whose_corners_are_in_the_order_of_the_axes(self, stream, load):
        image = 1 + np.arange(3 * 5 * 4, dtype=np.float32).reshape(1, 3, 5, 4)
        descriptor = core.TensorMapDescriptor._from_im2col(on_device(image, stream), (0, -1), (0, -2), 4, 12)
        expected = np.pad(image[0], ((0, 0), (1, 0), (0, 0)))[:, :4]
        np.testing.assert_array_equal(load(descriptor, (3, 4, 4), -1, 0, "column"), expected)

    @pytest.mark.cuspid_only
    def test_the_driver_accepts_whatever_passes_the_checks(self, view_of, load):
        rng = random.Random(8)
        accepted, refused = 0, []
        for _ in range(3000):
            rank = rng.randint(1, 5)
            tensor = view_of(
                [rng.choice([1, 2, 4, 16]) for _ in range(rank)], dtype=rng.choice(["u1", "f2", "f4", "i8"])
            )
            options = {
                "box_dim": [rng.choice([1, 2, 4, 16, 32, 256]) for _ in range(rank)],
                "element_strides": [rng.choice([1, 1, 3, 8]) for _ in range(rank)],
                "interleave": maps.TensorMapInterleave(rng.choice([0, 0, 1, 2])),
                "swizzle": rng.choice(list(Swizzle)),
            }
            try:
                tensor.as_tensor_map(options=options)
                accepted += 1
            except ValueError:
                pass
            except CUDAError:
                refused.append((tensor.shape, tensor.dtype.itemsize, options))
        assert refused[:12] == []
        assert accepted > 100


@pytest.mark.gpu
@pytest.mark.cuspid_only  # NVIDIA's takes the count of bytes for that of elements.
def test_bytes_are_mapped_as_a_wider_type(load, stream):
    first, second = (on_device(values.view(np.uint8), stream) for values in (MATRIX, -MATRIX))
    descriptor = first.as_tensor_map(box_dim=(2, 4), data_type=maps.TensorMapDataType.FLOAT32)
    assert load(descriptor, (2, 4), x=60).tolist() == MATRIX[:2, 60:].tolist()
    assert not load(descriptor, (2, 4), x=64).any()
    descriptor.replace_address(second)
    assert load(descriptor, (2, 4)).tolist() == (-MATRIX[:2, :4]).tolist()

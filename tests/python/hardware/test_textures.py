import gc

import numpy as np
import pytest

from support import CUDAError, Gate, compiled, core, download, pinned, target, upload

texture = target("core.texture")
Resource = texture.ResourceDescriptor

SOURCE = """
extern "C" __global__ void rotate(cudaTextureObject_t image, float* out, float angle) {
  const float x = threadIdx.x + 0.5f - blockDim.x / 2.0f, y = blockIdx.x + 0.5f - gridDim.x / 2.0f;
  out[blockIdx.x * blockDim.x + threadIdx.x] = tex2D<float>(image,
      x * cosf(angle) - y * sinf(angle) + blockDim.x / 2.0f,
      x * sinf(angle) + y * cosf(angle) + gridDim.x / 2.0f);
}
extern "C" __global__ void sample(cudaTextureObject_t image, float* out, float x, float y) {
  *out = tex2D<float>(image, x, y);
}
extern "C" __global__ void sample_level(cudaTextureObject_t image, float* out, float level) {
  *out = tex2DLod<float>(image, 0.5f, 0.5f, level);
}
extern "C" __global__ void fetch(cudaTextureObject_t row, float* out, int index) {
  *out = tex1Dfetch<int2>(row, index).y;
}
extern "C" __global__ void paint(cudaSurfaceObject_t canvas) {
  surf2Dwrite<int>(10 * blockIdx.x + threadIdx.x, canvas, 4 * threadIdx.x, blockIdx.x);
}
"""


def as_argument(sampler):
    return sampler if core.__name__.startswith("cuspid") else np.uint64(sampler.handle)


def array_of(values, stream, **options):
    layout = texture.OpaqueArrayOptions(values.shape[::-1], values.dtype, 1, **options)
    array = stream.device.create_opaque_array(layout)
    array.copy_from(values, stream=stream)
    return array


def texture_of(values, stream, **options):
    resource = Resource.from_opaque_array(array_of(values, stream))
    return stream.device.create_texture_object(resource=resource, options=options)


def read(name, sampler, stream, *where):
    out = upload(np.zeros(1, np.float32), stream)
    where = [np.float32(value) if isinstance(value, float) else np.int32(value) for value in where]
    config = core.LaunchConfig(grid=1, block=1)
    core.launch(stream, config, compiled(SOURCE).get_kernel(name), as_argument(sampler), out, *where)
    return download(out, stream, np.float32)[0]


def fake_buffer(size):
    return core.Buffer.from_handle(4096, size)


@pytest.mark.parametrize(
    "name", ["OpaqueArray", "MipmappedArray", "TextureObject", "SurfaceObject", "ResourceDescriptor"]
)
def test_objects_come_only_from_factories(name):
    with pytest.raises(RuntimeError, match="cannot be instantiated directly"):
        getattr(texture, name)()


@pytest.mark.parametrize(
    "given", ["int16", np.int16, np.dtype("i2"), target("core.typing").ArrayFormatType.INT16]
)
def test_options_normalise_their_fields(given):
    options = texture.OpaqueArrayOptions([4, 2], given, 1)
    assert (options.shape, options.format.name) == ((4, 2), "INT16")


@pytest.mark.parametrize(
    ("fields", "error", "words"),
    [
        ({"shape": ()}, ValueError, "shape rank"),
        ({"shape": (1, 1, 1, 1)}, ValueError, "shape rank"),
        ({"shape": (4, 0)}, ValueError, "must be >= 1"),
        ({"shape": 4}, TypeError, "shape must be a tuple"),
        ({"num_channels": 3}, ValueError, "num_channels"),
        ({"format": "rgb"}, ValueError, "format must be an ArrayFormatType"),
        ({"format": np.float64}, ValueError, "no ArrayFormatType equivalent"),
    ],
)
@pytest.mark.parametrize("levels", [{}, {"num_levels": 1}])
def test_array_options_check_themselves(fields, error, words, levels):
    options = texture.MipmappedArrayOptions if levels else texture.OpaqueArrayOptions
    with pytest.raises(error, match=words):
        options(**{"shape": (4,), "format": "uint8", "num_channels": 1, **levels, **fields})


@pytest.mark.parametrize("levels", [0, pytest.param(5, marks=pytest.mark.cuspid_only)])
def test_a_mipmap_has_no_more_levels_than_halvings(levels):
    assert texture.MipmappedArrayOptions((15, 2), "uint8", 1, 4).num_levels == 4
    with pytest.raises(ValueError, match="num_levels"):
        texture.MipmappedArrayOptions((15, 2), "uint8", 1, levels)


@pytest.mark.parametrize(
    ("field", "kind"), [("filter_mode", "Filter"), ("mipmap_filter_mode", "Filter"), ("read_mode", "Read")]
)
def test_sampling_options_check_their_modes(field, kind):
    with pytest.raises(ValueError, match=f"{field} must be a {kind}ModeType"):
        texture.TextureObjectOptions(**{field: "cubic"})


def test_extents_may_be_whole_floats():
    assert repr(texture.OpaqueArrayOptions((8 / 2, np.int64(2)), "uint8", 1).shape) == "(4, 2)"
    assert (
        Resource.from_linear(fake_buffer(8), format="uint8", num_channels=1, size_bytes=8 / 2).size_bytes == 4
    )


@pytest.mark.cuspid_only
def test_an_extent_is_not_rounded():
    with pytest.raises(TypeError, match="shape"):
        texture.OpaqueArrayOptions((7 / 2,), "uint8", 1)


def test_a_descriptor_tells_the_fields_of_its_kind():
    buffer = fake_buffer(256)
    row = Resource.from_linear(buffer, format=np.float32, num_channels=2)
    assert (row.kind, row.format, row.num_channels, row.size_bytes) == ("linear", "float32", 2, 256)
    assert (row.width, row.height, row.pitch_bytes) == (None, None, None)
    assert row.source is buffer
    rows = Resource.from_pitch2d(buffer, format="uint8", num_channels=1, width=30, height=8, pitch_bytes=32)
    assert (rows.kind, rows.width, rows.height, rows.pitch_bytes) == ("pitch2d", 30, 8, 32)
    assert rows.size_bytes is None
    assert "pitch2d" in repr(rows)


@pytest.mark.parametrize(
    ("size", "words"),
    [(512, "exceeds buffer.size"), (4, "at least one element"), (12, "multiple of element size")],
)
def test_a_row_must_fit_its_buffer(size, words):
    with pytest.raises(ValueError, match=words):
        Resource.from_linear(fake_buffer(256), format="float32", num_channels=2, size_bytes=size)


@pytest.mark.parametrize(
    ("width", "height", "words"),
    [(9, 8, "pitch_bytes"), (2**62, 1, "pitch_bytes"), (8, 9, "exceeds buffer.size"), (0, 1, "width")],
)
def test_rows_must_fit_their_pitch_and_buffer(width, height, words):
    with pytest.raises(ValueError, match=words):
        Resource.from_pitch2d(
            fake_buffer(256), format="float32", num_channels=1, width=width, height=height, pitch_bytes=32
        )


def test_a_descriptor_refuses_the_wrong_source():
    for describe in (Resource.from_opaque_array, Resource.from_mipmapped_array):
        with pytest.raises(TypeError, match="Array"):
            describe(fake_buffer(16))
    with pytest.raises(TypeError, match="Buffer"):
        Resource.from_linear(b"1234", format="uint8", num_channels=1)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"address_mode": ()}, "must have 1-3"),
        ({"address_mode": ["clamp"] * 4}, "must have 1-3"),
        ({"address_mode": "repeat"}, "AddressModeType"),
        ({"max_anisotropy": -1}, "max_anisotropy"),
        ({"border_color": (1, 2, 3)}, "border_color must have 4"),
    ],
)
def test_creation_checks_the_sampling_options(device, stream, options, words):
    row = Resource.from_linear(device.allocate(64, stream=stream), format="float32", num_channels=1)
    with pytest.raises(ValueError, match=words):
        device.create_texture_object(resource=row, options=options)


def test_a_surface_needs_an_array(device):
    with pytest.raises(ValueError, match="array-backed"):
        device.create_surface_object(
            resource=Resource.from_linear(fake_buffer(8), format="uint8", num_channels=1)
        )
    with pytest.raises(TypeError, match="ResourceDescriptor"):
        device.create_surface_object(resource=None)


@pytest.mark.cpu_device
def test_the_cpu_device_has_no_arrays(device):
    with pytest.raises(CUDAError, match="NOT_SUPPORTED"):
        device.create_opaque_array(texture.OpaqueArrayOptions((4,), "uint8", 1))


@pytest.mark.gpu
class TestArrays:
    @pytest.mark.parametrize("shape", [(7,), (7, 5), (7, 5, 3)])
    @pytest.mark.parametrize(
        ("dtype", "channels"), [("uint8", 1), ("int16", 2), ("float16", 4), ("float32", 4)]
    )
    def test_data_survives_every_kind_of_copy(self, device, stream, shape, dtype, channels):
        values = np.random.default_rng(0).integers(0, 100, (*shape[::-1], channels)).astype(dtype)
        first, second = (
            device.create_opaque_array(texture.OpaqueArrayOptions(shape, dtype, channels)) for _ in range(2)
        )
        assert (first.shape, first.format, first.num_channels) == (shape, dtype, channels)
        assert (first.size_bytes, first.element_bytes) == (values.nbytes, values.itemsize * channels)
        first.copy_from(values, stream=stream)
        between = first.copy_to(device.allocate(values.nbytes + 64, stream=stream), stream=stream)
        second.copy_from(between, stream=stream)
        staging = second.copy_to(pinned(np.zeros_like(values)), stream=stream)
        first.copy_from(staging, stream=stream)
        back = first.copy_to(np.zeros_like(values), stream=stream)
        stream.sync()
        np.testing.assert_array_equal(back, values)

    def test_a_short_buffer_is_refused(self, device, stream):
        array = array_of(np.zeros((4, 4), np.float32), stream)
        for short in (bytearray(63), device.allocate(63, stream=stream)):
            for copy in (array.copy_from, array.copy_to):
                with pytest.raises(ValueError, match="smaller than the array extent"):
                    copy(short, stream=stream)

    @pytest.mark.cuspid_only
    @pytest.mark.parametrize("dtype", ["float64", "int32", ">f4"])
    def test_data_of_another_type_is_refused(self, stream, dtype):
        array = array_of(np.zeros((4, 4), np.float32), stream)
        for copy in (array.copy_from, array.copy_to):
            with pytest.raises(TypeError, match=f"holds (float32|numbers).* is {dtype}"):
                copy(np.zeros((4, 4), dtype), stream=stream)

    @pytest.mark.cuspid_only
    def test_strided_and_read_only_host_memory_is_refused(self, stream):
        array = array_of(np.zeros((4, 4), np.float32), stream)
        with pytest.raises(ValueError, match="contiguous"):
            array.copy_from(np.zeros((4, 4), np.float32).T, stream=stream)
        with pytest.raises(BufferError, match="not writable"):
            array.copy_to(bytes(64), stream=stream)

    @pytest.mark.cuspid_only
    def test_an_array_too_large_names_the_limit(self, device):
        limit = device.properties.maximum_texture2d_width
        with pytest.raises(CUDAError, match=f"{limit + 1} x 1 exceeds the device's limit of {limit} x"):
            device.create_opaque_array(texture.OpaqueArrayOptions((limit + 1, 1), "uint8", 1))

    def test_closing(self, device, stream):
        with array_of(np.zeros((2, 4), np.float32), stream) as array:
            assert repr(array) == "OpaqueArray(shape=(4, 2), format=FLOAT32, num_channels=1)"
            assert array.device == device
        assert (array.is_closed, array.handle) == (True, 0)
        assert (array.shape, array.size_bytes, array.device) == ((4, 2), 32, device)
        with pytest.raises(RuntimeError, match="OpaqueArray has been closed"):
            array.copy_from(bytes(32), stream=stream)

    def test_a_level_keeps_its_mipmap(self, device, stream):
        with device.create_mipmapped_array(texture.MipmappedArrayOptions((8, 2), "uint8", 1, 4)) as mipmap:
            levels = [mipmap.get_level(level) for level in range(mipmap.num_levels)]
            for level in (-1, 4):
                with pytest.raises(ValueError, match="level"):
                    mipmap.get_level(level)
        assert [level.shape for level in levels] == [(8, 2), (4, 1), (2, 1), (1, 1)]
        levels[1].copy_from(b"abcd", stream=stream)
        back = levels[1].copy_to(bytearray(4), stream=stream)
        stream.sync()
        assert back == b"abcd"


@pytest.mark.gpu
class TestSampling:
    def test_a_rotated_image_matches_numpy(self, device, stream):
        image = np.random.default_rng(1).random((48, 64), np.float32)
        sampler = texture_of(image, stream, filter_mode="linear")
        out = device.allocate(image.nbytes, stream=stream)
        config = core.LaunchConfig(grid=48, block=64)
        core.launch(
            stream, config, compiled(SOURCE).get_kernel("rotate"), as_argument(sampler), out, np.float32(0.5)
        )

        y, x = np.indices(image.shape) - np.array([23.5, 31.5])[:, None, None]
        u = np.clip(x * np.cos(0.5) - y * np.sin(0.5) + 31.5, 0, 63)
        v = np.clip(x * np.sin(0.5) + y * np.cos(0.5) + 23.5, 0, 47)
        across, down = (np.maximum(0, 1 - abs(at[..., None] - np.arange(n))) for at, n in ((u, 64), (v, 48)))
        expected = np.einsum("yxr,rc,yxc->yx", down, image, across, optimize=True)
        # The hardware interpolates with 8 fractional bits.
        np.testing.assert_allclose(download(out, stream, np.float32).reshape(48, 64), expected, atol=1 / 128)

    @pytest.mark.parametrize(("mode", "expected"), [("clamp", 4), ("wrap", 2), ("mirror", 3), ("border", 9)])
    def test_address_modes(self, stream, mode, expected):
        options = {"address_mode": (mode, "clamp"), "normalized_coords": True, "border_color": (9, 0, 0, 0)}
        sampler = texture_of(np.array([[1, 2, 3, 4]], np.float32), stream, **options)
        assert read("sample", sampler, stream, 1.375, 5.0) == expected

    def test_integers_can_be_read_as_fractions(self, stream):
        sampler = texture_of(np.array([[51]], np.uint8), stream, read_mode="normalized_float")
        assert read("sample", sampler, stream, 0.5, 0.5) == pytest.approx(0.2)

    @pytest.mark.cuspid_only
    @pytest.mark.parametrize(
        ("options", "words"),
        [
            ({"address_mode": "wrap"}, "without normalized_coords"),
            ({"filter_mode": "linear"}, "'linear' does not apply to int32"),
            ({"read_mode": "normalized_float"}, "read as integers"),
        ],
    )
    def test_ignored_options_warn(self, stream, options, words):
        with pytest.warns(UserWarning, match=words):
            texture_of(np.zeros((2, 2), np.int32), stream, **options)

    def test_a_mipmap_blends_its_levels(self, device, stream):
        mipmap = device.create_mipmapped_array(texture.MipmappedArrayOptions((4, 4), "float32", 1, 3))
        for level in range(3):
            mipmap.get_level(level).copy_from(np.full(16, 10 * level, np.float32), stream=stream)
        options = {"normalized_coords": True, "mipmap_filter_mode": "linear", "max_mipmap_level_clamp": 2}
        sampler = device.create_texture_object(
            resource=Resource.from_mipmapped_array(mipmap), options=options
        )
        assert [read("sample_level", sampler, stream, level) for level in (0.0, 1.5, 2.0)] == [0, 15, 20]

    def test_buffers_are_sampled_in_place_even_once_closed(self, device, stream):
        integers = upload(np.arange(64, dtype=np.int32), stream)
        row = device.create_texture_object(
            resource=Resource.from_linear(integers, format="int32", num_channels=2)
        )
        reals = upload(np.arange(64, dtype=np.float32), stream)
        layout = {"format": "float32", "num_channels": 1, "width": 5, "height": 8, "pitch_bytes": 32}
        rows = device.create_texture_object(resource=Resource.from_pitch2d(reals, **layout))
        integers.close()
        reals.close()
        _reused = [upload(np.zeros(64, np.int32), stream) for _ in range(4)]
        assert read("fetch", row, stream, 3) == 7
        assert read("sample", rows, stream, 9.0, 2.0) == 20

    @pytest.mark.cuspid_only
    def test_a_misaligned_pitch_names_the_alignment(self, device, stream):
        layout = {"format": "uint8", "num_channels": 1, "width": 5, "height": 2, "pitch_bytes": 5}
        rows = Resource.from_pitch2d(device.allocate(64, stream=stream), **layout)
        with pytest.raises(CUDAError, match="pitch_bytes 5 must be a multiple of"):
            device.create_texture_object(resource=rows)

    def test_a_texture_keeps_its_array_and_tells_what_it_was_made_from(self, device, stream):
        with array_of(np.full((2, 2), 5, np.float32), stream) as array:
            resource, options = Resource.from_opaque_array(array), texture.TextureObjectOptions()
            sampler = device.create_texture_object(resource=resource, options=options)
        assert read("sample", sampler, stream, 0.0, 0.0) == 5
        assert (sampler.resource, sampler.options) == (resource, options)
        assert repr(sampler) == f"TextureObject(handle={sampler.handle:#x})"
        sampler.close()
        assert (sampler.resource, sampler.handle) == (None, 0)

    @pytest.mark.cuspid_only
    def test_a_texture_may_go_while_its_kernel_is_queued(self, device, stream):
        arrays = [array_of(np.full((2, 2), value, np.float32), stream) for value in (5, 6)]
        first = device.create_texture_object(resource=Resource.from_opaque_array(arrays[0]))
        out = upload(np.zeros(1, np.float32), stream)
        read("sample", first, stream, 0.0, 0.0)
        with Gate(stream):
            compiled(SOURCE).get_kernel("sample")(first, out, 0, 0, grid=1, block=1, stream=stream)
            first.close()
            other = Resource.from_opaque_array(arrays[1])
            _later = [device.create_texture_object(resource=other) for _ in range(50)]
        assert download(out, stream, np.float32)[0] == 5

    @pytest.mark.cuspid_only
    def test_a_graph_keeps_the_textures_and_host_data_it_captured(self, device, stream):
        array = array_of(np.zeros((2, 2), np.float32), stream)
        sampler = device.create_texture_object(resource=Resource.from_opaque_array(array))
        out = upload(np.zeros(1, np.float32), stream)
        builder = device.create_graph_builder().begin_building()
        array.copy_from(np.full((2, 2), 5, np.float32), stream=builder)
        compiled(SOURCE).get_kernel("sample")(sampler, out, 0, 0, grid=1, block=1, stream=builder)
        graph = builder.end_building().complete()
        del array, sampler
        gc.collect()
        _other = texture_of(np.full((2, 2), 6, np.float32), stream)
        graph.launch(stream)
        assert download(out, stream, np.float32)[0] == 5

    @pytest.mark.cuspid_only
    def test_a_texture_may_go_in_the_middle_of_a_capture(self, device, stream):
        unrelated = texture_of(np.zeros((2, 2), np.float32), stream)
        out = upload(np.zeros(4, np.uint8), stream)
        builder = device.create_graph_builder().begin_building("global")
        del unrelated
        out.fill(3, stream=builder)
        builder.end_building().complete().launch(stream)
        assert download(out, stream).tolist() == [3] * 4

    def test_a_kernel_writes_through_a_surface(self, device, stream):
        plain = Resource.from_opaque_array(array_of(np.zeros((2, 3), np.int32), stream))
        with pytest.raises(ValueError, match="is_surface_load_store=True"):
            device.create_surface_object(resource=plain)
        array = array_of(np.zeros((2, 3), np.int32), stream, is_surface_load_store=True)
        canvas = device.create_surface_object(resource=Resource.from_opaque_array(array))
        config = core.LaunchConfig(grid=2, block=3)
        core.launch(stream, config, compiled(SOURCE).get_kernel("paint"), as_argument(canvas))
        painted = array.copy_to(np.zeros((2, 3), np.int32), stream=stream)
        stream.sync()
        assert painted.tolist() == [[0, 1, 2], [10, 11, 12]]

import ctypes
import gc
import time
from ctypes import byref, c_int, c_ssize_t, c_uint, c_void_p

import numpy as np
import pytest

import cuspid
from support import CUDAError, compiled, core, download, target

EGL_NONE, EGL_OPENGL_API, EGL_PLATFORM_DEVICE, EGL_CUDA_DEVICE = 0x3038, 0x30A2, 0x313F, 0x323A
DYNAMIC_DRAW, TEXTURE_2D, R32I, RED_INTEGER, INT = 0x88E8, 0xDE1, 0x8235, 0x8D94, 0x1404

SOURCE = """
extern "C" __global__ void square(int* values) { values[threadIdx.x] *= values[threadIdx.x]; }
extern "C" __global__ void paint(cudaSurfaceObject_t canvas) {
  surf2Dwrite<int>(10 * blockIdx.x + threadIdx.x, canvas, 4 * threadIdx.x, blockIdx.x);
}
"""


class OpenGL:
    """Calls EGL's and OpenGL's functions by name."""

    def __init__(self):
        self.find = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
        self.find.restype = c_void_p

    def __getattr__(self, name):
        def call(*arguments, returns=c_uint):
            return ctypes.CFUNCTYPE(returns)(self.find(name.encode()))(*arguments)

        return call

    def display_of(self, device):
        count, candidates = c_int(), (c_void_p * 64)()
        if self.find(b"eglQueryDevicesEXT"):
            self.eglQueryDevicesEXT(len(candidates), candidates, byref(count))
        for candidate in map(c_void_p, candidates[: count.value]):
            ordinal = c_ssize_t(-1)
            self.eglQueryDeviceAttribEXT(candidate, EGL_CUDA_DEVICE, byref(ordinal))
            if ordinal.value == device.device_id:
                return c_void_p(
                    self.eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE, candidate, None, returns=c_void_p)
                )
        return None

    def make_buffer(self, values):
        name = c_uint()
        self.glCreateBuffers(1, byref(name))
        self.glNamedBufferData(name, c_ssize_t(values.nbytes), values.ctypes, DYNAMIC_DRAW)
        return name.value

    def read_buffer(self, name, count):
        values = np.zeros(count, np.int32)
        self.glGetNamedBufferSubData(name, c_ssize_t(0), c_ssize_t(values.nbytes), values.ctypes)
        return values.tolist()


@pytest.fixture
def gl(device):
    """A context without a window, on the GPU under test."""
    try:
        gl = OpenGL()
    except OSError:
        pytest.skip("needs libEGL")
    display = gl.display_of(device)
    if not display or not gl.eglInitialize(display, None, None):
        pytest.skip("needs NVIDIA's EGL driver")
    gl.eglBindAPI(EGL_OPENGL_API)
    context = c_void_p(gl.eglCreateContext(display, None, None, (c_int * 1)(EGL_NONE), returns=c_void_p))
    if not context or not gl.eglMakeCurrent(display, None, None, context):
        pytest.skip("needs OpenGL on this GPU")
    yield gl
    gc.collect()
    gl.eglMakeCurrent(display, None, None, None)
    gl.eglDestroyContext(display, context)


def square(buffer, stream):
    core.launch(stream, core.LaunchConfig(grid=1, block=4), compiled(SOURCE).get_kernel("square"), buffer)


def test_resources_come_only_from_factories():
    with pytest.raises(RuntimeError, match="GraphicsResource objects cannot be instantiated directly"):
        core.GraphicsResource()


@pytest.mark.parametrize("flags", ["readonly", ("read_only", "fast")])
def test_an_unknown_flag_is_refused(flags):
    with pytest.raises(ValueError, match="Unknown register flag"):
        core.GraphicsResource.from_gl_buffer(1, flags=flags)
    with pytest.raises(ValueError, match="Unknown register flag"):
        core.GraphicsResource.from_gl_image(1, TEXTURE_2D, flags=flags)


@pytest.mark.cuspid_only
def test_contradictory_flags_and_bad_names_are_refused(device):
    with pytest.raises(ValueError, match="exclude each other"):
        core.GraphicsResource.from_gl_buffer(1, flags=["read_only", "write_discard"])
    with pytest.raises(ValueError, match=r"gl_buffer must be in \[0, 4294967295\], got -1"):
        core.GraphicsResource.from_gl_buffer(-1)


@pytest.mark.gpu
class TestOnHardware:
    @pytest.mark.cuspid_only
    def test_registering_without_opengl_says_what_is_missing(self, device):
        with pytest.raises(CUDAError, match="needs an OpenGL context"):
            core.GraphicsResource.from_gl_buffer(1)

    def test_a_kernel_fills_a_buffer_that_opengl_reads(self, gl, stream):
        name = gl.make_buffer(np.arange(4, dtype=np.int32))
        resource = core.GraphicsResource.from_gl_buffer(name, stream=stream)
        with resource as buffer:
            assert (buffer.size, buffer.memory_resource, resource.is_mapped) == (16, None, True)
            square(buffer, stream)
        assert gl.read_buffer(name, 4) == [0, 1, 4, 9]
        assert buffer.is_closed
        assert repr(resource) == "<GraphicsResource handle=0x0 closed>"
        with pytest.raises(RuntimeError, match="has been closed"):
            resource.map(stream=stream)

    def test_mapping_and_unmapping_alternate(self, gl, stream):
        name = gl.make_buffer(np.arange(4, dtype=np.int32))
        with core.GraphicsResource.from_gl_buffer(name) as resource:
            with pytest.raises(RuntimeError, match="not mapped"):
                resource.unmap()
            square(resource.map(stream=stream), stream)
            assert repr(resource) == f"<GraphicsResource handle={resource.resource_handle:#x} mapped>"
            with pytest.raises(RuntimeError, match="already mapped"):
                resource.map(stream=stream)
            resource.unmap()
            with resource.map(stream=stream) as buffer:
                square(buffer, stream)
            assert not resource.is_mapped
            assert gl.read_buffer(name, 4) == [0, 1, 16, 81]

    @pytest.mark.cuspid_only
    def test_unmapping_follows_other_streams_and_ends_the_use_of_views(self, gl, device, stream):
        name, other = gl.make_buffer(np.arange(4, dtype=np.int32)), device.create_stream()
        with core.GraphicsResource.from_gl_buffer(name) as resource:
            array = cuspid.Array(resource.map(stream=stream), 4, np.int32)
            other.callback(lambda: time.sleep(0.1))
            array.fill(7, other)
            resource.unmap()
            assert gl.read_buffer(name, 4) == [7] * 4
            with pytest.raises(RuntimeError, match="has been unmapped"):
                array.fill(8, other)

    @pytest.mark.cuspid_only
    def test_a_mapped_buffer_keeps_its_resource(self, gl, stream):
        name = gl.make_buffer(np.arange(4, dtype=np.int32))
        with core.GraphicsResource.from_gl_buffer(name, flags="read_only").map(stream=stream) as buffer:
            gc.collect()
            assert download(buffer, stream, np.int32).tolist() == [0, 1, 2, 3]

    @pytest.mark.cuspid_only
    def test_a_kernel_paints_an_image_that_opengl_reads(self, gl, device, stream):
        name = c_uint()
        gl.glCreateTextures(TEXTURE_2D, 1, byref(name))
        gl.glTextureStorage2D(name, 1, R32I, 3, 2)
        with core.GraphicsResource.from_gl_image(
            name.value, TEXTURE_2D, flags="surface_load_store"
        ) as resource:
            with pytest.raises(CUDAError, match="map_array"):
                resource.map(stream=stream)
            with pytest.raises(CUDAError, match="level 5"):
                resource.map_array(stream=stream, level=5)
            array = resource.map_array(stream=stream)
            assert (array.shape, array.format) == ((3, 2), "int32")
            described = target("core.texture").ResourceDescriptor.from_opaque_array(array)
            with device.create_surface_object(resource=described) as canvas:
                compiled(SOURCE).get_kernel("paint")(canvas, grid=2, block=3, stream=stream)
                stream.sync()
        pixels = np.zeros((2, 3), np.int32)
        gl.glGetTextureImage(name, 0, RED_INTEGER, INT, pixels.nbytes, pixels.ctypes)
        assert pixels.tolist() == [[0, 1, 2], [10, 11, 12]]

"""Fills an OpenGL buffer from a kernel, without a window. Needs a GPU, and libEGL with NVIDIA's driver."""

import ctypes.util
import sys

import numpy as np

import cuspid
from cuspid.core import Device, GraphicsResource

if ctypes.util.find_library("EGL") is None:
    print("skipped: libEGL is not installed")
    sys.exit()
find = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
find.restype = ctypes.c_void_p


def gl(name: str, *arguments: object) -> ctypes.c_void_p:
    """Stands in for PyOpenGL, pyglet or whatever the program draws with."""
    return ctypes.c_void_p(ctypes.CFUNCTYPE(ctypes.c_void_p)(find(name.encode()))(*arguments))


gpu, count = ctypes.c_void_p(), ctypes.c_int()
gl("eglQueryDevicesEXT", 1, ctypes.byref(gpu), ctypes.byref(count))
display = gl("eglGetPlatformDisplayEXT", 0x313F, gpu, None)  # EGL_PLATFORM_DEVICE_EXT
gl("eglInitialize", display, None, None)
gl("eglBindAPI", 0x30A2)  # EGL_OPENGL_API
gl("eglMakeCurrent", display, None, None, gl("eglCreateContext", display, None, None, None))

heights = np.zeros(256, np.float32)
vertices, size = ctypes.c_uint(), ctypes.c_ssize_t(heights.nbytes)
gl("glCreateBuffers", 1, ctypes.byref(vertices))
gl("glNamedBufferData", vertices, size, None, 0x88E8)  # GL_DYNAMIC_DRAW

wave = cuspid.compile("__global__ void wave(float* y) { y[threadIdx.x] = sinf(threadIdx.x / 10.0f); }")
stream = Device().create_stream()
with GraphicsResource.from_gl_buffer(vertices.value, flags="write_discard", stream=stream) as buffer:
    wave.get_kernel("wave")(buffer, grid=1, block=256, stream=stream)

gl("glGetNamedBufferSubData", vertices, ctypes.c_ssize_t(0), size, heights.ctypes)
np.testing.assert_allclose(heights, np.sin(np.arange(256) / 10), atol=1e-5)
print("OpenGL read", heights.size, "values")

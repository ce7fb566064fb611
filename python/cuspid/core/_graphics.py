"""OpenGL buffers and images that kernels can use."""

from cuspid import _core

_core.load("graphics")
GraphicsResource = _core.GraphicsResource

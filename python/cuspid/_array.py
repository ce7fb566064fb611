"""The short way to move arrays."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from cuspid import _core
from cuspid._core import Buffer, Stream


class Array(Buffer):
    """A Buffer that remembers the shape and dtype of the C-ordered array in it."""

    __slots__ = ("dtype", "shape")
    shape: tuple[int, ...]
    dtype: np.dtype[np.generic]

    def __repr__(self) -> str:
        return f"<Array shape={self.shape} dtype={self.dtype} ptr={self.handle:#x}>"


def empty(shape: int | Sequence[int], dtype: DTypeLike, *, stream: Stream | None = None) -> Array:
    """Allocate an array on the stream's device, without setting its values."""
    stream = stream or _core.default_stream()
    dtype = np.dtype(dtype)
    if dtype.hasobject:
        raise TypeError(f"dtype {dtype} holds Python objects, which a device cannot use")
    shape = np.broadcast_shapes(shape)
    array: Array = Array._share(stream.device.allocate(math.prod(shape) * dtype.itemsize, stream=stream))
    array.shape, array.dtype = shape, dtype
    return array


def zeros(shape: int | Sequence[int], dtype: DTypeLike, *, stream: Stream | None = None) -> Array:
    """Allocate an array on the stream's device and queue setting it to zero."""
    stream = stream or _core.default_stream()
    array = empty(shape, dtype, stream=stream)
    array.fill(0, stream=stream)
    return array


def to_device(values: ArrayLike, *, stream: Stream | None = None) -> Array:
    """Copy host values into a new array on the stream's device."""
    stream = stream or _core.default_stream()
    host = np.asarray(values)
    host = np.asarray(host, host.dtype.newbyteorder("="), order="C")
    array = empty(host.shape, host.dtype, stream=stream)
    _core.upload(array, host.reshape(-1).view(np.uint8), stream)
    return array


def to_host(array: Array, *, stream: Stream | None = None) -> NDArray[np.generic]:
    """Wait for the work on the stream and return the array's values."""
    host = np.empty(array.shape, array.dtype)
    _core.download(array, host.reshape(-1).view(np.uint8), stream or _core.default_stream())
    return host

"""The short way to move arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from cuspid import _core
from cuspid._core import Buffer, Stream

_core.load("views")
from cuspid._core import Array as Array  # noqa: E402


def empty(shape: int | Sequence[int], dtype: DTypeLike, *, stream: Stream | None = None) -> Array:
    """Allocate an array on the stream's device, without setting its values."""
    stream = _core.stream_or_default(stream)
    return Array(stream.device.allocate(_core.array_size(shape, dtype), stream=stream), shape, dtype)


def zeros(shape: int | Sequence[int], dtype: DTypeLike, *, stream: Stream | None = None) -> Array:
    """Allocate an array on the stream's device and queue setting it to zero."""
    stream = _core.stream_or_default(stream)
    array = empty(shape, dtype, stream=stream)
    array.fill(0, stream=stream)
    return array


def to_device(values: ArrayLike, *, stream: Stream | None = None) -> Array:
    """Copy host values into a new array on the stream's device."""
    stream = _core.stream_or_default(stream)
    host = np.asarray(values)
    host = np.asarray(host, host.dtype.newbyteorder("="), order="C")
    array = empty(host.shape, host.dtype, stream=stream)
    array.copy_from(host, stream=stream)
    return array


def to_host(array: object, *, stream: Stream | None = None) -> NDArray[Any]:
    """Return the values of an array of any library, after the work on `stream`, or else on the array."""
    view = _core.view_for_copy(array, stream)
    if view.dtype is None:
        raise TypeError("the view has no dtype; give it one with view(dtype=...)")
    host = np.empty(view.shape, view.dtype)
    view.copy_to(host, _core.stream_or_default(stream))
    return host


def pin(array: NDArray[np.generic], *, stream: Stream | None = None) -> Array:
    """Page-lock a contiguous NumPy array where it lies, so that kernels reach it and copies are queued."""
    if not isinstance(array, np.ndarray):
        raise TypeError(f"expected a NumPy array, got {type(array).__name__}; Buffer.pin takes other memory")
    if not (array.flags.c_contiguous and array.flags.writeable):
        raise ValueError("only a writable array that is contiguous in C order can be pinned")
    return Array(Buffer.pin(array.reshape(-1).view(np.uint8), stream=stream), array.shape, array.dtype)

"""Arrays, and what they need of NumPy."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cuspid import _core

_core.load("views")

from cuspid._core import (  # noqa: E402
    Array,
    empty,
    empty_like,
    full,
    ones,
    pin,
    to_device,
    to_host,
    unordered,
    zeros,
    zeros_like,
)

__all__ = [
    "Array",
    "empty",
    "empty_like",
    "full",
    "ones",
    "pin",
    "to_device",
    "to_host",
    "unordered",
    "zeros",
    "zeros_like",
]


def _host_values(values: Any, dtype: np.dtype[Any] | None = None) -> NDArray[Any]:
    masked = sys.modules.get("numpy.ma")
    if masked is not None and isinstance(values, masked.MaskedArray):
        raise TypeError("the hidden values of a masked array would become data; pass array.filled(value)")
    return np.asarray(values, dtype)


def _dense_host_values(values: Any) -> NDArray[Any]:
    host = _host_values(values)
    return np.asarray(host, host.dtype.newbyteorder("="), order="C")


def _values_as(values: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Convert host values. A float may be rounded, and nothing else may change."""
    is_number = dtype.kind not in "mMSU" and dtype.names is None
    given = _host_values(values, None if is_number or hasattr(values, "dtype") else dtype)
    if given.dtype == dtype:
        return given
    if given.dtype.kind == "O" and all(isinstance(item, int) for item in given.flat):
        given = given.astype(dtype if dtype.kind in "iu" else np.float64)  # Integers beyond 64 bits.
    if is_number and given.dtype.kind == "c" and dtype.kind != "c" and not given.imag.any():
        given = given.real
    kinds_agree = (
        given.dtype.kind in "biufV" and given.dtype.names is None
    ) or given.dtype.kind == dtype.kind == "c"
    if not (kinds_agree if is_number else np.can_cast(given.dtype, dtype, "safe")):
        raise TypeError(f"cannot convert {given.dtype} values to {dtype}")
    with np.errstate(all="ignore"):
        converted = given.astype(dtype)
        if dtype.kind in "biu":
            # A large float may equal an integer that it was clamped to.
            lost = (converted != given) | (given >= (2 if dtype.kind == "b" else np.iinfo(dtype).max + 1))
        else:
            lost = np.isfinite(given) & ~np.isfinite(converted) if is_number else np.False_
    if lost.any():
        first = given[lost].flat[0]
        is_fraction = dtype.kind in "biu" and not float(first).is_integer()
        raise (TypeError if is_fraction else OverflowError)(f"{dtype} cannot hold the value {first}")
    return converted


def _element_bytes(value: Any, dtype: np.dtype[Any]) -> bytes:
    element = _values_as(value, dtype)
    if element.ndim != 0:
        raise ValueError(f"a fill takes one value, got shape {element.shape}; assign to array[...] instead")
    return element.tobytes()


def _shown_values(array: Array, edge: int) -> NDArray[Any]:
    """The first and last `edge` items of each axis, with one between them where the axis is longer."""
    axis = next((axis for axis, extent in enumerate(array.shape) if extent > 2 * edge + 1), None)
    if axis is None:
        values: NDArray[Any] = to_host(array)
        return values
    before: tuple[slice, ...] = (slice(None),) * axis
    ends = (*before, slice(edge + 1)), (*before, slice(array.shape[axis] - edge, None))
    return np.concatenate([_shown_values(array[end], edge) for end in ends], axis)


def _describe(array: Array) -> str:
    options = np.get_printoptions()
    is_long = array.size > options["threshold"]
    try:
        values = _shown_values(array, options["edgeitems"]) if is_long else to_host(array)
    except Exception as error:  # A debugger must be able to show it anyway.
        reason = "closed" if array.is_closed else type(error).__name__
        return f"Array(<{reason}>, shape={array.shape}, dtype={array.dtype})"
    text = np.array2string(values, separator=", ", prefix="Array(", threshold=0 if is_long else None)
    shape = f" shape={array.shape}," if is_long or (array.size == 0 and array.ndim != 1) else ""
    return f"Array({text},{shape} dtype={array.dtype})"

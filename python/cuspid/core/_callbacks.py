"""The Python halves of host callbacks and of `await`."""

import contextlib
import ctypes
from collections.abc import Callable
from typing import Any


def host_function_address(fn: Any) -> int:
    """The address of a ctypes function, which must be a `void(void*)`."""
    if fn.restype is not None or tuple(fn.argtypes or ()) != (ctypes.c_void_p,):
        raise TypeError(
            "a ctypes callback must be a CUhostFn, that is CFUNCTYPE(None, c_void_p); "
            f"got restype {fn.restype} and argtypes {fn.argtypes}"
        )
    address = ctypes.cast(fn, ctypes.c_void_p).value
    if address is None:
        raise ValueError("the ctypes callback is a null pointer")
    return address


async def wait(start: Callable[[Callable[[Exception | None], None]], None]) -> None:
    """Sleep until the driver calls the function that `start` is given, and raise the fault it reports."""
    import asyncio  # Slow to import, and a callback does not need it.

    loop = asyncio.get_running_loop()
    ended: asyncio.Future[Exception | None] = loop.create_future()

    def settle(fault: Exception | None) -> None:
        if not ended.cancelled():
            ended.set_result(fault)

    def wake(fault: Exception | None) -> None:
        with contextlib.suppress(RuntimeError):  # The loop was closed after the wait was cancelled.
            loop.call_soon_threadsafe(settle, fault)

    start(wake)
    if fault := await ended:
        raise fault

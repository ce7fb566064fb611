"""Views of anyone's arrays."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from cuspid import _core

_core.load("views")
from cuspid._core import StridedMemoryView as StridedMemoryView  # noqa: E402

Result = TypeVar("Result")


class _StridedMemoryViewProxy:
    """An argument that can be viewed once the stream is known."""

    __slots__ = ("obj",)

    def __init__(self, obj: object) -> None:
        if not hasattr(obj, "__dlpack__") and not hasattr(obj, "__cuda_array_interface__"):
            raise BufferError(f"{type(obj).__name__} does not support any data exchange protocol")
        self.obj = obj

    def view(self, stream_ptr: int | None = None) -> StridedMemoryView:
        return StridedMemoryView.from_any_interface(self.obj, stream_ptr)


def args_viewable_as_strided_memory(
    arg_indices: Iterable[int],
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Decorate a function so that its arguments at these positions have `.obj` and `.view(stream_ptr)`."""
    positions = tuple(arg_indices)

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        @functools.wraps(function)
        def with_proxies(*args: Any, **kwargs: Any) -> Result:
            arguments = list(args)
            for position in positions:
                arguments[position] = _StridedMemoryViewProxy(args[position])
            return function(*arguments, **kwargs)

        return with_proxies

    return decorate

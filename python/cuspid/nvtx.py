"""Names for stretches of host time, which Nsight Systems and other NVTX tools show on their timeline.

Without such a tool attached they do nothing. They need no GPU.
"""

from contextlib import ContextDecorator

from cuspid import _core

__all__ = ["Range", "mark"]

_core.load("nvtx")


def mark(name: str, color: int | None = None) -> None:
    """Mark an instant. `color` is 0xRRGGBB."""
    _core.nvtx_mark(name, color)


class Range(ContextDecorator):
    """A range of the calling thread, as a `with` block or a decorator. Ranges nest. `color` is 0xRRGGBB."""

    def __init__(self, name: str, color: int | None = None) -> None:
        self.name = name
        self.color = color

    def __enter__(self) -> None:
        _core.nvtx_push(self.name, self.color)

    def __exit__(self, *exception: object) -> None:
        _core.nvtx_pop()

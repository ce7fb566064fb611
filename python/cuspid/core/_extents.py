"""Extents as programs compute them, for the options of textures and tensor maps."""

from typing import Any


def whole(number: Any) -> Any:
    """As an int if it is one in all but type, like `width / 2`. The extension refuses anything else."""
    is_whole = number.is_integer() if isinstance(number, float) else hasattr(number, "__index__")
    return int(number) if is_whole else number


def extents(name: str, values: Any) -> tuple[int, ...]:
    try:
        return tuple(map(whole, values))
    except TypeError:
        raise TypeError(f"{name} must be a tuple of ints, got {values!r}") from None

"""`sizeof`, which `driver`, `runtime` and `nvrtc` share."""

from cuspid.bindings import _types


def sizeof(objType: type) -> int:
    """The size in C of a struct or handle class."""
    layout = getattr(objType, "_layout", None) if isinstance(objType, type) else None
    if found := layout or _types.describe(objType):
        return found[0]
    raise TypeError(f"Unknown type: {objType!r}")

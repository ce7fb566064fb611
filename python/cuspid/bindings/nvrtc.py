"""The handle classes of the nvrtc API."""

from cuspid.bindings import _types


def __getattr__(name: str) -> object:
    return getattr(_types, name)

"""Hints for copies."""

from __future__ import annotations

from dataclasses import dataclass

from cuspid._core import Device
from cuspid.core._resources import Host
from cuspid.core._str_enum import StrEnum


class MemcpySrcAccessOrder(StrEnum):
    """When a copy may read its source."""

    STREAM = "stream"
    DURING_API_CALL = "during_api_call"
    ANY = "any"


class MemcpyOverlapMode(StrEnum):
    """Whether a copy should leave the multiprocessors to kernels."""

    DEFAULT = "default"
    PREFER_OVERLAP_WITH_COMPUTE = "prefer_overlap_with_compute"


@dataclass(frozen=True)
class CopyOptions:
    """Hints for a copy. A driver before 13.0 ignores them, and refuses `during_api_call`."""

    src_access_order: MemcpySrcAccessOrder | str = "stream"  #: When the source may be read.
    src_location_hint: Device | Host | None = None  #: Where a managed or pageable source probably is.
    dst_location_hint: Device | Host | None = None  #: The same for the destination.
    overlap_mode: MemcpyOverlapMode | str = "default"  #: Whether the copy should overlap with kernels.

    def __post_init__(self) -> None:
        for name, kind in ("src_access_order", MemcpySrcAccessOrder), ("overlap_mode", MemcpyOverlapMode):
            try:
                object.__setattr__(self, name, kind(getattr(self, name)))
            except ValueError as error:
                raise ValueError(f"invalid {name}: {error}; the choices are {', '.join(kind)}") from None

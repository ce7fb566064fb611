"""The host as a place for memory."""

from __future__ import annotations

from typing import ClassVar


class Host:
    """The host's memory: all of it, one NUMA node, or the node of the thread that uses this object."""

    __module__ = "cuspid.core"
    __slots__ = ("__weakref__", "_place")
    _place: tuple[int | None, bool]
    _instances: ClassVar[dict[tuple[int | None, bool], Host]] = {}

    def __new__(cls, numa_id: int | None = None, *, is_numa_current: bool = False) -> Host:
        if numa_id is not None:
            if is_numa_current:
                raise ValueError("numa_id and is_numa_current are mutually exclusive")
            if isinstance(numa_id, bool) or not isinstance(numa_id, int) or numa_id < 0:
                raise ValueError(f"numa_id must be a non-negative int, got {numa_id!r}")
        host = super().__new__(cls)
        host._place = (numa_id, bool(is_numa_current))
        return cls._instances.setdefault(host._place, host)

    @classmethod
    def numa_current(cls) -> Host:
        return cls(is_numa_current=True)

    @property
    def numa_id(self) -> int | None:
        return self._place[0]

    @property
    def is_numa_current(self) -> bool:
        return self._place[1]

    def __reduce__(self) -> tuple[object, ...]:
        return (Host.numa_current, ()) if self.is_numa_current else (Host, (self.numa_id,))

    def __repr__(self) -> str:
        if self.is_numa_current:
            return "Host.numa_current()"
        return "Host()" if self.numa_id is None else f"Host(numa_id={self.numa_id})"

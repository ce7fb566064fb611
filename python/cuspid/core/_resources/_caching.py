"""A cache in front of another resource."""

from typing import NamedTuple

from cuspid import _core
from cuspid._core import Device
from cuspid.core._resources._base import LibraryResource, MemoryResource
from cuspid.core._resources._pools import DeviceMemoryResource

_core.load("other_resources")


class CacheStatistics(NamedTuple):
    used_bytes: int  #: In live buffers, as rounded up.
    cached_bytes: int  #: Waiting to be used again.
    hits: int
    misses: int


class CachingMemoryResource(LibraryResource):
    """Keeps freed memory and hands it out again on the same stream, without a driver call.

    `upstream` is a resource, or a device for its current pool. A free that would take the cache above
    `max_cached_bytes` goes straight there.
    """

    def __init__(
        self, upstream: MemoryResource | Device | int, *, max_cached_bytes: int | None = None
    ) -> None:
        self._upstream = upstream if isinstance(upstream, MemoryResource) else DeviceMemoryResource(upstream)
        self._native = _core.caching_resource(self._upstream, max_cached_bytes)

    @property
    def upstream(self) -> MemoryResource:
        return self._upstream

    @property
    def statistics(self) -> CacheStatistics:
        return CacheStatistics(*_core.cache_statistics(self))

    def trim(self) -> None:
        """Give all that is cached back to the upstream resource."""
        _core.trim_cache(self)

"""The memory resources."""

from typing import SupportsInt

from cuspid import _core
from cuspid._core import Buffer, Device, NativeResource, Stream


class MemoryResource:
    """A source of memory. Subclass it and override every member but `is_managed`."""

    def allocate(self, size: int, *, stream: Stream) -> Buffer:
        """Return `Buffer.from_handle(ptr, size, self, stream=stream)` over new memory."""
        raise self._not_overridden("allocate")

    def deallocate(self, ptr: SupportsInt, size: int, *, stream: Stream) -> None:
        """Take memory back after the work queued on `stream`. A Buffer calls it once."""
        raise self._not_overridden("deallocate")

    @property
    def is_device_accessible(self) -> bool:
        raise self._not_overridden("is_device_accessible")

    @property
    def is_host_accessible(self) -> bool:
        raise self._not_overridden("is_host_accessible")

    @property
    def is_managed(self) -> bool:
        return False

    @property
    def device_id(self) -> int:
        raise self._not_overridden("device_id")

    def _not_overridden(self, member: str) -> TypeError:
        return TypeError(f"{type(self).__name__} must override MemoryResource.{member}")


class LibraryResource(MemoryResource):
    """A resource of the C++ library."""

    _native: NativeResource

    allocate = _core.resource_allocate
    deallocate = _core.resource_deallocate

    @property
    def is_device_accessible(self) -> bool:
        return bool(self._native.is_device_accessible)

    @property
    def is_host_accessible(self) -> bool:
        return bool(self._native.is_host_accessible)

    @property
    def device_id(self) -> int:
        return int(self._native.device_id)


class DeviceMemoryResource(LibraryResource):
    """Stream-ordered memory from a device's current pool."""

    def __init__(self, device_id: Device | int) -> None:
        self._native = NativeResource.device_pool(device_id)

    @property
    def handle(self) -> SupportsInt:
        """The CUmemoryPool."""
        handle: SupportsInt = self._native.pool_handle
        return handle


class LegacyPinnedMemoryResource(LibraryResource):
    """Page-locked host memory that every device can reach. Allocating and freeing are synchronous."""

    def __init__(self) -> None:
        self._native = NativeResource.legacy_pinned()

    def allocate(self, size: int, *, stream: Stream | None = None) -> Buffer:
        """Allocate `size` bytes. The free waits for the work on `stream`."""
        return super().allocate(size, stream=stream or _core.default_stream())

    def deallocate(self, ptr: SupportsInt, size: int, *, stream: Stream | None = None) -> None:
        """Wait for the work on `stream`, then free the memory."""
        super().deallocate(ptr, size, stream=stream or _core.default_stream())

    @property
    def device_id(self) -> int:
        raise RuntimeError("pinned host memory is not bound to any GPU")


def default_resource(native: NativeResource, is_pool: bool) -> MemoryResource:
    """The object for a device's own resource."""
    resource = object.__new__(DeviceMemoryResource if is_pool else LibraryResource)
    resource._native = native
    return resource

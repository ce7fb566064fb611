"""The driver's pools of device memory and of pinned memory."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, SupportsInt, TypeVar

from cuspid import _core
from cuspid._core import Device, NativeResource, Stream
from cuspid.core._resources._base import LibraryResource, options_argument
from cuspid.core._resources._live_set import LiveSet

if TYPE_CHECKING:
    from types import ModuleType
    from uuid import UUID

    from cuspid._core import GraphBuilder
    from cuspid.core._resources._ipc import IPCAllocationHandle

_core.load("pools")

Pool = TypeVar("Pool", bound="MemoryPool")


def _sharing() -> ModuleType:
    """Imported only by those who share a pool, since it needs multiprocessing."""
    from cuspid.core._resources import _ipc

    return _ipc


def _live_attribute(name: str, setting: int = 0) -> property:
    """`setting` is the CUmemPool_attribute of one that can be set."""

    def write(self: PoolAttributes, value: int) -> None:
        if name.endswith("_high") and value != 0:
            raise AttributeError(f"{name} may only be set to zero, got {value!r}")
        _core.set_pool_attribute(self, setting, bool(value) if name.startswith("reuse") else value, name)

    return property(lambda self: _core.pool_attributes(self)[name], write if setting else None)


class PoolAttributes:
    """What the driver says of a pool now, which it keeps. Sizes are in bytes, and 0 resets a `_high`."""

    __slots__ = ("_native",)

    def __init__(self, pool: MemoryPool) -> None:
        self._native = pool._native.share()

    reuse_follow_event_dependencies = _live_attribute("reuse_follow_event_dependencies", 1)
    reuse_allow_opportunistic = _live_attribute("reuse_allow_opportunistic", 2)
    reuse_allow_internal_dependencies = _live_attribute("reuse_allow_internal_dependencies", 3)
    release_threshold = _live_attribute("release_threshold", 4)
    reserved_mem_current = _live_attribute("reserved_mem_current")
    reserved_mem_high = _live_attribute("reserved_mem_high", 6)
    used_mem_current = _live_attribute("used_mem_current")
    used_mem_high = _live_attribute("used_mem_high", 8)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value}" for name, value in sorted(_core.pool_attributes(self).items()))
        return f"PoolAttributes({fields})"


class MemoryPool(LibraryResource):
    """Stream-ordered memory from one of the driver's pools."""

    _allocation_handle: IPCAllocationHandle | None = None
    _attributes: PoolAttributes | None = None
    _is_mapped = False

    def _attach(self, native: NativeResource, is_handle_owned: bool) -> None:
        self._native = native
        self._is_handle_owned = is_handle_owned
        # Buffers outlive close(), and their users still ask for these.
        self._device_id: int = native.device_id
        self._is_host_accessible: bool = native.is_host_accessible
        self._is_managed: bool = native.is_managed

    @classmethod
    def _over(cls: type[Pool], native: NativeResource, is_handle_owned: bool) -> Pool:
        pool = cls.__new__(cls)
        pool._attach(native, is_handle_owned)
        return pool

    def deallocate(self, ptr: SupportsInt, size: int, *, stream: Stream | GraphBuilder) -> None:
        """Take memory back after the work queued on `stream`. It works after `close()` too."""
        if self.is_closed:
            _core.free_pool_memory(ptr, stream)
        else:
            super().deallocate(ptr, size, stream=stream)

    def close(self) -> None:
        """Give up this reference. The pool lasts until its buffers have gone too."""
        if self._allocation_handle is not None:
            _sharing().forget(self)
        self._attributes = None
        self._native.close()

    def trim(self, keep: int = 0) -> None:
        """Give unused memory back until at most `keep` bytes are reserved."""
        _core.trim_pool(self, keep)

    def set_release_threshold(self, size: int) -> None:
        """Let the pool keep `size` bytes reserved when a stream, an event or the device is waited for."""
        self.attributes.release_threshold = size

    @property
    def attributes(self) -> PoolAttributes:
        if self.is_closed:
            raise RuntimeError(f"{type(self).__name__} has been closed")
        if self._attributes is None:
            self._attributes = PoolAttributes(self)
        return self._attributes

    @property
    def handle(self) -> SupportsInt:
        """The CUmemoryPool."""
        handle: SupportsInt = _core.pool_handle(self._native)
        return handle

    @property
    def is_closed(self) -> bool:
        return bool(self._native.is_closed)

    @property
    def is_handle_owned(self) -> bool:
        """False for the borrowed current pool."""
        return self._is_handle_owned

    @property
    def is_device_accessible(self) -> bool:
        return True

    @property
    def is_host_accessible(self) -> bool:
        return self._is_host_accessible

    @property
    def is_managed(self) -> bool:
        return self._is_managed

    @property
    def device_id(self) -> int:
        return self._device_id

    @property
    def is_ipc_enabled(self) -> bool:
        return self._allocation_handle is not None

    @property
    def is_mapped(self) -> bool:
        """Whether it was imported from another process."""
        return self._is_mapped

    @property
    def uuid(self) -> UUID | None:
        """The name of an IPC-enabled pool, which is the same in every process."""
        return None if self._allocation_handle is None else self._allocation_handle.uuid

    def __reduce__(self) -> tuple[Any, ...]:
        reduced: tuple[Any, ...] = _sharing().reduce_pool(self)
        return reduced


class ShareablePool(MemoryPool):
    """A pool that other processes can map, if it is IPC-enabled."""

    _is_pinned = False

    @property
    def allocation_handle(self) -> IPCAllocationHandle:
        """What `from_allocation_handle` takes in another process."""
        if self.is_closed:
            raise RuntimeError(f"{type(self).__name__} has been closed")
        if self._allocation_handle is None:
            raise RuntimeError("Memory resource is not IPC-enabled")
        return self._allocation_handle

    def register(self, uuid: UUID) -> ShareablePool:
        """Let pickles find this pool by `uuid`. A pool that has that name already is returned instead."""
        pool: ShareablePool = _sharing().register(self, uuid)
        return pool

    @staticmethod
    def from_registry(uuid: UUID) -> ShareablePool:
        """The pool of this process that is registered as `uuid`."""
        pool: ShareablePool = _sharing().from_registry(uuid)
        return pool


class PeerSet(LiveSet):
    """The other devices that may use a pool's memory. It takes Devices and ordinals."""

    def __init__(self, pool: DeviceMemoryResource) -> None:
        self._pool = pool

    def _read(self) -> list[Device]:
        return list(_core.pool_peers(self._pool))

    def _write(self, members: set[Device]) -> None:
        _core.set_pool_peers(self._pool, members)

    def _member(self, value: Any) -> Device:
        if value is None:
            raise TypeError("a peer must be a Device or an ordinal, got None")
        return Device(value)


@dataclass
class DeviceMemoryResourceOptions:
    """How to make a pool of device memory."""

    ipc_enabled: bool = False  #: Allow sharing with other processes.
    max_size: int = 0  #: In bytes, rounded up by the driver; 0 leaves it to the driver.


class DeviceMemoryResource(ShareablePool):
    """Device memory: from the device's current pool, or with any `options` from a new one."""

    def __init__(
        self, device_id: Device | int, options: DeviceMemoryResourceOptions | dict[str, Any] | None = None
    ) -> None:
        settings = options_argument(options, DeviceMemoryResourceOptions)
        self._attach(_core.device_pool(device_id, settings), settings is not None)
        if settings and settings.ipc_enabled:
            _sharing().export(self)

    @classmethod
    def from_allocation_handle(
        cls: type[Pool], device_id: Device | int, alloc_handle: IPCAllocationHandle | int
    ) -> Pool:
        """Map another process's pool, from its handle or a file descriptor, which is duplicated."""
        pool: Pool = _sharing().import_pool(
            cls, alloc_handle, lambda fd: _core.import_device_pool(device_id, fd)
        )
        return pool

    def _reduce_with_handle(self) -> tuple[Any, ...]:
        return DeviceMemoryResource.from_allocation_handle, (Device(self.device_id), self.allocation_handle)

    @property
    def peer_accessible_by(self) -> PeerSet:
        """A live set of the other devices that may use the memory."""
        return PeerSet(self)

    @peer_accessible_by.setter
    def peer_accessible_by(self, devices: Iterable[Device | int]) -> None:
        PeerSet(self).assign(devices)


@dataclass
class PinnedMemoryResourceOptions:
    """How to make a pool of pinned memory."""

    ipc_enabled: bool = False  #: Allow sharing with other processes.
    max_size: int = 0  #: In bytes; 0 leaves it to the driver.
    numa_id: int | None = None  #: IPC needs a node, and takes the current device's for None.


class PinnedMemoryResource(ShareablePool):
    """Page-locked host memory: from the host's current pool, or with any `options` from a new one."""

    _is_pinned = True

    def __init__(self, options: PinnedMemoryResourceOptions | dict[str, Any] | None = None) -> None:
        settings = options_argument(options, PinnedMemoryResourceOptions)
        self._attach(_core.pinned_pool(settings), settings is not None)
        if settings and settings.ipc_enabled:
            _sharing().export(self)

    @classmethod
    def from_allocation_handle(cls: type[Pool], alloc_handle: IPCAllocationHandle | int) -> Pool:
        """Map another process's pool, from its handle or a file descriptor, which is duplicated."""
        pool: Pool = _sharing().import_pool(cls, alloc_handle, _core.import_pinned_pool)
        return pool

    def _reduce_with_handle(self) -> tuple[Any, ...]:
        return PinnedMemoryResource.from_allocation_handle, (self.allocation_handle,)

    @property
    def numa_id(self) -> int:
        """-1 without one."""
        return int(_core.pool_numa_id(self))

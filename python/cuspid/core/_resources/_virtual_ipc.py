"""Buffers of virtual memory on their way to other processes."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

from cuspid import _core
from cuspid._core import Buffer, Device, Stream
from cuspid.core import _pickles
from cuspid.core._resources._ipc import IPCAllocationHandle, IPCBufferDescriptor
from cuspid.core._resources._synchronous import SynchronousResource, VirtualMemoryResourceOptions
from cuspid.core.typing import VirtualMemoryHandleType

Descriptor = TypeVar("Descriptor", bound="VirtualMemoryDescriptor")

_FABRIC_HANDLE_SIZE = 64


class VirtualMemoryDescriptor(IPCBufferDescriptor):
    """Names the pieces of a buffer to another process."""

    handle_type: ClassVar[VirtualMemoryHandleType]
    _handles: tuple[Any, ...]
    _sizes: tuple[int, ...]

    @classmethod
    def _of(
        cls: type[Descriptor], handles: Iterable[Any], sizes: Iterable[int], size: int | None
    ) -> Descriptor:
        self = cls.__new__(cls)
        self._handles, self._sizes = tuple(handles), tuple(sizes)
        if len(self._handles) != len(self._sizes):
            raise ValueError(f"there are {len(self._handles)} handles, but {len(self._sizes)} sizes")
        if not all(hasattr(each, "__index__") and 0 < each < 2**63 for each in self._sizes):
            raise ValueError(f"each of sizes must be a positive integer below 2**63, got {self._sizes}")
        self._sizes = tuple(map(operator.index, self._sizes))
        total = sum(self._sizes)
        self._size = total if size is None else operator.index(size)
        if not 0 <= self._size <= total:
            raise ValueError(f"size is {size}, which is negative or exceeds the {total} bytes of sizes")
        return self

    @property
    def handles(self) -> tuple[Any, ...]:
        """One for each piece, in the order of their addresses."""
        return self._handles

    @property
    def sizes(self) -> tuple[int, ...]:
        return self._sizes

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((self._handles, self._size))


class VirtualMemoryFdBufferDescriptor(VirtualMemoryDescriptor):
    """It owns a file descriptor for each piece, and keeps the memory alive. `multiprocessing` can send it."""

    handle_type = VirtualMemoryHandleType.POSIX_FD

    @classmethod
    def from_fds(
        cls, fds: Iterable[int | IPCAllocationHandle], sizes: Iterable[int], *, size: int | None = None
    ) -> VirtualMemoryFdBufferDescriptor:
        """From what another process sent by its own means. An int among `fds` is duplicated."""
        handles = [
            fd if isinstance(fd, IPCAllocationHandle) else IPCAllocationHandle._init(os.dup(fd), None)
            for fd in fds
        ]
        if any(handle.is_closed for handle in handles):
            raise RuntimeError("an IPCAllocationHandle has been closed")
        return cls._of(handles, sizes, size)

    @property
    def fds(self) -> tuple[int, ...]:
        """They are closed with this object, so keep it while you use them."""
        return tuple(map(int, self._handles))

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickles.shared("virtual descriptor", self._handles, self._sizes, self._size)


class VirtualMemoryFabricBufferDescriptor(VirtualMemoryDescriptor):
    """Plain bytes. The exporter must keep its buffer until every importer has imported it."""

    handle_type = VirtualMemoryHandleType.FABRIC
    _owner_uuid: str | None

    @classmethod
    def from_handles(
        cls,
        handles: Iterable[bytes],
        sizes: Iterable[int],
        *,
        size: int | None = None,
        owner_uuid: str | None = None,
    ) -> VirtualMemoryFabricBufferDescriptor:
        """From what another process sent by its own means."""
        self = cls._of((bytes(memoryview(handle)) for handle in handles), sizes, size)
        if wrong := [len(handle) for handle in self._handles if len(handle) != _FABRIC_HANDLE_SIZE]:
            raise ValueError(f"a fabric handle has {_FABRIC_HANDLE_SIZE} bytes, got {wrong[0]}")
        self._owner_uuid = owner_uuid
        return self

    @property
    def owner_uuid(self) -> str | None:
        """That of the exporter's device."""
        return self._owner_uuid

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickles.shared("fabric descriptor", self._handles, self._sizes, self._size, self._owner_uuid)


def export_buffer(
    resource: SynchronousResource, config: VirtualMemoryResourceOptions, buffer: Buffer
) -> VirtualMemoryDescriptor:
    handles: list[Any] = []
    sizes: list[int] = []

    def take(handle: int | bytes, size: int) -> None:
        handles.append(IPCAllocationHandle._init(handle, None) if isinstance(handle, int) else handle)
        sizes.append(size)

    _core.export_virtual(resource, buffer, take)
    if config.handle_type == VirtualMemoryHandleType.FABRIC:
        return _load_fabric(handles, sizes, buffer.size, Device(resource.device_id).uuid)
    return VirtualMemoryFdBufferDescriptor._of(handles, sizes, buffer.size)


def import_buffer(
    resource: SynchronousResource, config: VirtualMemoryResourceOptions, descriptor: object, stream: Stream
) -> Buffer:
    if not isinstance(descriptor, VirtualMemoryDescriptor):
        raise TypeError(
            "Argument 'ipc_descriptor' has incorrect type (expected the descriptor of a VirtualMemoryBuffer, "
            f"got {type(descriptor).__name__})"
        )
    pieces = zip(descriptor.handles, descriptor.sizes, strict=True)
    buffer: Buffer = _core.import_virtual(resource, pieces, descriptor.size, stream, config)
    return buffer


def _load_fabric(handles: Any, sizes: Any, size: int, owner_uuid: str | None) -> VirtualMemoryDescriptor:
    return VirtualMemoryFabricBufferDescriptor.from_handles(handles, sizes, size=size, owner_uuid=owner_uuid)


def _load_resource(
    kind: Callable[..., SynchronousResource],
    device: Device | None,
    peers: list[Device],
    config: VirtualMemoryResourceOptions,
) -> SynchronousResource:
    return kind(device or Device(), replace(config, peers=[peer.device_id for peer in peers]))


LOADERS: dict[str, Any] = {
    "fabric descriptor": _load_fabric,
    "virtual descriptor": VirtualMemoryFdBufferDescriptor._of,
    "virtual resource": _load_resource,
}

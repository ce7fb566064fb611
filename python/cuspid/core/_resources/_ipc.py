"""Pools, buffers and events on their way to other processes: their names, descriptors and pickles."""

from __future__ import annotations

import multiprocessing
import operator
import os
import threading
import uuid
import warnings
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing import context, reduction
from typing import Any, NoReturn

from cuspid import _core
from cuspid._array import Array
from cuspid._core import Buffer, Device, Event, NativeResource
from cuspid.core import _pickles

# A ShareablePool, whose module builds on this one.
Pool = Any

_registry: weakref.WeakValueDictionary[uuid.UUID, Pool] = weakref.WeakValueDictionary()
_registry_lock = threading.RLock()
_has_warned_of_fork = False


class _MadeByTheLibrary:
    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError(f"{type(self).__name__} objects cannot be instantiated directly")


@dataclass(init=False, repr=False, unsafe_hash=True)
class IPCBufferDescriptor(_MadeByTheLibrary):
    """Names a buffer to a process that has its pool."""

    _payload: bytes
    _size: int
    _offset: int

    @classmethod
    def _init(cls, payload: bytes, size: int, offset: int = 0) -> IPCBufferDescriptor:
        self = cls.__new__(cls)
        self._payload, self._size, self._offset = payload, size, offset
        return self

    @property
    def size(self) -> int:
        return self._size

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickles.shared("IPCBufferDescriptor", self._payload, self._size, self._offset)


@dataclass(init=False, repr=False, unsafe_hash=True)
class IPCEventDescriptor(_MadeByTheLibrary):
    """Names an event to another process."""

    _payload: bytes
    _is_blocking_sync: bool

    @classmethod
    def _init(cls, payload: bytes, is_blocking_sync: bool) -> IPCEventDescriptor:
        self = cls.__new__(cls)
        self._payload, self._is_blocking_sync = payload, is_blocking_sync
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickles.shared("IPCEventDescriptor", self._payload, self._is_blocking_sync)


class IPCAllocationHandle(_MadeByTheLibrary):
    """Owns the file descriptor by which a pool is shared. `int()` gives it."""

    _descriptor: int
    _uuid: uuid.UUID | None
    _close: Callable[[], object]

    @classmethod
    def _init(cls, handle: int, uuid: uuid.UUID | None) -> IPCAllocationHandle:
        if handle < 0:
            raise ValueError(f"Invalid allocation handle (fd) {handle}: must be non-negative")
        self = cls.__new__(cls)
        self._descriptor, self._uuid = handle, uuid
        self._close = weakref.finalize(self, os.close, handle)
        return self

    def close(self) -> None:
        self._descriptor = -1
        self._close()

    @property
    def is_closed(self) -> bool:
        return self._descriptor < 0

    @property
    def handle(self) -> int:
        """The file descriptor, or -1 once closed."""
        return self._descriptor

    @property
    def uuid(self) -> uuid.UUID | None:
        return self._uuid

    def __int__(self) -> int:
        if self.is_closed:
            raise ValueError("the IPCAllocationHandle is closed")
        return self._descriptor

    def __reduce__(self) -> NoReturn:
        raise TypeError("an IPCAllocationHandle holds a file descriptor, so only multiprocessing can send it")


def export(pool: Pool) -> None:
    pool._allocation_handle = IPCAllocationHandle._init(_core.export_pool(pool), None)
    reduction.register(type(pool), _send_pool)
    register(pool, uuid.uuid4())


def import_pool(
    kind: type[Pool], shared: IPCAllocationHandle | int, map_pool: Callable[[int], NativeResource]
) -> Pool:
    name = shared.uuid if isinstance(shared, IPCAllocationHandle) else None
    descriptor = int(shared) if isinstance(shared, IPCAllocationHandle) else operator.index(shared)
    if descriptor < 0:
        raise ValueError(f"Invalid allocation handle (fd) {descriptor}: must be non-negative")
    with _registry_lock:
        if name is not None and (known := _registry.get(name)) is not None:
            if known._is_pinned != kind._is_pinned:
                raise TypeError(f"the handle belongs to a {type(known).__name__}, not a {kind.__name__}")
            return known
        handle = IPCAllocationHandle._init(os.dup(descriptor), None)
        pool = kind._over(map_pool(handle.handle), is_handle_owned=True)
        pool._allocation_handle, pool._is_mapped = handle, True
        reduction.register(kind, _send_pool)
        return pool if name is None else register(pool, name)


def register(pool: Pool, name: uuid.UUID) -> Pool:
    if not isinstance(name, uuid.UUID):
        raise TypeError(f"uuid must be a uuid.UUID, got {type(name).__name__}")
    if pool._allocation_handle is None:
        raise RuntimeError("Memory resource is not IPC-enabled")
    with _registry_lock:
        known = _registry.setdefault(name, pool)
        if known is pool:
            pool._allocation_handle._uuid = name
        return known


def from_registry(name: uuid.UUID) -> Pool:
    pool = _registry.get(name)
    if pool is None:
        raise RuntimeError(
            f"Memory resource {name} was not found; send it by multiprocessing, or import and register it"
        )
    return pool


def forget(pool: Pool) -> None:
    with _registry_lock:
        for name in [name for name, known in _registry.items() if known is pool]:
            del _registry[name]
    if pool._allocation_handle is not None:
        pool._allocation_handle.close()


def reduce_pool(pool: Pool) -> tuple[Any, ...]:
    if not pool.is_ipc_enabled:
        raise RuntimeError("Memory resource is not IPC-enabled")
    return _pickles.shared("pool", pool.uuid)


def reduce_buffer(buffer: Buffer) -> tuple[Any, ...]:
    return _pickles.shared("Buffer", buffer.memory_resource, buffer.ipc_descriptor)


def reduce_array(array: Array) -> tuple[Any, ...]:
    buffer = array.buffer
    if not getattr(buffer.memory_resource, "is_ipc_enabled", False):
        raise RuntimeError(
            "the array's memory resource is not IPC-enabled; for its values, pickle cuspid.to_host(array)"
        )
    return _pickles.shared("Array", buffer.memory_resource, buffer.ipc_descriptor, array.shape, array.dtype)


def _load_buffer(pool: Pool, descriptor: IPCBufferDescriptor) -> Buffer:
    # The default stream is that of the current device, which in a new process need not be the pool's.
    stream = (Device(pool.device_id) if pool.device_id >= 0 else Device()).default_stream
    return Buffer.from_ipc_descriptor(pool, descriptor, stream=stream)


def _load_array(pool: Pool, descriptor: IPCBufferDescriptor, shape: Any, dtype: Any) -> Array:
    return Array(_load_buffer(pool, descriptor), shape, dtype)


LOADERS: dict[str, Callable[..., object]] = {
    "Array": _load_array,
    "Buffer": _load_buffer,
    "IPCBufferDescriptor": IPCBufferDescriptor._init,
    "IPCEventDescriptor": IPCEventDescriptor._init,
    "pool": from_registry,
}

# What follows is for multiprocessing alone, which can pass file descriptors.


def _is_forking() -> bool:
    """A program that spawns through a context of its own still has "fork" as its default method."""
    if multiprocessing.get_start_method(allow_none=True) != "fork" or context.get_spawning_popen():
        return False
    processes = [multiprocessing.current_process(), *multiprocessing.active_children()]
    return not any(
        isinstance(process, context.SpawnProcess | context.ForkServerProcess) for process in processes
    )


def _warn_of_fork() -> None:
    global _has_warned_of_fork
    if not _has_warned_of_fork and _is_forking():
        _has_warned_of_fork = True
        warnings.warn(
            "multiprocessing's start method is 'fork', and a forked child cannot use CUDA; use 'spawn'",
            UserWarning,
            stacklevel=3,
        )


def _receive_handle(duplicate: Any, name: uuid.UUID | None) -> IPCAllocationHandle:
    return IPCAllocationHandle._init(duplicate.detach(), name)


def _send_handle(handle: IPCAllocationHandle) -> tuple[Any, ...]:
    _warn_of_fork()
    if starting := context.get_spawning_popen():  # The child gets the descriptor only once it has started.
        vars(starting).setdefault("_cuspid_handles", []).append(handle)
    return _receive_handle, (reduction.DupFd(int(handle)), handle.uuid)


def _send_pool(pool: Pool) -> tuple[Any, ...]:
    sent: tuple[Any, ...] = pool._reduce_with_handle()
    return sent


def _receive_event(descriptor: IPCEventDescriptor) -> Event:
    return Event.from_ipc_descriptor(descriptor)


def _send_event(event: Event) -> tuple[Any, ...]:
    _warn_of_fork()
    return _receive_event, (event.ipc_descriptor,)


reduction.register(IPCAllocationHandle, _send_handle)
reduction.register(Event, _send_event)

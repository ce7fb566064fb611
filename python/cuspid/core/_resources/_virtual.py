"""Memory that is mapped piece by piece, so that it can grow and be shared."""

from __future__ import annotations

from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING, Any

from cuspid import _core
from cuspid._core import Buffer, Device, Stream
from cuspid.core import _pickles
from cuspid.core._resources._base import options_argument
from cuspid.core._resources._synchronous import SynchronousResource, VirtualMemoryResourceOptions

if TYPE_CHECKING:
    from cuspid._core import GraphBuilder
    from cuspid.core._resources._virtual_ipc import VirtualMemoryDescriptor

_core.load("virtual_memory")


def _sharing() -> ModuleType:
    """Imported only for a resource that can share, since it needs multiprocessing."""
    from cuspid.core._resources import _virtual_ipc

    return _virtual_ipc


class VirtualMemoryBuffer(Buffer):
    """A Buffer of a VirtualMemoryResource. Each piece of its memory goes with the last buffer that has it."""

    __slots__ = ()

    def close(self, stream: Stream | GraphBuilder | None = None) -> None:
        """Wait for `stream`, or the deallocation stream, which must not be capturing; then give this up."""
        _core.prepare_to_close(self, stream)
        super().close()

    def __exit__(self, *exception: object) -> None:
        self.close()


class VirtualMemoryResource(SynchronousResource):
    """Memory that can grow without being copied. Sizes are rounded up to the granularity."""

    __slots__ = ("config", "device")

    config: VirtualMemoryResourceOptions
    device: Device | None  #: None for host memory.

    def __init__(
        self, device_id: Device | int, config: VirtualMemoryResourceOptions | dict[str, Any] | None = None
    ) -> None:
        self.config = options_argument(config, VirtualMemoryResourceOptions) or VirtualMemoryResourceOptions()
        self._native = _core.virtual_resource(Device(device_id), self.config)
        self.device = Device(device_id) if self.is_device_accessible else None
        if self.is_ipc_enabled:
            _sharing()  # A pickler knows only the reducers that were registered before it was made.

    def allocate(self, size: int, *, stream: Stream | GraphBuilder | None = None) -> VirtualMemoryBuffer:
        """Allocate at least `size` bytes. The free waits for the work on `stream`."""
        buffer: VirtualMemoryBuffer = _core.allocate_virtual(self, size, stream, self.config)
        return buffer

    def modify_allocation(
        self, buf: Buffer, new_size: int, config: VirtualMemoryResourceOptions | dict[str, Any] | None = None
    ) -> VirtualMemoryBuffer:
        """A new buffer of at least `new_size` bytes that starts with the memory of `buf`, which stays open.

        `config` is for the added memory.
        """
        settings = options_argument(config, VirtualMemoryResourceOptions) or self.config
        grown: VirtualMemoryBuffer = _core.grow_virtual(self, buf, new_size, settings)
        return grown

    @property
    def is_ipc_enabled(self) -> bool:
        """Whether its buffers can be shared, as device memory with a `handle_type` can."""
        return bool(_core.shares_virtual(self))

    def _export(self, buffer: Buffer) -> VirtualMemoryDescriptor:
        descriptor: VirtualMemoryDescriptor = _sharing().export_buffer(self, self.config, buffer)
        return descriptor

    def _import(self, descriptor: object, stream: Stream) -> VirtualMemoryBuffer:
        buffer: VirtualMemoryBuffer = _sharing().import_buffer(self, self.config, descriptor, stream)
        return buffer

    def __reduce__(self) -> tuple[Any, ...]:
        peers = [Device(peer) for peer in self.config.peers]
        return _pickles.shared(
            "virtual resource", type(self), self.device, peers, replace(self.config, peers=())
        )

    def __repr__(self) -> str:
        return f"<VirtualMemoryResource device={self.device}>"

"""The base classes of the memory resources."""

from typing import TYPE_CHECKING, SupportsInt, TypeVar

from cuspid import _core
from cuspid._core import Buffer, NativeResource, Stream

if TYPE_CHECKING:
    from cuspid._core import GraphBuilder

Options = TypeVar("Options")


class MemoryResource:
    """A source of memory. Subclass it and override every member but `is_managed`."""

    def allocate(self, size: int, *, stream: "Stream | GraphBuilder") -> Buffer:
        """Return `Buffer.from_handle(ptr, size, self, stream=stream)` over new memory."""
        raise self._not_overridden("allocate")

    def deallocate(self, ptr: SupportsInt, size: int, *, stream: "Stream | GraphBuilder") -> None:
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
    """A resource of the C++ library, which also supplies `allocate` and `deallocate`."""

    _native: NativeResource

    @property
    def is_device_accessible(self) -> bool:
        return bool(self._native.is_device_accessible)

    @property
    def is_host_accessible(self) -> bool:
        return bool(self._native.is_host_accessible)

    @property
    def is_managed(self) -> bool:
        return bool(self._native.is_managed)

    @property
    def device_id(self) -> int:
        return int(self._native.device_id)


_core.add_resource_methods(LibraryResource)


def options_argument(options: object, kind: type[Options]) -> Options | None:
    """Takes None, an instance of `kind` or a dict of its fields."""
    if options is None or isinstance(options, kind):
        return options
    if isinstance(options, dict):
        return kind(**options)
    raise TypeError(
        f"options must be provided as an object of type {kind.__name__} or a dict of its fields, "
        f"got {type(options).__name__}"
    )

"""The functions that stored pickles name. Each takes its format's version first, and must never move."""

from __future__ import annotations

import importlib
import pickle
import weakref

from cuspid import _core

TYPE_CHECKING = False  # Importing `typing` would cost more than loading a kernel.
if TYPE_CHECKING:
    from typing import Any


# By hash, which is the address of the code that equal objects share.
_representatives: weakref.WeakValueDictionary[int, _core.ObjectCode] = weakref.WeakValueDictionary()


def representative(code: _core.ObjectCode) -> _core.ObjectCode:
    """One object for all that are equal. A pickle then holds the code once, and its kernels share it."""
    return _representatives.setdefault(hash(code), code)


def load_same(code: _core.ObjectCode) -> _core.ObjectCode:
    return code


def load_object_code(version: int, *fields: Any) -> _core.ObjectCode:
    """Format 1 has the type, code, name, symbols and declarations, and format 2 adds the signatures."""
    if version not in (1, 2):
        raise pickle.UnpicklingError(
            f"this ObjectCode was pickled in format {version}; update cuspid, which reads 1 and 2"
        )
    if version == 1:
        fields += (b"",)
    return _core.restore_object_code(*fields)


def load_kernel(version: int, *fields: Any) -> _core.Kernel:
    """Format 1 has the ObjectCode, the symbol, and each attribute that was set with its value and device."""
    if version != 1:
        raise pickle.UnpicklingError(
            f"this Kernel was pickled in format {version}; update cuspid, which reads 1"
        )
    return _core.restore_kernel(*fields)


def load_device(version: int, uuid: str) -> _core.Device:
    """By UUID, as ordinals differ between processes. Format 1 was a call of Device with the ordinal."""
    if version != 2:
        raise pickle.UnpicklingError(
            f"this Device was pickled in format {version}; update cuspid, which reads 2"
        )
    for device in _core.Device.get_all_devices():
        if device.uuid == uuid:
            return device
    raise RuntimeError(
        f"The device with UUID {uuid} is not visible to this process; check CUDA_VISIBLE_DEVICES"
    )


def load_shared(version: int, kind: str, *fields: object) -> object:
    """Whatever names memory or an event of another process."""
    if version != 1:
        raise pickle.UnpicklingError(
            f"this {kind} was pickled in format {version}; update cuspid, which reads 1"
        )
    home = "_virtual_ipc" if kind.startswith(("virtual ", "fabric ")) else "_ipc"
    return importlib.import_module(f"cuspid.core._resources.{home}").LOADERS[kind](*fields)


def shared(kind: str, *fields: object) -> tuple[Any, ...]:
    """What `__reduce__` returns for `load_shared`."""
    return load_shared, (1, kind, *fields)

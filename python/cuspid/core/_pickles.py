"""The functions that stored pickles name. Each takes its format's version first, and must never move."""

from __future__ import annotations

import pickle

from cuspid import _core

TYPE_CHECKING = False  # Importing `typing` would cost more than loading a kernel.
if TYPE_CHECKING:
    from typing import Any


def load_object_code(version: int, *fields: Any) -> _core.ObjectCode:
    if version != 1:
        raise pickle.UnpicklingError(
            f"this ObjectCode was pickled in format {version}; update cuspid, which reads 1"
        )
    return _core.restore_object_code(*fields)


def load_shared(version: int, kind: str, *fields: object) -> object:
    """Whatever names memory or an event of another process."""
    if version != 1:
        raise pickle.UnpicklingError(
            f"this {kind} was pickled in format {version}; update cuspid, which reads 1"
        )
    from cuspid.core._resources._ipc import LOADERS

    return LOADERS[kind](*fields)

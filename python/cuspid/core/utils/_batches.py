"""Copies and managed-memory operations on many buffers at once."""

from cuspid import _core

_core.load("managed")

copy_batch = _core.copy_batch
discard_batch = _core.discard_batch
discard_prefetch_batch = _core.discard_prefetch_batch
prefetch_batch = _core.prefetch_batch

"""Views of arrays, batched memory operations and program caches."""

from cuspid._lazy import lazy_attributes

_HOMES = {
    "_batches": "copy_batch discard_batch discard_prefetch_batch prefetch_batch",
    "_caches": "FileStreamProgramCache InMemoryProgramCache ProgramCacheResource make_program_cache_key",
    "_copy_options": "CopyOptions MemcpyOverlapMode MemcpySrcAccessOrder",
    "_views": "StridedMemoryView args_viewable_as_strided_memory",
}

__all__ = " ".join(_HOMES.values()).split()

__getattr__, __dir__ = lazy_attributes(__name__, _HOMES)

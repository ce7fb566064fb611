"""Views of arrays, batched memory operations and program caches."""

from cuspid._lazy import lazy_attributes

_HOMES = {
    "_caches": "FileStreamProgramCache InMemoryProgramCache ProgramCacheResource make_program_cache_key",
}

__all__ = " ".join(_HOMES.values()).split()

__getattr__, __dir__ = lazy_attributes(__name__, _HOMES)

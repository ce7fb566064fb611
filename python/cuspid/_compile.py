"""The short way to compile."""

from __future__ import annotations

import os

from cuspid import _core

TYPE_CHECKING = False  # Importing `typing` would cost more than a cache hit.
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from cuspid.core.utils._caches import ProgramCacheResource


def compile(
    source: str | os.PathLike[str],
    *,
    name_expressions: Sequence[str] = (),
    headers: Mapping[str, str] | None = None,
    cache: bool | ProgramCacheResource = True,
    **options: Any,
) -> _core.ObjectCode:
    """Compile CUDA C++, given as text or as a `Path`, for the current device.

    `options` are the fields of `core.ProgramOptions`, and `headers` maps the names in #include to their
    text. The result is kept on disk for later processes, unless `cache` is False or another cache.
    """
    if isinstance(source, os.PathLike):
        options.setdefault("name", os.fspath(source))
        with open(source, encoding="utf-8", errors="surrogateescape") as file:
            source = file.read()
    if cache is True:
        return _core.compile(source, options, headers, name_expressions)
    program = _core.Program(source, "c++", options, headers=headers)
    return program.compile("cubin", name_expressions, cache=None if cache is False else cache)

"""The short way to compile."""

from collections.abc import Sequence
from typing import Any

from cuspid._core import ObjectCode, Program


def compile(source: str, *, name_expressions: Sequence[str] = (), **options: Any) -> ObjectCode:
    """Compile CUDA C++ for the current device. `options` are the fields of `core.ProgramOptions`."""
    return Program(source, "c++", options or None).compile("cubin", name_expressions)

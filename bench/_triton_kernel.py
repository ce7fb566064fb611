"""Triton compiles a function from its source file, so its empty kernel has one of its own."""

import triton


@triton.jit
def take_4(a, x, y, n):  # type: ignore[no-untyped-def]
    pass

"""Suspend a process's use of its GPUs, and resume it later. It needs a driver for CUDA 12.8."""

from cuspid import _core

__all__ = ["Process"]

_core.load("checkpoint")
Process = _core.Process

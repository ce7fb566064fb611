"""NVRTC, the run-time compiler. Each function returns a tuple of an nvrtcResult and its outputs."""

from cuspid.bindings._internal._module import Module
from cuspid.bindings._internal._sizes import sizeof as sizeof

_module = Module(__name__, status="nvrtcResult")
__getattr__, __dir__ = _module.get, _module.names

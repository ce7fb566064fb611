"""Stubs for the modules whose names a type checker cannot read from their source."""

import inspect
import sys
from types import ModuleType

MODULES = {
    "cuspid": "__init__.pyi",
    "cuspid.bindings": "bindings/__init__.pyi",
    "cuspid.core": "core/__init__.pyi",
    "cuspid.core.system": "core/system/__init__.pyi",
    "cuspid.core.system.exceptions": "core/system/exceptions.pyi",
    "cuspid.core.utils": "core/utils/__init__.pyi",
}

# Where the names that are not lazy come from.
_SOURCES = ("cuspid._core", "cuspid._core.system", "cuspid.bindings.nvml")


def _declaration(module: ModuleType, name: str) -> str:
    value = getattr(module, name)
    if isinstance(value, ModuleType):
        return f"from {module.__name__} import {name} as {name}"
    if isinstance(value, str | bool):
        return f"{name}: {type(value).__name__}"
    lazy = inspect.getclosurevars(module.__getattr__).nonlocals if "__getattr__" in vars(module) else {}
    if name in lazy.get("home_of", ()):
        home = f"{module.__name__}.{lazy['home_of'][name]}"
    else:
        home = next(home for home in _SOURCES if getattr(sys.modules.get(home), name, None) is value)
    return f"from {home} import {name} as {name}"


def reexport_stub(module: ModuleType) -> str:
    names = [name for name in dir(module) if name[0] != "_" or name == "__version__"]
    lines = [_declaration(module, name) for name in names if name != "lazy_attributes"]
    if "__dir__" in vars(module):
        lines.append("def __dir__() -> list[str]: ...")
    if "__all__" in vars(module):
        lines.append(f"__all__ = {module.__all__!r}")
    return "\n".join([f'"""{module.__doc__}"""', *lines, ""])

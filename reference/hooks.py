"""Gives MkDocs a page for each public module, and tells griffe which names are those of the extension."""

from typing import Any

import griffe
from mkdocs.structure.files import File, Files

MODULES = """
    cuspid cuspid.core cuspid.core.checkpoint cuspid.core.graph cuspid.core.system cuspid.core.system.typing
    cuspid.core.texture cuspid.core.typing cuspid.core.utils cuspid.bindings.utils cuspid.nvtx cuspid.pathfinder
""".split()


def on_files(files: Files, config: Any) -> Files:
    for module in MODULES:
        files.append(File.generated(config, f"{module}.md", content=f"---\ntitle: {module}\n---\n::: {module}"))
    return files


class PublicNames(griffe.Extension):
    def on_module_members(self, *, mod: griffe.Module, **_: Any) -> None:
        for name, member in list(mod.members.items()):
            if isinstance(member, griffe.Attribute) and str(member.value) == f"_core.{name}":
                mod.set_member(name, griffe.Alias(name, f"cuspid._core.{name}"))
                mod.members[name].public = True
            elif mod.path == "cuspid" and member.is_alias:
                member.public = True  # It has no `__all__`, which would hide Python's `compile`.

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        constructor = cls.members.get("__init__")
        if isinstance(constructor, griffe.Function) and "use_a_factory" in constructor.parameters:
            cls.del_member("__init__")

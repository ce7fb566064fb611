"""Gives MkDocs a page for each public module, and tells griffe which names are those of the extension."""

from typing import Any

import griffe
from mkdocs.structure.files import File, Files

MODULES = (
    "cuspid cuspid.core cuspid.core.checkpoint cuspid.core.graph cuspid.core.system "
    "cuspid.core.system.typing cuspid.core.texture cuspid.core.typing cuspid.core.utils "
    "cuspid.bindings.utils cuspid.nvtx cuspid.pathfinder"
)

SYSTEM_RESULTS = """\
# What cuspid.core.system returns

::: cuspid._core.system
    options:
      show_root_heading: false
      show_root_toc_entry: false
      heading_level: 2
      filters: ["!^_", "!^(Device|NvlinkInfo)$"]
"""


def on_config(config: Any) -> None:
    pages = ["api", *MODULES.split(), "system-results"]
    config.nav.append({"API reference": [f"reference/{page}.md" for page in pages]})


def on_files(files: Files, config: Any) -> Files:
    contents = {module: f"---\ntitle: {module}\n---\n::: {module}" for module in MODULES.split()}
    for page, content in {**contents, "system-results": SYSTEM_RESULTS}.items():
        files.append(File.generated(config, f"reference/{page}.md", content=content))
    return files


class PublicNames(griffe.Extension):
    def on_module_members(self, *, mod: griffe.Module, **_: Any) -> None:
        for name, member in list(mod.members.items()):
            if isinstance(member, griffe.Attribute) and str(member.value).startswith("_core."):
                mod.set_member(name, griffe.Alias(name, f"cuspid.{member.value}"))
            elif mod.path == "cuspid" and member.is_alias and name != "lazy_attributes":
                member.public = True  # It has no `__all__`.

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        for name, overloads in cls.overloads.items():
            if overloads and name not in cls.members:  # A stub has no implementation to hang them on.
                cls.set_member(name, overloads[0])
                overloads[0].overloads = overloads[1:]
        constructor = cls.members.get("__init__")
        if isinstance(constructor, griffe.Function) and "use_a_factory" in constructor.parameters:
            cls.del_member("__init__")

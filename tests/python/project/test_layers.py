"""Includes and imports go one way."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


def circle_in(uses):
    try:
        graphlib.TopologicalSorter({user: used - {user} for user, used in uses.items()}).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


def includes_by_folder(root):
    uses = {folder.name: set() for folder in root.iterdir() if folder.is_dir()}
    for name, used in uses.items():
        text = "".join(file.read_text() for file in (root / name).rglob("*.?pp"))
        used.update(uses.keys() & re.findall(r'#include "(\w+)/', text))
    return uses


def imports_by_module(package):
    """Those inside functions and for type checkers count too."""
    files = {
        ".".join(file.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): file
        for file in package.rglob("*.py")
    }
    uses = {module: set() for module in files}
    for module, file in files.items():
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                uses[module].update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                members = (f"{node.module}.{alias.name}" for alias in node.names)
                uses[module].update(member if member in files else node.module for member in members)
    return {module: used & files.keys() for module, used in uses.items()}


@pytest.mark.parametrize("root", ["src", "cpu/src", "python/src"])
def test_no_folders_include_each_other(root):
    uses = includes_by_folder(ROOT / root)
    assert any(used - {folder} for folder, used in uses.items())
    assert circle_in(uses) is None


@pytest.mark.parametrize("package", ["python/cuspid", "bindgen", "stubgen"])
def test_no_modules_import_each_other(package):
    # The package's own namespace hands out the extension and loads the rest on demand.
    uses = {module: used - {"cuspid"} for module, used in imports_by_module(ROOT / package).items()}
    assert any(uses.values())
    assert circle_in(uses) is None


def test_each_folder_of_the_library_includes_only_those_listed_before_it():
    section = (
        (ROOT / "docs/architecture.md").read_text().split("## The library's layers")[1].split("\n## ")[0]
    )
    listed = re.findall(r"`(\w+)/`", "".join(re.findall(r"^\|.*?\|", section, re.MULTILINE)))
    uses = includes_by_folder(ROOT / "src")
    assert sorted(listed) == sorted(uses)
    assert {name: used - set(listed[: listed.index(name) + 1]) for name, used in uses.items()} == {
        name: set() for name in uses
    }


def test_only_one_folder_includes_the_operating_systems_headers():
    """The standard library's have no suffix, and the other libraries' are known by name."""
    libraries = r"(cuda|cufile|nv|dlpack/|nanobind/|Python\.h|structmember\.h)"
    found = [
        f"{file.relative_to(ROOT)}: {header}"
        for root in ("src", "include", "python/src")
        for file in (ROOT / root).rglob("*.?pp")
        if file.parent != ROOT / "src/os" or file.suffix == ".hpp"
        for header in re.findall(r"#include <(.*\.h)>", file.read_text())
        if not re.match(libraries, header)
    ]
    assert found == []

"""The code in the manual runs, and its links lead somewhere. CONTRIBUTING.md has the kinds of blocks."""

import ctypes
import doctest
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ON_CPU_DEVICE

pytestmark = pytest.mark.cuspid_only

ROOT = Path(__file__).parents[3]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, language):
    """Pairs of the comment before a block, if any, and its code."""
    found = re.findall(r"^(?:<!-- (.*?) -->\n+)?```(\w+)\n((?s:.*?))^```", page.read_text(), re.M)
    return [(comment, code) for comment, kind, code in found if re.fullmatch(language, kind)]


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


def has_driver():
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


def can_run(comment):
    match comment.split():
        case []:
            return True
        case ["gpu"]:
            return not ON_CPU_DEVICE
        case ["cpu", "device"]:
            return ON_CPU_DEVICE
        case ["no", "driver"]:
            return not has_driver()
        case ["nvcc"]:
            return ON_CPU_DEVICE or shutil.which("nvcc")
        case ["needs", *packages]:
            return not ON_CPU_DEVICE and all(map(importlib.util.find_spec, packages))
        case ["with", *packages]:
            return all(map(importlib.util.find_spec, packages))
        case ["save", "as", _]:
            return False
    raise ValueError(f"unknown comment before a block: {comment}")


def runnable(page, language):
    return [code for comment, code in blocks(page, language) if can_run(comment)]


def assert_matches(shown, printed):
    assert doctest.OutputChecker().check_output(shown, printed, LOOSELY), f"{shown}\nis not in\n{printed}"


@pages_with("python")
def test_python_blocks_run(device, page, tmp_path):
    program = runnable(page, "python")
    if not program:
        pytest.skip("needs a GPU")
    (tmp_path / "page.py").write_text("\n".join(program))
    result = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert not re.search(r"(page|/cuspid/\w+)\.py:\d+: \w*Warning", result.stderr), result.stderr
    outputs = [text for comment, text in blocks(page, "text") if comment == "output"]
    assert_matches("...".join(["", *map(str.strip, outputs), ""]), result.stdout)


@pages_with("pycon")
def test_interpreter_blocks_print_what_they_show(device, page, tmp_path):
    (tmp_path / "page.txt").write_text("\n".join(runnable(page, "pycon")))
    command = sys.executable, "-m", "doctest", "-oELLIPSIS", "-oNORMALIZE_WHITESPACE", "page.txt"
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pages_with("console")
def test_commands_print_what_they_show(device, page, tmp_path):
    environment = {
        **os.environ,
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
        # A build tree has no entry point for the plugin, and other plugins only take time.
        "PYTEST_PLUGINS": "pytest_cuspid",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    for comment, text in blocks(page, r"\w+"):
        if comment.startswith("save as "):
            (tmp_path / comment.removeprefix("save as ")).write_text(text)
        elif (comment, text) in blocks(page, "console") and can_run(comment):
            command, _, shown = text.removeprefix("$ ").partition("\n")
            result = subprocess.run(
                f"{command} 2>&1", shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert_matches(shown, result.stdout)


@pages_with("cpp|cmake")
def test_cpp_and_cmake_blocks_come_from_tested_files(page):
    def squeeze(text):
        return " ".join(text.split())

    files = [
        *ROOT.glob("examples/**/*.cpp"),
        *ROOT.glob("examples/*/CMakeLists.txt"),
        *ROOT.glob("tests/cpp/**/*.cpp"),
    ]
    sources = [squeeze(file.read_text()) for file in files]
    quoted = [code for _, code in blocks(page, "cpp|cmake")]
    assert [code for code in quoted if not any(squeeze(code) in source for source in sources)] == []


def test_the_code_imports_no_private_module():
    programs = [code for page in PAGES for _, code in blocks(page, "python|pycon")]
    programs += [example.read_text() for example in ROOT.glob("examples/*.py")]
    # `_v2` is NVIDIA's name for a public prerelease.
    assert re.findall(r"(?:from|import) (?:cuspid|cuda)\S*(?:\.| import )_(?!v2)\w+", "".join(programs)) == []


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_files_and_headings():
    broken = []
    for page in [*PAGES, *ROOT.glob("reference/**/*.md")]:
        text = re.sub(r"`[^`]*`", "", prose(page))
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    paths = [page.relative_to(ROOT) for page in PAGES if page.name != "README.md"]
    assert [path for path in paths if not re.search(rf"^\| \[.*\]\({path}\) \|", readme, re.M)] == []


def test_the_index_lists_every_example():
    index = (ROOT / "docs/examples.md").read_text()
    examples = [path for path in ROOT.glob("examples/[a-z]*") if path.name != "CMakeLists.txt"]
    assert [path.name for path in examples if f"(../examples/{path.name}" not in index] == []


def test_the_table_has_the_environment_variables_of_the_source():
    folders = "src", "cpu/src", "python"
    files = [
        file for folder in folders for file in (ROOT / folder).rglob("*") if file.suffix in (".cpp", ".py")
    ]
    source = "".join(file.read_text() for file in files)
    read = {
        *re.findall(r'"(CUSPID_[A-Z_]*[A-Z])"', source),
        *re.findall(r'(?:getenv|environment|environ\.get|envvar_bool)\("(\w+)"', source),
    }
    listed = set(re.findall(r"`([A-Z_]+)`", (ROOT / "docs/environment.md").read_text()))
    assert read - listed == set()
    assert {name for name in listed - read if name.startswith("CUSPID_")} == set()

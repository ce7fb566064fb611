"""The generated type stubs match the package, and tell a type checker what is right and what is wrong."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import cuspid

# Once is enough, as the stubs do not depend on the device.
pytestmark = [pytest.mark.cuspid_only, pytest.mark.cpu_device]

ROOT = Path(__file__).parents[3]
PACKAGE = Path(cuspid.__file__).parent

MISTAKES = {
    "core.Device().allocate(16)": "call-arg",
    "core.Device().allocate(16, stream=None)": "arg-type",
    "core.Device().create_stream().synchronize()": "attr-defined",
    "core.Device().create_stream(options=core.EventOptions())": "arg-type",
    "core.LaunchConfig(grid=1.5)": "arg-type",
    "core.Stream()": "call-arg",
    "core.ProgramOption": "attr-defined",
    "cuspid.to_device([1]).shape = (1,)": "misc",
}


def run(tool, *arguments, folder):
    result = subprocess.run(
        [sys.executable, "-m", tool, *map(str, arguments)], cwd=folder, capture_output=True, text=True
    )
    return result.returncode, result.stdout + result.stderr


def test_stubs_match_the_package(tmp_path):
    status, report = run(
        "mypy.stubtest", "cuspid", "--allowlist", ROOT / "stubgen/allowlist.txt", folder=tmp_path
    )
    assert status == 0, report


def test_every_public_member_has_a_type():
    stubs = "".join(path.read_text() for path in PACKAGE.glob("_core/*.pyi"))
    assert "class Stream" in stubs
    assert re.findall(r"def .*\bIncomplete\b.*", stubs) == [], "add these to stubgen/hints.py"
    assert re.findall(r"def .*-> object\b.*", stubs) == []


def test_mypy_accepts_right_programs_and_finds_each_mistake(tmp_path):
    (tmp_path / "wrong.py").write_text("\n".join(["import cuspid; from cuspid import core", *MISTAKES]))
    right = Path(__file__).with_name("typed_program.py"), ROOT / "examples/saxpy.py"
    _, report = run("mypy", "--strict", "--cache-dir", os.devnull, "wrong.py", *right, folder=tmp_path)
    errors = re.findall(r"^(.*):(\d+): error: .*\[([a-z-]+)\]$", report, re.MULTILINE)
    assert errors == [("wrong.py", str(line), code) for line, code in enumerate(MISTAKES.values(), 2)], report

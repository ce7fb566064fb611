"""NVML's setters, and the paths of NVML, cuFile and cuDLA that need special hardware, against stand-ins."""

import importlib
from pathlib import Path

import pytest

from support import ON_CPU_DEVICE, run_python

FOLDER = Path(__file__).with_name("stand_ins")


def recorders(module):
    """C source with a weak definition of each function, which only records its call."""
    lines = ["const char* last_name; unsigned last_words[20];"]
    for row in importlib.import_module(f"cuspid.bindings._internal._{module}_table").ROWS.values():
        if isinstance(row, tuple) and row[0] == "function":
            (symbol,), slots = row[1], range(row[5].count("Word"))
            parameters = ", ".join(f"long a{slot}" for slot in slots)
            copies = " ".join(f"last_words[{slot}] = a{slot};" for slot in slots)
            clear = "__builtin_memset(last_words, 0, sizeof last_words);"
            body = f'last_name = "{symbol}"; {clear} {copies} return 0;'
            lines.append(f"__attribute__((weak)) long {symbol}({parameters}) {{ {body} }}")
    return "\n".join(lines)


@pytest.mark.skipif(ON_CPU_DEVICE, reason="is the same on every device; CUSPID_DEVICE=gpu runs it")
@pytest.mark.parametrize(
    ("module", "soname"),
    [("nvml", "libnvidia-ml.so.1"), ("cufile", "libcufile.so.0"), ("cudla", "libcudla.so.1")],
)
def test_against_a_stand_in(module, soname, compile_c, cuda_headers, tmp_path):
    if not (cuda_headers / f"{module}.h").exists():
        pytest.skip(f"needs {module}.h")
    (tmp_path / "recorders.c").write_text(recorders(module))
    sources = (FOLDER / f"{module}.c", tmp_path / "recorders.c")
    compile_c(
        "-shared", "-fPIC", f"-I{cuda_headers}", f"-Wl,-soname,{soname}", "-o", tmp_path / soname, *sources
    )
    # A library that is already loaded comes first in the search.
    script = f"""
        import ctypes, pytest, sys
        ctypes.CDLL({str(tmp_path / soname)!r})
        sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", {str(FOLDER / f"{module}_cases.py")!r}]))
    """
    result = run_python(script, STAND_IN_FOLDER=tmp_path, PYTEST_ADDOPTS=None)
    assert result.returncode == 0, result.stdout + result.stderr

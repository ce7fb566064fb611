"""The examples check their own results. The benchmarks only have to run."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cuspid
from support import ON_CPU_DEVICE, output_of

pytestmark = pytest.mark.cuspid_only

ROOT = Path(__file__).parents[3]
PACKAGE = Path(cuspid.__file__).parent
EXAMPLES = sorted([*ROOT.glob("examples/*.py"), *ROOT.glob("examples/*.cpp")])


def succeed(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def needs_the_build_tree():
    if not (PACKAGE / "lib/libcuspid_bench.so").exists():
        pytest.skip("needs the programs of `make build`, which a wheel lacks")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_example(device, example, tmp_path):
    if ON_CPU_DEVICE and "Needs a GPU" in example.read_text()[:500]:
        pytest.skip("needs a GPU")
    if example.suffix == ".cpp":
        needs_the_build_tree()
        succeed(PACKAGE.parents[1] / "bin" / f"example_{example.stem}")
    else:
        succeed(sys.executable, example, cwd=tmp_path)


def test_stencil_on_two_ranks(device):
    permissions = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    environment = {**os.environ, **permissions, "CUSPID_CPU_DEVICES": "2"}
    command = shutil.which("mpiexec"), "-n", 2, sys.executable, ROOT / "examples/mpi_stencil.py"
    assert "2 ranks agree with NumPy" in succeed(*command, env=environment)


def test_benchmarks_run(device, tmp_path):
    needs_the_build_tree()
    succeed(sys.executable, "-m", "bench", "--quick", "--json", tmp_path / "results.json", cwd=ROOT)
    rows = {row["name"]: row for row in json.loads((tmp_path / "results.json").read_text())["rows"]}
    assert rows["launch, 4 arguments"]["values"].keys() >= {"C", "C++", "Python"}


def build(project, folder, *prefixes):
    prefix_path = ";".join(map(str, [PACKAGE, *prefixes]))
    options = f"-DCMAKE_PREFIX_PATH={prefix_path}", f"-DPython_EXECUTABLE={sys.executable}"
    succeed("cmake", "-GNinja", "-S", ROOT / "examples" / project, "-B", folder, *options)
    succeed("cmake", "--build", folder)


def test_cpp_project_finds_the_package(device, tmp_path):
    build("cmake_project", tmp_path)
    assert succeed(tmp_path / "saxpy") == "5\n"


def test_extension_shares_streams_and_buffers(device, tmp_path):
    build("extension", tmp_path, Path(importlib.util.find_spec("nanobind").origin).parent)
    script = f"""
        import sys; sys.path.append({str(tmp_path)!r})
        import numpy as np, accumulator, cuspid
        from support import download, upload
        stream = cuspid.core.Device().create_stream()
        total, values = upload(np.float32([1, 2]), stream), upload(np.float32([10, 20]), stream)
        summed = accumulator.Accumulator(stream, total)
        stream.close()
        total.close()
        summed.add(values)
        cuspid.core.Device().sync()
        result = download(summed.total, cuspid.core.Device().create_stream(), np.float32)
        print(type(summed.total) is cuspid.core.Buffer, result)
    """
    assert output_of(script) == "True [11. 22.]"

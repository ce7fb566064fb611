import importlib.util
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import target


def header_version(folder):
    header = Path(folder, "cuda.h")
    return int(re.search(r"#define CUDA_VERSION (\d+)", header.read_text())[1]) if header.exists() else None


@pytest.fixture(scope="session")
def header_folders():
    """The CUDA headers on this machine, by version."""
    wheels = importlib.util.find_spec("nvidia")
    folders = [Path(root, "cu13/include") for root in (wheels.submodule_search_locations if wheels else [])]
    folders += [Path(root, "include") for root in (os.environ.get("CUDA_PATH"), "/usr/local/cuda") if root]
    folders += filter(None, [os.environ.get("CUSPID_OTHER_HEADERS")])
    return {version: Path(folder) for folder in reversed(folders) if (version := header_version(folder))}


@pytest.fixture(scope="session")
def cuda_headers(header_folders):
    """The headers that the bindings were generated from."""
    version = target("bindings.driver").CUDA_VERSION
    if version not in header_folders:
        pytest.skip(f"needs the headers of CUDA {version}")
    return header_folders[version]


@pytest.fixture(scope="session")
def compile_c():
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")

    def run(*arguments):
        result = subprocess.run(["cc", *map(str, arguments)], capture_output=True, text=True)
        assert result.returncode == 0, result.stderr[:4000]
        return result

    return run

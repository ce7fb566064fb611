"""Runs numba-cuda's installed driver tests on NVIDIA's packages and on cuspid, and compares the outcomes.

Needs a GPU, numba-cuda, cuda-core, cffi and filecheck.
"""

import collections
import importlib.util
import json
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

LEFT_OUT = {"test_managed_alloc"}  # It allocates a tenth of the card as managed memory.
LAUNCHERS = {"NVIDIA": [sys.executable], "cuspid": [sys.executable, "-m", "cuspid", "run"]}


def run_module(name):
    np.row_stack = np.vstack  # numba-cuda 0.30 needs it on NumPy 2.5.
    suite = unittest.defaultTestLoader.loadTestsFromName(f"numba.cuda.tests.cudadrv.{name}")
    outcomes = {
        test.id(): "passed" for group in suite for test in (group if type(group) is type(suite) else [group])
    }
    result = unittest.TextTestRunner().run(suite)
    for outcome, tests in ("skipped", result.skipped), ("failed", result.failures + result.errors):
        outcomes |= {getattr(test, "test_case", test).id(): outcome for test, _ in tests}
    print("\n" + json.dumps(outcomes), flush=True)


def outcomes_of(launcher, name):
    child = subprocess.run([*launcher, __file__, name], capture_output=True, text=True, timeout=300)
    if child.returncode != 0 or '"failed"' in child.stdout:
        print(f"== {' '.join(launcher)}: {name}\n{child.stderr[-3000:]}", file=sys.stderr)
    if child.returncode != 0:
        return {name: "crashed"}
    return json.loads(next(line for line in reversed(child.stdout.splitlines()) if line.startswith("{")))


def compare():
    folder = Path(importlib.util.find_spec("numba_cuda").origin).parent / "numba/cuda/tests/cudadrv"
    names = sorted({file.stem for file in folder.glob("test_*.py")} - LEFT_OUT)
    with ThreadPoolExecutor(8) as pool:
        runs = {
            package: pool.map(outcomes_of, [how] * len(names), names) for package, how in LAUNCHERS.items()
        }
        results = {package: dict(collections.ChainMap(*modules)) for package, modules in runs.items()}
    for package, outcomes in results.items():
        print(package, dict(collections.Counter(outcomes.values())))
    differences = results["cuspid"].items() ^ results["NVIDIA"].items()
    for test in sorted({test for test, _ in differences}):
        print(test, {package: outcomes.get(test) for package, outcomes in results.items()})
    return bool(differences)


if __name__ == "__main__":
    sys.exit(run_module(sys.argv[1]) if sys.argv[1:] else compare())

"""The CPU device computes what a GPU does."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.cuspid_only

SCRIPT = Path(__file__).with_name("expressions.py")
EXPRESSIONS = runpy.run_path(str(SCRIPT))
TABLES = EXPRESSIONS["TABLES"]
SMALLEST_NORMAL = {52: 2.0**-1022, 23: 2.0**-126, 10: 2.0**-14, 7: 2.0**-126}


@np.errstate(all="ignore")
def agree(gpu, cpu, strictness):
    """For each set of operands. All NaNs count as one."""
    same = (gpu == cpu).all(axis=1)
    if (fraction_bits := int(gpu[0, 2])) == 0:
        return same
    x, y = gpu[:, :2].view("f8"), cpu[:, :2].view("f8")
    x = np.where(abs(y) == np.finfo("f8").max, np.nan_to_num(x, nan=np.nan), x)  # One step more is infinite.
    steps = 16 if fraction_bits > 16 else 1
    near = [
        False,
        (abs(x - y) <= steps * 2.0**-fraction_bits * np.maximum(abs(y), SMALLEST_NORMAL[fraction_bits]))
        & np.isfinite(y)
        & (np.signbit(x) == np.signbit(y)),
        np.isclose(x, y, rtol=1e-4, atol=1e-5),
    ][strictness]
    return ((gpu[:, :2] == cpu[:, :2]) | (np.isnan(x) & np.isnan(y)) | near).all(axis=1)


def differences(name, gpu, cpu, examples=3):
    operands = EXPRESSIONS["operands"](name)
    rows = [(text, strictness) for strictness, texts in enumerate(TABLES[name]) for text in texts]
    for (text, strictness), wanted, got in zip(rows, gpu, cpu, strict=True):
        wrong = np.flatnonzero(~agree(wanted, got, strictness))
        kind = "f8" if wanted[0, 2] else "i8"
        for i in wrong[:: len(wrong) // examples + 1]:
            given = [values[i].item() for values in operands]
            x, y = (words[i, :2].view(kind).tolist() for words in (wanted, got))
            yield f"{text} of {given} is {x} on the GPU, but {y}; {len(wrong)} differ"


def on_cpu_device(name, folder):
    path = folder / "results.npy"
    subprocess.run(
        [sys.executable, SCRIPT, name, path], env=os.environ | {"CUSPID_DEVICE": "cpu"}, check=True
    )
    return np.load(path)


@pytest.mark.gpu
@pytest.mark.parametrize("name", TABLES)
def test_every_expression_gives_the_same_on_both_devices(device, tmp_path, name):
    assert list(differences(name, EXPRESSIONS["evaluate"](name), on_cpu_device(name, tmp_path))) == []

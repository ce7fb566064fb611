import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SECONDS = os.environ.get("CUSPID_SOAK_SECONDS", "3")


@pytest.mark.cuspid_only
@pytest.mark.timeout(float(SECONDS) + 120)
def test_many_threads_get_right_results_and_leave_nothing_behind(device):
    command = [sys.executable, Path(__file__).with_name("soak.py"), SECONDS, "16"]
    result = subprocess.run(command, capture_output=True, text=True)
    print(result.stdout)
    assert (result.returncode, result.stderr) == (0, "")
    report = json.loads(result.stdout)
    settled, last = report["memory"][2], report["memory"][-1]
    assert report["cycles"] > 0
    assert last["pool"] == 0
    assert last["host"] - settled["host"] < 16 << 20
    assert last["heap"] - settled["heap"] < 4 << 20

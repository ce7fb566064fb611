import os
from pathlib import Path

import pytest


@pytest.fixture
def cuda_12_wheels():
    folder = os.environ.get("CUSPID_TEST_CUDA_12")
    if not folder:
        pytest.skip("needs CUSPID_TEST_CUDA_12, a folder with the wheels of requirements-cuda12.txt")
    return Path(folder).resolve()

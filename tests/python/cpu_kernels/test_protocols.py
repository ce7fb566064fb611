"""The CPU device's checks raise no alarm over the ways in which right kernels hand data between blocks."""

import re
from pathlib import Path

import pytest

import cuspid
from support import compiled

pytestmark = pytest.mark.cuspid_only

SOURCE = Path(__file__).with_name("protocols.cu").read_text()


@pytest.mark.parametrize("name", re.findall(r"^KERNEL\((\w+)\)", SOURCE, re.MULTILINE))
@pytest.mark.parametrize("debug", [False, True])
def test_a_right_protocol_passes(device, name, debug):
    for _ in range(10):
        out = cuspid.zeros(1, "i4")
        compiled(SOURCE, debug=debug).get_kernel(name)(out, cuspid.zeros(2048, "i4"), grid=8, block=64)
        assert out.item() == 512

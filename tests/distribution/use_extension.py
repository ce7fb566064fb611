"""Hands the installed package's objects to examples/extension."""

import accumulator
import numpy as np

import cuspid

stream = cuspid.core.Device().create_stream()
total = cuspid.to_device(np.float32([1, 2]), stream=stream)
accumulator.Accumulator(stream, total).add(total)
assert cuspid.to_host(total, stream=stream).tolist() == [2, 4]

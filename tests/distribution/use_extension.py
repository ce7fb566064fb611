"""Hands the installed package's objects to examples/extension."""

import accumulator
import numpy as np

import cuspid

stream = cuspid.core.Device().create_stream()
total = cuspid.to_device(np.float32([1, 2]), stream=stream)
accumulator.Accumulator(stream, total.buffer).add(total.buffer)
assert cuspid.to_host(total, stream=stream).tolist() == [2, 4]


def refusal(stream, values):
    try:
        accumulator.Accumulator(stream, total.buffer).add(values.buffer)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


# The extension throws the first, and the library throws the second through it.
assert refusal(stream, cuspid.zeros(3, "f4")) == "ValueError: the buffers differ in size"
stream.close()
assert refusal(stream, total) == "RuntimeError: Stream has been closed"

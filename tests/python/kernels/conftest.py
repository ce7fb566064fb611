import numpy as np
import pytest

from support import compiled, core, download, upload


@pytest.fixture
def run(request, stream):
    """Launch a kernel of the .cu file named like the test module. Arrays go to the device and come back."""
    source = request.path.with_name(request.path.stem.removeprefix("test_") + ".cu").read_text()
    code = compiled(source, *getattr(request.module, "NAME_EXPRESSIONS", ()), **getattr(request, "param", {}))

    def run(name, *arguments, grid=1, block=1, **config):
        passed = [upload(a, stream) if isinstance(a, np.ndarray) else scalar(a) for a in arguments]
        config = core.LaunchConfig(grid=grid, block=block, **config)
        core.launch(stream, config, code.get_kernel(name), *passed)
        for array, buffer in zip(arguments, passed, strict=True):
            if isinstance(array, np.ndarray):
                array[...] = download(buffer, stream, array.dtype).reshape(array.shape)
        stream.sync()

    return run


def scalar(value):
    return {int: np.int32, float: np.float32}.get(type(value), lambda same: same)(value)


@pytest.fixture
def random():
    return np.random.default_rng(2718)

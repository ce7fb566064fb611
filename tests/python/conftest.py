import os

import pytest

from support import IS_REFERENCE, ON_CPU_DEVICE, core, device_count

# JAX would take most of the GPU from the other workers.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

pytest_plugins = ["pytest_cuspid"] if ON_CPU_DEVICE else []

SKIPS = {
    "gpu": (lambda: ON_CPU_DEVICE or device_count() == 0, "needs a GPU"),
    "cpu_device": (lambda: not ON_CPU_DEVICE, "needs CUSPID_DEVICE=cpu"),
    "nvidia_compiler": (lambda: ON_CPU_DEVICE, "needs NVIDIA's compilers"),
    "cuspid_only": (lambda: IS_REFERENCE, "NVIDIA's packages differ here"),
}


def pytest_runtest_setup(item):
    for marker, (applies, reason) in SKIPS.items():
        if item.get_closest_marker(marker) and applies():
            pytest.skip(reason)


@pytest.fixture(scope="session", autouse=True)
def private_cache_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def device():
    if device_count() == 0:
        pytest.skip("needs a GPU or CUSPID_DEVICE=cpu")
    device = core.Device(0)
    device.set_current()
    return device


@pytest.fixture
def stream(device):
    stream = device.create_stream()
    yield stream
    stream.close()

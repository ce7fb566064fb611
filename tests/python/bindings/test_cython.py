import importlib.util
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import cuspid
from cuspid.bindings import driver, nvjitlink, nvrtc
from support import ON_CPU_DEVICE, device_count, download

pytest.importorskip("Cython")
pytestmark = pytest.mark.cuspid_only


@pytest.fixture(scope="module")
def client(compile_c, cuda_headers, tmp_path_factory):
    if not (cuda_headers / "cufile.h").exists():
        pytest.skip("needs the headers of requirements-bindgen.txt")
    # C on one pass of the suite and C++ on the other.
    language = ["c"] if ON_CPU_DEVICE else ["c++", "--cplus"]
    source = tmp_path_factory.mktemp("cython") / "client.txt"
    library = source.with_suffix(".so")
    cython = [sys.executable, "-m", "cython", "-3", *language[1:], "-I", Path(cuspid.__file__).parents[1]]
    cython += ["-X", "freethreading_compatible=True"]  # Else later tests would run with the GIL.
    result = subprocess.run(
        [*cython, "-o", source, Path(__file__).with_name("client.pyx")], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    includes = (f"-I{cuda_headers}", f"-I{sysconfig.get_path('include')}")
    compile_c(
        "-shared",
        "-fPIC",
        "-Wall",
        "-Werror",
        *includes,
        "-o",
        library,
        "-x",
        language[0],
        source,
        "-lstdc++",
    )
    spec = importlib.util.spec_from_file_location("client", library)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_a_dim3_is_passed_to_c_by_value(client):
    assert client.volume_of(2, 3, 4) == 24


def test_the_driver_is_called_without_the_gil(client, device, stream):
    buffer = device.allocate(3, stream=stream)
    assert client.fill(int(buffer.handle), int(stream.handle), 7, 3) == 0
    assert download(buffer, stream).tolist() == [7, 7, 7]


def test_cython_sees_the_structs_of_python(client):
    desc = driver.CUDA_RESOURCE_DESC()
    desc.res.linear.sizeInBytes = 5
    assert client.nested_fields(desc.getPtr()) == (5, 64)
    assert client.declarations_of_the_others() == (40, 24, 7, 2, 0)


def test_the_libraries_are_those_of_the_python_modules(client):
    assert client.nvrtc_version() == nvrtc.nvrtcVersion()[1:]
    assert client.linker_version() == nvjitlink.version()


def test_a_missing_library_is_raised(client):
    if not ON_CPU_DEVICE and device_count() > 0:
        pytest.skip("needs a machine without a driver, or the CPU device")
    with pytest.raises(cuspid.DynamicLibNotFoundError):
        client.runtime_error_name(2) if ON_CPU_DEVICE else client.driver_version()

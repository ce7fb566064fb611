"""Searches run in child processes, over made-up installations, as their results last for a process."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import TARGET, empty_library, output_of, target

pathfinder = target("pathfinder")

# No machine that runs the tests has this library, so only the planted copies can be found.
NAME, FILE, WHEEL = "nvpl_fftw", "libnvpl_fftw.so.0", "nvpl/lib"
LOAD = f"found = pathfinder.load_nvidia_dynamic_lib({NAME!r}); print(found.abs_path, found.found_via)"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return empty_library(tmp_path_factory.mktemp("library") / FILE)


def plant(source, folder):
    folder.mkdir(parents=True, exist_ok=True)
    return shutil.copy(source, folder)


def search(code, *site_folders, **environment):
    script = (
        f"import sys; sys.path[:0] = {list(map(str, site_folders))}\nfrom {TARGET} import pathfinder\n{code}"
    )
    return output_of(script, **{"CONDA_PREFIX": None, "CUDA_PATH": None, "CUDA_HOME": None, **environment})


def test_the_catalogues_have_the_usual_names():
    assert {"cudart", "nvJitLink", "nvrtc", "nppial"} < set(pathfinder.SUPPORTED_NVIDIA_LIBNAMES)
    assert (len(pathfinder.SUPPORTED_NVIDIA_LIBNAMES), len(pathfinder.SUPPORTED_BINARY_UTILITIES)) == (29, 16)
    assert (len(pathfinder.SUPPORTED_HEADERS_CTK), pathfinder.SUPPORTED_HEADERS_CTK["cccl"]) == (
        17,
        "cuda/std/version",
    )


@pytest.mark.parametrize(
    ("function", "error"),
    [
        ("load_nvidia_dynamic_lib", pathfinder.DynamicLibUnknownError),
        ("find_nvidia_header_directory", RuntimeError),
        ("find_nvidia_binary_utility", Exception),
        ("find_bitcode_lib", ValueError),
        ("locate_static_lib", ValueError),
    ],
)
def test_an_unknown_name_is_refused(function, error):
    with pytest.raises(error, match="nvjitlinc"):
        getattr(pathfinder, function)("nvjitlinc")


@pytest.mark.cuspid_only
def test_libraries_come_from_wheels_conda_the_system_and_cuda_path_in_that_order(library, tmp_path):
    folders = {
        "site-packages": tmp_path / "é site" / WHEEL,
        "conda": tmp_path / "conda/lib",
        "system-search": tmp_path / "system",
        "CUDA_PATH": tmp_path / "toolkit/lib64",
    }
    environment = {
        "CONDA_PREFIX": tmp_path / "conda",
        "LD_LIBRARY_PATH": tmp_path / "system",
        "CUDA_HOME": tmp_path / "toolkit",
    }
    for via, folder in reversed(folders.items()):
        path = plant(library, folder)
        assert search(LOAD, tmp_path / "é site", **environment) == f"{path} {via}"


@pytest.mark.cuspid_only
def test_a_library_that_the_process_holds_is_reused(library, tmp_path):
    plant(library, tmp_path / WHEEL)
    code = f"import ctypes; held = ctypes.CDLL({str(library)!r})\n{LOAD}\n"
    code += "print(found._handle_uint == held._handle)"
    assert search(code, tmp_path) == f"{library} was-already-loaded-from-elsewhere\nTrue"


@pytest.mark.cuspid_only
def test_a_venv_beats_the_user_site_and_a_disabled_site_is_never_used(library, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", tmp_path / "venv"],
        check=True,
    )
    packages = f"lib/{Path(os.__file__).parent.name}/site-packages/{WHEEL}"
    in_venv, in_user_site = (plant(library, tmp_path / root / packages) for root in ("venv", "user"))

    def found(*flags):
        code = (
            f"import subprocess; subprocess.run({[str(tmp_path / 'venv/bin/python'), *flags, '-c', child]})"
        )
        return output_of(code, PYTHONUSERBASE=tmp_path / "user", PYTHONNOUSERSITE=None).split()[0]

    child = (
        f"import sys; sys.path.append({pathfinder.__path__[0] + '/../..'!r}); from cuspid import pathfinder\n"
        f"try: {LOAD}\nexcept RuntimeError: print('nowhere')"
    )
    assert found() == in_venv
    shutil.rmtree(tmp_path / "venv" / packages)
    assert (found(), found("-s")) == (in_user_site, "nowhere")


@pytest.mark.cuspid_only
def test_a_failure_lists_the_places_and_the_package_and_is_not_remembered(library, tmp_path):
    code = f"""
try: pathfinder.load_nvidia_dynamic_lib({NAME!r})
except pathfinder.DynamicLibNotFoundError as error: print(error)
import os, shutil
os.makedirs({str(tmp_path / "lib")!r}); shutil.copy({str(library)!r}, {str(tmp_path / "lib")!r})
{LOAD}"""
    report = search(code, CUDA_PATH=tmp_path)
    assert all(
        words in report
        for words in ("pip install nvpl-fft", f"site-packages/{WHEEL}", f"{tmp_path}/lib64/{FILE}")
    )
    assert report.endswith(f"{tmp_path}/lib/{FILE} CUDA_PATH")


@pytest.mark.cuspid_only
def test_a_file_that_does_not_load_is_not_passed_over(tmp_path):
    (tmp_path / WHEEL).mkdir(parents=True)
    (tmp_path / WHEEL / FILE).write_text("not a library")
    report = search(f"try: {LOAD}\nexcept RuntimeError as error: print(repr(error))", tmp_path)
    assert report.startswith(f"RuntimeError('Failed to dlopen {tmp_path / WHEEL / FILE}")


@pytest.mark.cuspid_only
def test_headers_tools_and_archives_are_found_under_cuda_path(tmp_path):
    for name in (
        "include/npp.h",
        "bin/cuda-gdbserver",
        "bin/nvprof",
        "lib64/libcufft_static.a",
        "lib/libnvshmem_device.bc",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch(0o644 if name == "bin/nvprof" else 0o755)
    code = """
headers = pathfinder.locate_nvidia_header_directory("npp")
archive = pathfinder.locate_static_lib("cufft_static")
print(headers.abs_path, headers.found_via, archive.abs_path, archive.filename, archive.found_via)
tools = map(pathfinder.find_nvidia_binary_utility, ["cuda-gdbserver", "nvprof"])
print(*tools, pathfinder.get_cuda_path_or_home())"""
    assert search(code, CUDA_PATH=tmp_path).replace(str(tmp_path), "ROOT").splitlines() == [
        "ROOT/include CUDA_PATH ROOT/lib64/libcufft_static.a libcufft_static.a CUDA_PATH",
        "ROOT/bin/cuda-gdbserver None ROOT",
    ]


@pytest.mark.cuspid_only
def test_the_toolkit_is_deduced_from_the_systems_runtime_without_loading_it(tmp_path):
    for name in ("targets/x86_64-linux/lib/libcudart.so.13", "include/npp.h"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    code = "print(*vars(pathfinder.locate_nvidia_header_directory('npp')).values())"
    assert (
        search(code, LD_LIBRARY_PATH=tmp_path / "targets/x86_64-linux/lib")
        == f"{tmp_path}/include system-ctk-root"
    )


@pytest.mark.cuspid_only
def test_missing_files_give_none_or_their_own_error():
    assert pathfinder.find_nvidia_header_directory("cupauliprop") is None
    code = """
sys.path[:] = [folder for folder in sys.path if "site-packages" not in folder]
try: pathfinder.find_bitcode_lib("nvshmem_device")
except pathfinder.BitcodeLibNotFoundError as error: print(error)"""
    assert "libnvshmem_device.bc" in search(code)


def test_cuda_path_beats_cuda_home_with_a_warning(monkeypatch):
    monkeypatch.setenv("CUDA_PATH", "/one")
    monkeypatch.setenv("CUDA_HOME", "/two")
    pathfinder.get_cuda_path_or_home.cache_clear()
    with pytest.warns(UserWarning, match="differ"):
        assert pathfinder.get_cuda_path_or_home() == "/one"
    pathfinder.get_cuda_path_or_home.cache_clear()


def test_links_in_a_path_are_resolved(tmp_path):
    (tmp_path / "real/lib64").mkdir(parents=True)
    (tmp_path / "real/lib64/libcufft_static.a").touch()
    (tmp_path / "link").symlink_to("real")
    found = search("print(pathfinder.find_static_lib('cufft_static'))", CUDA_PATH=tmp_path / "link")
    assert found == str(tmp_path.resolve() / "real/lib64/libcufft_static.a")

"""The report of `python -m cuspid info`."""

import os
import platform
from collections.abc import Callable, Iterator

import cuspid
from cuspid import _core, pathfinder
from cuspid._errors import CUDAError

_core.load("toolchain")
_core.load("caches")


def _or_why_not(describe: Callable[..., str], *arguments: str) -> str:
    try:
        return describe(*arguments)
    except pathfinder.DynamicLibNotFoundError:
        return "not found"
    except (RuntimeError, ValueError, OSError, CUDAError) as error:
        return f"unusable: {error}"


def _library(name: str) -> str:
    loaded = pathfinder.load_nvidia_dynamic_lib(name)
    prefix = {"cuda": "CUDA ", "nvvm": "IR "}.get(name, "")
    return f"{prefix}{_core.library_version(name)}, {loaded.abs_path} ({loaded.found_via})"


def _other_library(name: str) -> str:
    loaded = pathfinder.load_nvidia_dynamic_lib(name)
    return f"{os.path.realpath(loaded.abs_path or '')} ({loaded.found_via})"


def _devices() -> str:
    lines = [
        f"{int(device)}: {device.name}, sm_{device.arch}, {device.properties.multiprocessor_count} SMs"
        for device in _core.Device.get_all_devices()
    ]
    return "\n".join(lines) or "none"


def _headers() -> str:
    version, folders = _core.toolkit_headers()
    return "\n".join([f"CUDA {version}" if version else "not found", *folders])


def _cache() -> str:
    cache = _core.default_cache()
    if cache is None:
        return "off (CUSPID_CACHE_SIZE=0)"
    entries, size = cache.usage()
    return f"{cache.folder}: {entries} entries, {size / 2**20:.1f} of {cache.max_size / 2**20:.1f} MiB"


def _rows() -> Iterator[tuple[str, str]]:
    yield "cuspid", f"{cuspid.__version__} on Python {platform.python_version()}"
    yield "devices", _or_why_not(_devices)
    if os.environ.get("CUSPID_DEVICE") == "cpu":
        yield "driver", "the CPU device (CUSPID_DEVICE=cpu), which also compiles"
    else:
        yield "driver", _or_why_not(_library, "cuda")
        for name in ("nvrtc", "nvJitLink", "nvvm"):
            yield name, _or_why_not(_library, name)
        for name in ("cudart", "nvfatbin", "cufile", "nvml"):
            yield name, _or_why_not(_other_library, name)
        yield "headers", _or_why_not(_headers)
    yield "cache", _or_why_not(_cache)
    yield "problems", _or_why_not(lambda: "\n".join(_core.toolchain_problems()) or "none")


def report() -> str:
    """Devices, libraries, headers and the cache, and what does not fit together."""
    return "\n".join(f"{label:<11}" + text.replace("\n", "\n" + " " * 11) for label, text in _rows())

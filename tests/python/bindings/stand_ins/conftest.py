"""test_stand_ins.py runs the cases of this folder in a process that finds the stand-ins first."""

import ctypes
import os

import pytest

from support import target


@pytest.fixture(scope="module", autouse=True)
def stand_in(request):
    """The library that the bindings use. No case runs unless that is the stand-in."""
    loaded = target("pathfinder").load_nvidia_dynamic_lib(request.module.LIBRARY)
    assert os.path.dirname(loaded.abs_path) == os.environ["STAND_IN_FOLDER"]
    library = ctypes.CDLL(loaded.abs_path)
    assert hasattr(library, "stand_in_status")
    return library


@pytest.fixture
def last_call(stand_in):
    """The name and the arguments of the last function that only records them."""
    name, words = (
        ctypes.c_char_p.in_dll(stand_in, "last_name"),
        (ctypes.c_uint * 20).in_dll(stand_in, "last_words"),
    )
    return lambda: (name.value and name.value.decode(), list(words))

import copy
import ctypes
import pickle
import weakref

import pytest

from cuspid.bindings import driver, nvrtc


def test_a_handle_converts_to_its_value():
    assert int(driver.CUstream(5)) == 5
    assert hex(driver.CUdeviceptr(2**64 - 1)) == "0xffffffffffffffff"
    assert int(driver.CUdevice(-1)) == -1
    assert int(driver.CUfunction(driver.CUkernel(9))) == 9
    assert int(nvrtc.nvrtcProgram()) == 0


def test_pointers_print_in_hex_and_scalars_in_decimal():
    assert repr(driver.CUstream(0xABCDEF012345)) == "<CUstream 0xabcdef012345>"
    assert repr(driver.CUdeviceptr(31)) == "<CUdeviceptr 31>"
    assert repr(driver.CUdevice(-2)) == "<CUdevice -2>"


@pytest.mark.parametrize("name", ["CUstream", "CUdeviceptr", "CUdevice", "CUhostFn"])
def test_handles_are_equal_by_class_and_value(name):
    handle = getattr(driver, name)
    assert handle(5) == handle(5)
    assert len({handle(5), handle(5), handle(6)}) == 2
    assert handle(5) != 5
    assert handle(5) != driver.CUevent(5)
    assert handle(0)


def test_a_view_reads_a_foreign_cell_of_its_own_width():
    cells = (ctypes.c_int * 2)(-3, 7)
    view = driver.CUdevice(_ptr=ctypes.addressof(cells))
    assert (int(view), view.getPtr()) == (-3, ctypes.addressof(cells))
    cells[0] = 4
    assert int(view) == 4
    driver.CUdevice(9, ctypes.addressof(cells))
    assert list(cells) == [9, 7]


def test_c_code_can_write_a_handle_through_its_address():
    stream = driver.CUstream()
    ctypes.c_void_p.from_address(stream.getPtr()).value = 77
    assert stream.__cuda_stream__() == (0, 77)


@pytest.mark.parametrize(("name", "value"), [("CUstream", -1), ("CUstream", 2**64), ("CUdevice", 2**31)])
def test_a_value_out_of_range_is_named(name, value):
    with pytest.raises(OverflowError, match=f"{value} is outside the range of {name}"):
        getattr(driver, name)(value)


@pytest.mark.parametrize(
    "misuse", [pickle.dumps, copy.copy, weakref.ref, lambda h: h + 1, lambda h: type(h)("1")]
)
def test_a_handle_refuses_what_makes_no_sense_for_it(misuse):
    with pytest.raises(TypeError):
        misuse(driver.CUstream(1))


def test_a_python_subclass_works_as_its_base():
    class Named(driver.CUstream):
        def __init__(self, value, name):
            super().__init__(value)
            self.name = name

    assert Named(3, "copies") == driver.CUstream(3)

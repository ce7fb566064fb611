"""The real NVML, which is only read, and the real cuFile."""

import os
import textwrap

import pytest

from support import TARGET, output_of, run_python, target

nvml = target("bindings.nvml")


@pytest.fixture
def card(device):
    nvml.init_v2()
    yield nvml.device_get_handle_by_uuid(f"GPU-{device.uuid}")
    nvml.shutdown()


@pytest.mark.gpu
def test_nvml_describes_the_card(card, device):
    memory = nvml.device_get_memory_info_v2(card)
    assert nvml.device_get_name(card) == device.name
    assert nvml.device_get_cuda_compute_capability(card) == device.compute_capability
    assert 0 < memory.used < memory.total
    assert nvml.device_get_pci_info_v3(card).bus_id.lower().endswith(device.pci_bus_id.lower())
    assert 0 < nvml.device_get_temperature_v(card, nvml.TemperatureSensors.TEMPERATURE_GPU) < 120
    assert nvml.device_get_handle_by_uuidv(nvml.UUIDType.ASCII, f"GPU-{device.uuid}".encode()) == card
    with pytest.raises(nvml.InvalidArgumentError):
        nvml.device_get_handle_by_index_v2(10**6)


@pytest.mark.gpu
def test_nvml_lists(card):
    clocks = list(nvml.device_get_supported_memory_clocks(card))
    assert max(clocks) == nvml.device_get_max_clock_info(card, nvml.ClockType.CLOCK_MEM)
    limit = nvml.device_get_field_values(card, [nvml.FieldId.DEV_POWER_DEFAULT_LIMIT])[0]
    assert (limit.nvml_return, limit.value.ui_val[0]) == (
        0,
        nvml.device_get_power_management_default_limit(card),
    )
    assert type(nvml.device_get_compute_running_processes_v3(card)) is nvml.ProcessInfo


@pytest.fixture
def in_scratch(tmp_path):
    """The start of a script that uses cuFile, which writes its log into the working folder."""
    try:
        target("pathfinder").load_nvidia_dynamic_lib("cufile")
    except RuntimeError:
        pytest.skip("needs libcufile")
    return f"import os; os.chdir({os.fspath(tmp_path)!r}); from {TARGET}.bindings import cufile, driver\n"


def test_cufile_settings_need_no_gpu(in_scratch):
    script = """
        cufile.set_parameter_size_t(cufile.SizeTConfigParameter.EXECUTION_MAX_IO_THREADS, 3)
        cufile.set_parameter_bool(cufile.BoolConfigParameter.PROFILE_NVTX, True)
        import ctypes
        level = ctypes.create_string_buffer(b"WARN")
        cufile.set_parameter_string(cufile.StringConfigParameter.LOGGING_LEVEL, ctypes.addressof(level))
        print(
            cufile.get_version() > 1000,
            cufile.get_parameter_size_t(cufile.SizeTConfigParameter.EXECUTION_MAX_IO_THREADS),
            cufile.get_parameter_bool(cufile.BoolConfigParameter.PROFILE_NVTX),
            cufile.get_parameter_string(cufile.StringConfigParameter.LOGGING_LEVEL, 64).rstrip("\\0"),
            "not loaded" in cufile.op_status_error(cufile.OpError.DRIVER_NOT_INITIALIZED),
        )
    """
    assert output_of(in_scratch + textwrap.dedent(script)) == "True 3 True WARN True"


@pytest.mark.gpu
def test_cufile_reads_into_device_memory(in_scratch, tmp_path):
    (tmp_path / "data").write_bytes(b"abcd" * 1024)
    script = """
        driver.cuInit(0)
        driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
        description, memory, host = cufile.Descr(), driver.cuMemAlloc(4096)[1], bytearray(4)
        description.type = cufile.FileHandleType.OPAQUE_FD
        description.handle.fd = os.open("data", os.O_RDONLY)
        try:
            cufile.driver_open()
            handle = cufile.handle_register(description.ptr)
        except cufile.cuFileError as error:
            raise SystemExit(f"unavailable: {error}")
        count = cufile.read(handle, int(memory), 4096, 0, 0)
        driver.cuMemcpyDtoH(host, int(memory) + 4092, 4)
        cufile.handle_deregister(handle)
        cufile.driver_close()
        print(count, host.decode())
    """
    result = run_python(in_scratch + textwrap.dedent(script), timeout=20)
    if "unavailable" in result.stderr:
        pytest.skip(f"cuFile is {result.stderr.strip()}")
    assert result.stdout.strip() == "4096 abcd", result.stderr

import pytest

from support import output_of, run_python

pytestmark = [pytest.mark.cpu_device, pytest.mark.cuspid_only]

FIRST_USE = "from cuspid.core import Device; Device(0).set_current()"


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("CUSPID_CPU_DEVICES", "17", "CUSPID_CPU_DEVICES is '17', but must be a number from 0 to 16"),
        ("CUSPID_CPU_DEVICES", "two", "CUSPID_CPU_DEVICES is 'two'"),
        ("CUSPID_CPU_DEVICES", "0", "CUDA_ERROR_NO_DEVICE"),
        ("CUSPID_CPU_DRIVER_VERSION", "13", "is '13', but must be a version from 12.0 to 13.3"),
        (
            "CUSPID_CPU_DRIVER_VERSION",
            "12.2",
            "needs a driver for CUDA 12.4 or later; this one supports 12.2",
        ),
        ("CUSPID_CPU_MEMORY_MIB", "-1", "CUSPID_CPU_MEMORY_MIB is '-1'"),
    ],
)
def test_an_unusable_setting_is_named(name, value, words):
    result = run_python(FIRST_USE, **{name: value})
    assert result.returncode == 1
    assert words in result.stderr


def test_devices_have_their_own_identity_and_memory():
    script = """
        from cuspid.core import Device
        from support import CUDAError

        devices = Device.get_all_devices()
        print(len({device.uuid for device in devices}), len({device.pci_bus_id for device in devices}))
        streams = [device.create_stream() for device in devices]
        buffers = [stream.device.allocate(48 << 20, stream=stream) for stream in streams]
        print(*[buffer.device_id for buffer in buffers])
        try:
            devices[0].allocate(48 << 20, stream=streams[0])
        except CUDAError as error:
            print(str(error).split(":")[0])
        buffers[0].close()
        print(devices[0].allocate(48 << 20, stream=streams[0]).size >> 20)
    """
    output = output_of(script, CUSPID_CPU_DEVICES=3, CUSPID_CPU_MEMORY_MIB=64)
    assert output.splitlines() == ["3 3", "0 1 2", "CUDA_ERROR_OUT_OF_MEMORY", "48"]

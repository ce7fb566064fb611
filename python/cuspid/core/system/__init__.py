"""The machine's GPUs as NVML sees them, whatever CUDA_VISIBLE_DEVICES says.

NVML starts at the first call, and again after a fork. Nothing here initialises CUDA, except
`Device.to_cuda_device`.
"""

from cuspid import _core
from cuspid.core.system import exceptions
from cuspid.core.system import typing as typing
from cuspid.core.system.exceptions import *  # noqa: F403

_core.load("system")

CUDA_BINDINGS_NVML_IS_COMPATIBLE = True

Device = _core.system.Device
NvlinkInfo = _core.system.NvlinkInfo
get_driver_branch = _core.system.get_driver_branch
get_kernel_mode_driver_version = _core.system.get_kernel_mode_driver_version
get_num_devices = _core.system.get_num_devices
get_nvml_version = _core.system.get_nvml_version
get_p2p_status = _core.system.get_p2p_status
get_process_name = _core.system.get_process_name
get_topology_common_ancestor = _core.system.get_topology_common_ancestor
get_user_mode_driver_version = _core.system.get_user_mode_driver_version
register_events = _core.system.register_events

__all__ = [
    "CUDA_BINDINGS_NVML_IS_COMPATIBLE",
    "Device",
    "NvlinkInfo",
    "get_driver_branch",
    "get_kernel_mode_driver_version",
    "get_num_devices",
    "get_nvml_version",
    "get_p2p_status",
    "get_process_name",
    "get_topology_common_ancestor",
    "get_user_mode_driver_version",
    "register_events",
]
__all__ += exceptions.__all__

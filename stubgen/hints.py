"""The types of what the extension takes or returns as a plain object.

A name in a table matches the end of `Class.member` for a result, and of `Class.member.parameter` for a
parameter; the longest match wins. A property's setter is looked up among the parameters. Names of
cuspid.core.system start with `system`. A public member without a row is `Incomplete`, which fails a test.
"""

# HostCallbackNode.callback is a property that hides a method, as in cuda.core.
PREAMBLE = """\
# mypy: disable-error-code="override"
from _typeshed import Incomplete, StrOrBytesPath, SupportsWrite
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from types import EllipsisType
from typing import Any, ClassVar, SupportsIndex, SupportsInt, TypeAlias, TypeVar
from typing import final, overload, type_check_only

import numpy as np
from numpy.typing import DTypeLike, NDArray
from typing_extensions import Buffer as BytesLike, CapsuleType, Never, Self, disjoint_base

from cuspid import _core, core
from cuspid.bindings import driver, nvml, nvrtc
from cuspid.core import _tuples, graph as _graph, texture, typing as kinds, utils
from cuspid.core._resources import _ipc
from cuspid.core.graph._edges import Neighbours
from cuspid.core.system import _records, typing as system_kinds

@type_check_only
class _BoundType(type): ...

_Destination = TypeVar("_Destination")
_Index: TypeAlias = SupportsIndex | slice | EllipsisType | None
"""

PUBLIC_FUNCTIONS = {
    "copy_batch",
    "default_stream",
    "discard_batch",
    "discard_prefetch_batch",
    "host_launch",
    "empty",
    "empty_like",
    "full",
    "launch",
    "pin",
    "pack_host_copy_args",
    "prefetch_batch",
    "to_device",
    "to_host",
    "unordered",
    "zeros",
    "zeros_like",
}


def _by_name(rows: dict[str, str]) -> dict[str, str]:
    return {name: hint for hint, names in rows.items() for name in names.split()}


PARAMETERS = _by_name(
    {
        # Kernel arguments, owners, and the arrays of any library.
        "object": "args kernel_args owner dst_owner src_owner src dst other obj array tensor "
        "values fill_value Array.fill.value __setitem__.value memo raw.__init__.value",
        "Any": "fields __dlpack__.stream memo",
        "bool": "is_cooperative programmatic_stream_serialization is_readonly copy "
        "non_portable_cluster_size_allowed is_persistence_mode_enabled",
        "str": "name mode",
        "str | bytes": "get_kernel.name get_global.name uuid pci_bus_id",
        "SupportsIndex": "size count width height pitch shmem_size level itemsize default_value "
        "pid timeout_ms buffer_size gl_buffer image target memset.value MemsetNode.update.value "
        "__init__.index max_dynamic_shared_size_bytes preferred_shared_memory_carveout "
        "required_cluster_width required_cluster_height required_cluster_depth "
        "cluster_scheduling_policy_preference speed",
        "SupportsInt": "handle ptr dptr",
        "int": "pack_host_copy_args.nbytes",
        "SupportsIndex | None": "priority",
        "str | None": "LaunchConfig.cluster_scheduling_policy_preference "
        "__init__.cluster_scheduling_policy_preference",
        "SupportsIndex | Sequence[SupportsIndex]": "grid block cluster shape axis",
        "Sequence[SupportsIndex]": "box_dim axis_order",
        "Sequence[SupportsIndex] | None": "strides",
        "str | Sequence[SupportsIndex]": "stride_order",
        "str | Sequence[str]": "flags",
        "tuple[int, int]": "max_version dl_device",
        "slice": "Buffer.__getitem__.key",
        "_Index | tuple[_Index, ...]": "key slices _StridedLayout.__getitem__.arg",
        "DTypeLike": "dtype",
        "StrOrBytesPath": "path",
        "Callable[..., object]": "fn",
        "SupportsInt | BytesLike": "user_data",
        "Mapping[Any, Any]": "gpu_mapping",
        # Devices and streams.
        "Device | SupportsIndex": "device device_id peer KernelAttributes.__getitem__.arg",
        "Iterable[Device | SupportsIndex]": "peer_access",
        "Stream | GraphBuilder": "stream",
        "SupportsIndex | Stream | GraphBuilder": "stream_ptr",
        "kinds.IsStreamType": "create_stream.obj",
        "Event": "event",
        "Event | kinds.IsStreamType": "event_or_stream",
        "core.StreamOptions | dict[str, Any]": "create_stream.options",
        "core.EventOptions | dict[str, Any]": "create_event.options record.options",
        "core.ContextOptions | dict[str, Any]": "create_context.options",
        "core.SMResourceOptions | dict[str, Any]": "split.options",
        "core.WorkqueueResourceOptions | dict[str, Any]": "configure.options",
        "_ipc.IPCEventDescriptor": "Event.from_ipc_descriptor.ipc_descriptor",
        # Memory.
        "Buffer | Array": "buffer",
        "Sequence[Buffer | Array]": "buffers srcs dsts",
        "SupportsIndex | BytesLike": "fill.value",
        "core.MemoryResource": "mr memory_resource",
        "_ipc.IPCBufferDescriptor": "ipc_descriptor",
        "utils.CopyOptions": "copy_from.options copy_to.options",
        "utils.CopyOptions | Sequence[utils.CopyOptions]": "copy_batch.options",
        "Device | core.Host | Sequence[Device | core.Host]": "locations",
        # Compiling and launching.
        "str | BytesLike": "code",
        "kinds.SourceCodeType | str": "code_type",
        "kinds.ObjectCodeFormatType | str": "target_type",
        "core.ProgramOptions | dict[str, Any]": "Program.__init__.options",
        "core.LinkerOptions | dict[str, Any]": "Linker.__init__.options",
        "Mapping[str, str]": "headers",
        "Mapping[str, str] | Mapping[str, bytes]": "symbol_mapping",
        "Iterable[str]": "name_expressions",
        "SupportsWrite[str]": "logs",
        "utils.ProgramCacheResource": "cache",
        "BytesLike | StrOrBytesPath": "module",
        "ObjectCode": "object_codes",
        "Kernel": "kernel",
        "LaunchConfig": "config",
        "core.LaunchAttributes | None": "attributes",
        "SupportsIndex | Sequence[SupportsIndex] | None": "LaunchConfig.cluster",
        "SupportsInt | Callable[[int], int]": "dynamic_shared_memory_needed",
        # Graphs.
        "GraphNode": "nodes",
        "Iterable[GraphNode]": "pred succ",
        "Sequence[object]": "update.args",
        "GraphBuilder": "graph_builders GraphBuilder.embed.child",
        "GraphDefinition": "child",
        "GraphBuilder | GraphDefinition": "update.source",
        "GraphCondition": "condition",
        "kinds.GraphMemoryType | str | None": "memory_type",
        "_graph.GraphCompleteOptions | dict[str, Any]": "capture.options complete.options "
        "instantiate.options",
        "_graph.GraphDebugPrintOptions | dict[str, Any]": "debug_dot_print.options",
        # Textures.
        "_Destination": "OpaqueArray.copy_to.dst",
        "texture.OpaqueArrayOptions | dict[str, Any]": "create_opaque_array.options",
        "texture.MipmappedArrayOptions | dict[str, Any]": "create_mipmapped_array.options",
        "texture.TextureObjectOptions | dict[str, Any]": "create_texture_object.options",
        "texture.ResourceDescriptor": "create_texture_object.resource create_surface_object.resource",
        # NVML.
        "Sequence[int | tuple[int, int]]": "field_ids",
        "system_kinds.AffinityScope | str": "scope",
        "system_kinds.ClockId | str": "clock_id",
        "system_kinds.ClockType | str": "clock_type",
        "system_kinds.GpuP2PCapsIndex | str": "get_p2p_status.index",
        "system_kinds.GpuTopologyLevel | str": "get_topology_nearest_gpus.level",
        "system_kinds.InforomObject | str": "inforom",
        "system_kinds.TemperatureThresholds | str": "threshold_type",
        "system_kinds.ThermalTarget | str": "sensor_index",
        "str | list[system_kinds.EventType] | list[str]": "events",
        "str | list[system_kinds.SystemEventType] | list[str]": "system.register_events.events",
    }
)

_BINARY_OPERATORS = [
    "add",
    "sub",
    "mul",
    "matmul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and",
    "or",
    "xor",
    "lshift",
    "rshift",
]
_REFUSED_OPERATORS = [
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "neg",
    "pos",
    "abs",
    "invert",
    *_BINARY_OPERATORS,
    *(f"r{name}" for name in _BINARY_OPERATORS),
]

RESULTS = _by_name(
    {
        "Self": "__new__ __enter__ from_handle from_dlpack from_cuda_array_interface "
        "from_any_interface from_array_interface from_buffer from_gl_buffer from_gl_image begin_building "
        "end_building from_ipc_descriptor __copy__ __deepcopy__ Buffer.pin",
        "Any": "owner exporting_obj __reduce__ item tolist unordered Array.copy_to",
        "str": "ObjectCode.name ObjectCode.log __repr__ get_info_log get_error_log get_process_name",
        "bool": "is_surface_load_store",
        "int": "num_channels num_levels element_bytes size_bytes",
        "str | None": "_repr_svg_ LaunchConfig.cluster_scheduling_policy_preference",
        "bytes | str": "code",
        "tuple[int, int]": "__cuda_stream__ __dlpack_device__ offset_bounds",
        "tuple[int, int, int]": "grid block",
        "tuple[int, int, int] | None": "cluster",
        "tuple[int, ...]": "shape stride_order peer_access get_kernel_mode_driver_version get_nvml_version",
        "tuple[int, ...] | None": "strides strides_in_bytes",
        "dict[str, Any]": "__cuda_array_interface__",
        "CapsuleType": "__dlpack__",
        "Generator[Any, None, None]": "__await__",
        # The handles of cuspid.bindings.
        "driver.CUcontext | None": "Context.handle",
        "driver.CUevent": "Event.handle",
        "driver.CUgraph": "GraphDefinition.handle",
        "driver.CUgraphExec": "Graph.handle",
        "driver.CUgraphNode | None": "GraphNode.handle",
        "driver.CUgraphNodeType": "GraphNode.type",
        "driver.CUkernel": "Kernel.handle",
        "driver.CUlibrary": "ObjectCode.handle",
        "driver.CUmodule": "get_module",
        "driver.CUstream": "Stream.handle",
        "driver.CUlinkState | int": "Linker.handle",
        "nvrtc.nvrtcProgram | driver.CUlinkState | int": "Program.handle",
        # Devices and streams.
        "Device": "device",
        "Device | None": "Event.device",
        "tuple[Device, ...]": "get_all_devices",
        "DeviceProperties": "properties",
        "DeviceResources": "resources",
        "_tuples.ComputeCapability": "compute_capability",
        "_tuples.MemoryInfo": "memory_info",
        "Stream": "default_stream stream",
        "Event": "create_event Stream.record",
        "_ipc.IPCEventDescriptor": "Event.ipc_descriptor",
        "tuple[list[SMResource], SMResource]": "SMResource.split",
        "kinds.WorkqueueSharingScopeType": "sharing_scope",
        # Memory.
        "Buffer": "Array.buffer Device.allocate get_global map",
        "core.MemoryResource": "Device.memory_resource",
        "core.MemoryResource | None": "memory_resource",
        "_ipc.IPCBufferDescriptor": "ipc_descriptor",
        "StridedMemoryView": "view",
        "Array": "Array.__getitem__ Array.view Array.reshape Array.T Array.copy "
        "empty zeros full empty_like zeros_like to_device pin",
        "Iterator[Array]": "Array.__iter__",
        "complex": "__complex__",
        "Never": " ".join(f"Array.__{name}__" for name in _REFUSED_OPERATORS),
        "np.dtype[Any]": "Array.dtype",
        "np.dtype[Any] | None": "dtype",
        "NDArray[Any]": "__array__ to_host",
        "core.TensorMapDescriptor": "as_tensor_map",
        # Compiling and launching.
        "kinds.CompilerBackendType": "backend which_backend",
        "kinds.PCHStatusType | None": "pch_status",
        "dict[str, bytes]": "symbol_mapping",
        "list[Kernel]": "get_kernels",
        "list[_tuples.ParamInfo]": "arguments_info",
        "_tuples.MaxPotentialBlockSizeOccupancyResult": "max_potential_block_size",
        "core.LaunchAttributes | None": "attributes",
        # Graphs.
        "AbstractContextManager[Graph]": "capture",
        "GraphBuilder": "create_graph_builder GraphBuilder.if_then GraphBuilder.while_loop GraphBuilder.join",
        "tuple[GraphBuilder, GraphBuilder]": "GraphBuilder.if_else",
        "tuple[GraphBuilder, ...]": "GraphBuilder.switch GraphBuilder.split",
        "AllocNode": "allocate",
        "ChildGraphNode": "embed",
        "EmptyNode": "empty join",
        "EventRecordNode": "record",
        "EventWaitNode": "wait",
        "FreeNode": "deallocate",
        "HostCallbackNode": "callback",
        "IfElseNode": "if_else",
        "IfNode": "if_then",
        "KernelNode": "launch",
        "MemcpyNode": "memcpy",
        "MemsetNode": "memset",
        "SwitchNode": "switch",
        "WhileNode": "while_loop",
        "set[GraphNode]": "nodes",
        "set[tuple[GraphNode, GraphNode]]": "edges",
        "Neighbours": "pred succ",
        "tuple[GraphDefinition, ...]": "branches",
        "GraphCondition | None": "condition",
        "kinds.GraphConditionalType | None": "cond_type",
        "kinds.GraphMemoryType": "memory_type",
        "Callable[..., object] | None": "HostCallbackNode.callback",
        # Textures.
        "_Destination": "OpaqueArray.copy_to",
        "OpaqueArray": "create_opaque_array map_array",
        "MipmappedArray": "create_mipmapped_array",
        "TextureObject": "create_texture_object",
        "SurfaceObject": "create_surface_object",
        "kinds.ArrayFormatType": "format",
        "texture.ResourceDescriptor | None": "resource",
        "texture.TextureObjectOptions": "options",
        # NVML.
        "_core.Device": "to_cuda_device",
        "system.Device": "to_system_device",
        "Iterator[Device]": "system.Device.get_all_devices MigInfo.get_all_devices "
        "get_all_devices_with_cpu_affinity get_topology_nearest_gpus",
        "Iterator[NvlinkInfo]": "get_nvlinks",
        "_records.FieldValues": "get_field_values",
        "nvml.FieldId | int": "field_id",
        "system_kinds.AddressingMode | None": "addressing_mode",
        "system_kinds.CoolerControl | None": "signal_type",
        "system_kinds.DeviceArch": "arch",
        "system_kinds.EventType": "EventData.event_type",
        "system_kinds.FanControlPolicy": "control_policy",
        "system_kinds.GpuP2PStatus": "get_p2p_status",
        "system_kinds.GpuTopologyLevel": "get_topology_common_ancestor",
        "system_kinds.SystemEventType": "SystemEvent.event_type",
        "system_kinds.ThermalController": "controller",
        "system_kinds.ThermalTarget": "ThermalSensor.target",
        "list[system_kinds.ClocksEventReasons]": "current_clock_event_reasons supported_clock_event_reasons",
        "list[system_kinds.CoolerTarget]": "CoolerInfo.target",
        "list[system_kinds.EventType]": "get_supported_event_types",
    }
)

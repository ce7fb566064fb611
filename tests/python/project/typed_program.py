"""A user's program, which test_stubs.py gives to mypy. It is not run."""

import numpy as np
from typing_extensions import assert_type

import cuspid
from cuspid import core
from cuspid.bindings import driver
from cuspid.core import (
    Buffer,
    Device,
    DeviceMemoryResource,
    Event,
    LaunchConfig,
    Program,
    Stream,
    launch,
    system,
)
from cuspid.core.graph import ExecutableKernelNode, Graph, GraphBuilder, GraphDefinition, KernelNode
from cuspid.core.utils import StridedMemoryView

device = Device(0)
device.set_current()
stream = assert_type(device.create_stream(options=core.StreamOptions(priority=0)), Stream)
assert_type(stream.handle, driver.CUstream)
assert_type(stream.device.compute_capability.major, int)
assert_type(stream.record(options={"timing_enabled": True}) - stream.record(), float)
assert_type(device.create_event(), Event)

code = Program("", "c++", core.ProgramOptions(arch="sm_90")).compile("cubin")
kernel = assert_type(code.get_kernel("fill"), core.Kernel)
buffer = assert_type(DeviceMemoryResource(device).allocate(64, stream=stream), Buffer)
config = LaunchConfig(grid=(2, 2), block=np.int32(32))
launch(stream, config, kernel, buffer, np.float32(1))
assert_type(buffer.copy_to(stream=stream), Buffer)
assert_type(StridedMemoryView.from_dlpack(buffer, -1).shape, tuple[int, ...])

builder = assert_type(stream.create_graph_builder().begin_building(), GraphBuilder)
device.memory_resource.allocate(64, stream=builder).fill(0, stream=builder)
with stream.capture() as captured:
    assert_type(captured, Graph)
definition = GraphDefinition()
node = assert_type(definition.empty().launch(config, kernel, buffer), KernelNode)
assert_type(definition.instantiate()[node], ExecutableKernelNode)

values = assert_type(cuspid.to_device(np.ones(4), stream=stream), cuspid.Array)
cuspid.compile("", arch="sm_90").get_kernel("fill")(values, grid=1, block=4)
assert_type(cuspid.core.Linker(code, code).link("cubin"), core.ObjectCode)

try:
    assert_type(device.to_system_device().memory_info.free, int)
    assert_type(next(system.Device.get_all_devices()).to_cuda_device(), Device)
except (system.NotSupportedError, cuspid.CUDAError) as error:
    print(error)

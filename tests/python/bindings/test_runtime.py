import ctypes
import functools

import numpy as np
import pytest

from support import compiled, outputs_if, target

driver, runtime = target("bindings.driver"), target("bindings.runtime")
ok = functools.partial(outputs_if, runtime.cudaError_t.cudaSuccess)
Kind = runtime.cudaMemcpyKind


@pytest.mark.nvidia_compiler
def test_what_needs_no_driver():
    assert ok(runtime.cudaGetErrorName(runtime.cudaError_t(2))) == b"cudaErrorMemoryAllocation"
    assert ok(runtime.getLocalRuntimeVersion()) // 1000 == 13


@pytest.fixture
def memory(device):
    pointer = ok(runtime.cudaMalloc(256))
    yield pointer
    ok(runtime.cudaFree(pointer))


def read(pointer, count):
    host = np.empty(count, np.uint8)
    ok(runtime.cudaMemcpy(host, pointer, count, Kind.cudaMemcpyDeviceToHost))
    return host.tolist()


@pytest.mark.gpu
def test_properties_are_a_struct(device):
    prop = ok(runtime.cudaGetDeviceProperties(0))
    assert (prop.name.decode(), (prop.major, prop.minor)) == (device.name, device.compute_capability)
    assert (prop.maxThreadsDim, prop.uuid.bytes) == ([1024, 1024, 64], driver.cuDeviceGetUuid(0)[1].bytes)
    assert runtime.cudaGetDeviceProperties(10**6) == (runtime.cudaError_t.cudaErrorInvalidDevice, None)
    assert runtime.cudaGetLastError() == (runtime.cudaError_t.cudaErrorInvalidDevice,)


@pytest.mark.gpu
def test_memory_is_an_int_and_streams_are_shared(memory, stream):
    assert type(memory) is int
    ok(runtime.cudaMemsetAsync(memory, 7, 4, stream.handle))
    stream.sync()
    ok(runtime.cudaMemcpy2D(memory, 2, bytes(range(6)), 3, 1, 2, Kind.cudaMemcpyHostToDevice))
    assert read(memory, 4) == [0, 7, 3, 7]
    assert ok(runtime.cudaPointerGetAttributes(memory)).type is runtime.cudaMemoryType.cudaMemoryTypeDevice


@pytest.mark.gpu
def test_structs_are_passed_by_value(device):
    extent = runtime.make_cudaExtent(4, 2, 2)
    pitched = ok(runtime.cudaMalloc3D(extent))
    ok(runtime.cudaMemset3D(pitched, 9, extent))
    assert (pitched.xsize, read(pitched.ptr + 3 * pitched.pitch, 4)) == (4, [9] * 4)
    ok(runtime.cudaFree(pitched.ptr))


@pytest.mark.gpu
def test_a_pool_attribute_has_the_drivers_class(device):
    pool = ok(runtime.cudaDeviceGetDefaultMemPool(0))
    used = ok(runtime.cudaMemPoolGetAttribute(pool, runtime.cudaMemPoolAttr.cudaMemPoolAttrUsedMemCurrent))
    assert type(used) is driver.cuuint64_t


@pytest.mark.gpu
def test_a_graph_runs_a_kernel_of_a_library(memory):
    image = compiled('extern "C" __global__ void put(char* out, char value) { *out = value; }').code
    library = ok(runtime.cudaLibraryLoadData(image, [], [], 0, [], [], 0))
    params = runtime.cudaKernelNodeParams()
    params.func = int(ok(runtime.cudaLibraryGetKernel(library, b"put")))
    for size in (params.gridDim, params.blockDim):
        size.x = size.y = size.z = 1
    params.kernelParams = ((memory, 42), (ctypes.c_void_p, ctypes.c_byte))
    graph = ok(runtime.cudaGraphCreate(0))
    node = ok(runtime.cudaGraphAddKernelNode(graph, None, 0, params))
    assert ok(runtime.cudaGraphGetNodes(graph, 1)) == [[node], 1]
    executable = ok(runtime.cudaGraphInstantiate(graph, 0))
    ok(runtime.cudaGraphLaunch(executable, 0))
    assert read(memory, 1) == [42]
    ok(runtime.cudaGraphExecDestroy(executable))
    ok(runtime.cudaGraphDestroy(graph))
    ok(runtime.cudaLibraryUnload(library))


@pytest.mark.gpu
def test_the_address_of_a_free_node_is_an_output(device):
    params, graph = runtime.cudaMemAllocNodeParams(), ok(runtime.cudaGraphCreate(0))
    params.poolProps.allocType = runtime.cudaMemAllocationType.cudaMemAllocationTypePinned
    params.poolProps.location.type, params.bytesize = (
        runtime.cudaMemLocationType.cudaMemLocationTypeDevice,
        64,
    )
    allocation = ok(runtime.cudaGraphAddMemAllocNode(graph, None, 0, params))
    free = ok(runtime.cudaGraphAddMemFreeNode(graph, [allocation], 1, params.dptr))
    assert ok(runtime.cudaGraphMemFreeNodeGetParams(free)) == params.dptr != 0
    ok(runtime.cudaGraphDestroy(graph))

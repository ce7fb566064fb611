"""Driver calls that cuspid.core does not make. The CPU device must answer them as a GPU does."""

import ctypes
import functools

import numpy as np
import pytest

from support import TARGET, compiled, core, download, output_of, outputs_if, target, upload

driver = target("bindings.driver")
Pointer = driver.CUpointer_attribute
ok = functools.partial(outputs_if, driver.CUresult.CUDA_SUCCESS)
pytestmark = pytest.mark.usefixtures("device")

SOURCE = """
extern "C" __global__ void add(int* x, int amount) { *x += amount; }
extern "C" __global__ void nothing() {}
"""


def filled(kind, **fields):
    struct = kind()
    for name, value in fields.items():
        setattr(struct, name, value)
    return struct


class Chain:
    """Fills a cell, adds to it, copies it to another and calls the host, with a node of each kind."""

    def __init__(self, stream):
        self.stream, self.calls = stream, []
        self.context = ok(driver.cuCtxGetCurrent())
        self.cells = upload(np.zeros(3, np.int32), stream)
        self.code = compiled(SOURCE)
        self.function = ok(driver.cuModuleGetFunction(self.code.get_module(), b"add"))
        self.callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.calls.append)
        self.graph = graph = ok(driver.cuGraphCreate(0))
        self.fill = ok(driver.cuGraphAddMemsetNode(graph, None, 0, self.filling(10), self.context))
        self.kernel = ok(driver.cuGraphAddKernelNode(graph, [self.fill], 1, self.adding(1)))
        self.copy = ok(driver.cuGraphAddMemcpyNode(graph, [self.kernel], 1, self.copying(1), self.context))
        self.host = ok(driver.cuGraphAddHostNode(graph, [self.copy], 1, self.calling(7)))

    def filling(self, value):
        fields = {"dst": int(self.cells.handle), "value": value, "elementSize": 4, "width": 1, "height": 1}
        return filled(driver.CUDA_MEMSET_NODE_PARAMS, **fields)

    def adding(self, amount):
        sizes = {f"{what}Dim{axis}": 1 for what in ("grid", "block") for axis in "XYZ"}
        arguments = (int(self.cells.handle), amount), (ctypes.c_void_p, ctypes.c_int)
        return filled(driver.CUDA_KERNEL_NODE_PARAMS, func=self.function, kernelParams=arguments, **sizes)

    def copying(self, cell):
        first, on_device = int(self.cells.handle), driver.CUmemorytype.CU_MEMORYTYPE_DEVICE
        places = {"srcMemoryType": on_device, "srcDevice": first, "dstMemoryType": on_device}
        return filled(
            driver.CUDA_MEMCPY3D, dstDevice=first + 4 * cell, WidthInBytes=4, Height=1, Depth=1, **places
        )

    def calling(self, data):
        function = driver.CUhostFn(_ptr=ctypes.addressof(self.callback))
        return filled(driver.CUDA_HOST_NODE_PARAMS, fn=function, userData=data)

    def run(self, executable):
        ok(driver.cuGraphLaunch(executable, self.stream.handle))
        ok(driver.cuStreamSynchronize(self.stream.handle))
        ok(driver.cuGraphExecDestroy(executable))
        return download(self.cells, self.stream, np.int32).tolist(), self.calls


@pytest.fixture
def chain(stream):
    chain = Chain(stream)
    yield chain
    ok(driver.cuGraphDestroy(chain.graph))


def instantiate(graph):
    return ok(driver.cuGraphInstantiate(graph, 0))


def test_typed_nodes_run(chain):
    assert chain.run(instantiate(chain.graph)) == ([11, 11, 0], [7])


def test_typed_nodes_change_in_a_graph(chain):
    ok(driver.cuGraphMemsetNodeSetParams(chain.fill, chain.filling(20)))
    ok(driver.cuGraphKernelNodeSetParams(chain.kernel, chain.adding(2)))
    ok(driver.cuGraphMemcpyNodeSetParams(chain.copy, chain.copying(2)))
    ok(driver.cuGraphHostNodeSetParams(chain.host, chain.calling(8)))
    assert chain.run(instantiate(chain.graph)) == ([22, 0, 22], [8])


def test_typed_nodes_change_in_an_executable_alone(chain):
    executable = instantiate(chain.graph)
    ok(driver.cuGraphExecMemsetNodeSetParams(executable, chain.fill, chain.filling(30), chain.context))
    ok(driver.cuGraphExecKernelNodeSetParams(executable, chain.kernel, chain.adding(3)))
    ok(driver.cuGraphExecMemcpyNodeSetParams(executable, chain.copy, chain.copying(2), chain.context))
    ok(driver.cuGraphExecHostNodeSetParams(executable, chain.host, chain.calling(9)))
    assert chain.run(executable) == ([33, 0, 33], [9])
    assert chain.run(instantiate(chain.graph)) == ([11, 11, 33], [9, 7])


def test_a_child_and_events_change_in_an_executable(chain, device):
    first, second = chain.stream.record(), device.create_event()
    outer = ok(driver.cuGraphCreate(0))
    wait = ok(driver.cuGraphAddEventWaitNode(outer, None, 0, first.handle))
    child = ok(driver.cuGraphAddChildGraphNode(outer, [wait], 1, chain.graph))
    record = ok(driver.cuGraphAddEventRecordNode(outer, [child], 1, first.handle))
    executable = instantiate(outer)
    ok(driver.cuGraphKernelNodeSetParams(chain.kernel, chain.adding(5)))
    ok(driver.cuGraphExecChildGraphNodeSetParams(executable, child, chain.graph))
    ok(driver.cuGraphExecEventRecordNodeSetEvent(executable, record, second.handle))
    assert chain.run(executable) == ([15, 15, 0], [7])
    ok(driver.cuGraphEventWaitNodeSetEvent(wait, second.handle))
    assert ok(driver.cuGraphEventWaitNodeGetEvent(wait)) == second.handle
    assert ok(driver.cuGraphEventRecordNodeGetEvent(record)) == first.handle
    ok(driver.cuGraphDestroy(outer))


def test_a_node_is_found_in_a_clone(chain):
    clone = ok(driver.cuGraphClone(chain.graph))
    twin = ok(driver.cuGraphNodeFindInClone(chain.kernel, clone))
    ok(driver.cuGraphKernelNodeSetParams(twin, chain.adding(4)))
    assert chain.run(instantiate(clone))[0] == [14, 14, 0]
    assert chain.run(instantiate(chain.graph))[0] == [11, 11, 0]
    ok(driver.cuGraphDestroy(clone))


def test_a_module_from_a_file_describes_its_functions(tmp_path):
    path = tmp_path / "déjà vu.cubin"
    path.write_bytes(compiled(SOURCE).code)
    module = ok(driver.cuModuleLoad(bytes(path)))
    functions = ok(driver.cuModuleEnumerateFunctions(ok(driver.cuModuleGetFunctionCount(module)), module))
    assert sorted(ok(driver.cuFuncGetName(function)) for function in functions) == [b"add", b"nothing"]
    add = ok(driver.cuModuleGetFunction(module, b"add"))
    assert ok(driver.cuFuncGetParamInfo(add, 1)) == [8, 4]
    assert ok(driver.cuFuncGetModule(add)) == module
    most_shared = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    ok(driver.cuFuncSetAttribute(add, most_shared, 50_000))
    assert ok(driver.cuFuncGetAttribute(most_shared, add)) == 50_000
    ok(driver.cuModuleUnload(module))


def test_pitched_rows_are_copied():
    address, pitch = ok(driver.cuMemAllocPitch(12, 3, 4))
    assert pitch == 512
    rows, kinds = np.arange(9, dtype=np.int32).reshape(3, 3), driver.CUmemorytype
    source = {"srcMemoryType": kinds.CU_MEMORYTYPE_HOST, "srcHost": rows.ctypes.data, "srcPitch": 12}
    place = {"dstMemoryType": kinds.CU_MEMORYTYPE_DEVICE, "dstDevice": address, "dstPitch": pitch}
    ok(driver.cuMemcpy2D(filled(driver.CUDA_MEMCPY2D, WidthInBytes=12, Height=3, **source, **place)))
    ok(driver.cuMemcpyDtoD(address, int(address) + 2 * pitch, 8))
    first = np.zeros(3, np.int32)
    ok(driver.cuMemcpy(first.ctypes.data, address, 12))
    assert first.tolist() == [6, 7, 2]
    base, size = ok(driver.cuMemGetAddressRange(int(address) + pitch))
    assert (int(base), size) == (int(address), 3 * pitch)
    ok(driver.cuMemFree(address))


def test_pinned_memory_has_one_address_for_host_and_device():
    address = ok(driver.cuMemHostAlloc(64, driver.CU_MEMHOSTALLOC_DEVICEMAP))
    assert int(ok(driver.cuMemHostGetDevicePointer(address, 0))) == address
    assert ok(driver.cuMemHostGetFlags(address)) & driver.CU_MEMHOSTALLOC_DEVICEMAP
    for attribute in Pointer.CU_POINTER_ATTRIBUTE_DEVICE_POINTER, Pointer.CU_POINTER_ATTRIBUTE_HOST_POINTER:
        assert int(ok(driver.cuPointerGetAttribute(attribute, address + 8))) == address + 8
    ok(driver.cuMemFreeHost(address))


def test_pool_memory_names_its_pool(device, stream):
    pool = core.DeviceMemoryResource(device, {"max_size": 2**25})
    with pool.allocate(64, stream=stream) as buffer:
        found = ok(driver.cuPointerGetAttribute(Pointer.CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, buffer.handle))
        assert int(found) == int(pool.handle)


def test_the_primary_context_lives_until_its_last_release():
    script = f"""
        from {TARGET}.bindings import driver
        driver.cuInit(0)
        driver.cuDevicePrimaryCtxSetFlags(0, driver.CUctx_flags.CU_CTX_SCHED_YIELD)
        for change in 2 * [driver.cuDevicePrimaryCtxRetain] + 2 * [driver.cuDevicePrimaryCtxRelease]:
            assert change(0)[0] == 0
            _, flags, active = driver.cuDevicePrimaryCtxGetState(0)
            print(flags & 7 if active else "off")
    """
    assert output_of(script).split() == ["2", "2", "2", "off"]

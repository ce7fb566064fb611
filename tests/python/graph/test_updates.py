import time
import weakref

import numpy as np
import pytest

from support import CUDAError, Gate, core, target

graphs = target("core.graph")
i32 = np.int32


@pytest.fixture
def appending(kernels, one):
    """Makes a definition that appends digits to a cell."""

    def make(x, *digits):
        last = definition = graphs.GraphDefinition()
        for digit in digits:
            last = last.launch(one, kernels.append_digit, x, i32(digit))
        return definition

    return make


def test_a_graph_takes_the_parameters_of_another(device, stream, appending, cell, read):
    x = cell()
    graph = appending(x, 1, 2).instantiate()
    graph.launch(stream)
    graph.update(appending(x, 3, 4))
    with pytest.raises(CUDAError, match=r"Graph update failed.*TOPOLOGY_CHANGED"):
        graph.update(appending(x, 5))
    with pytest.raises(TypeError, match="expected GraphBuilder or GraphDefinition"):
        graph.update(graph)
    with pytest.raises(ValueError):
        graph.update(device.create_graph_builder())
    graph.launch(stream)
    assert read(x) == 1234
    graph.close()
    assert graph.is_closed
    assert int(graph.handle) == 0
    with pytest.raises(RuntimeError, match="has been closed"):
        graph.launch(stream)


def test_a_kernel_node_keeps_what_an_update_leaves_out(stream, kernels, appending, cell, read):
    x = cell()
    definition = appending(x, 1)
    (node,) = definition.nodes()
    before = definition.instantiate()
    with pytest.raises(ValueError, match="args"):
        node.update(kernel=kernels.add)
    node.update(kernel=kernels.add, args=(x, i32(10)))
    node.update(config=core.LaunchConfig(grid=3, block=1))
    before.launch(stream)
    definition.instantiate().launch(stream)
    assert read(x) == 31


@pytest.mark.cuspid_only
def test_a_captured_kernel_node_still_converts_its_arguments(stream, kernels, one, cell, read):
    x = cell()
    with stream.capture() as graph:
        core.launch(stream, one, kernels.add, x, 2)
    (node,) = graph.definition.nodes()
    node.update(config=core.LaunchConfig(grid=2, block=1))
    graph.definition.instantiate().launch(stream)
    with pytest.raises(TypeError, match="argument 2"):
        node.update(args=(x, 1.5))
    graph[node].update(config=one, kernel=kernels.add, args=(x, 30))
    graph.launch(stream)
    assert read(x) == 34


def test_memory_nodes_keep_what_an_update_leaves_out(device, stream, cell, read):
    x, y, z = cell(), cell(), cell()
    definition = graphs.GraphDefinition()
    fill = definition.memset(x, 1, 4)
    copy = fill.memcpy(y, x, 4)
    fill.update(value=2)
    copy.update(dst=z)
    copy.update(size=2)
    definition.instantiate().launch(stream)
    assert (read(x), read(y), read(z)) == (0x02020202, 0, 0x0202)


def test_other_nodes_take_a_new_value(device, stream, appending, cell, read):
    x, calls, event = cell(), [], device.create_event()
    definition = graphs.GraphDefinition()
    child = definition.embed(appending(x, 1))
    call = child.callback(lambda: calls.append("old"))
    record = call.record(device.create_event())
    replaced = child.child_graph
    child.update(appending(x, 2, 3))
    call.update(lambda: calls.append("new"))
    record.update(event)
    assert not replaced.is_valid
    assert len(child.child_graph.nodes()) == 2
    assert record.event == event
    definition.instantiate().launch(stream)
    assert (read(x), calls) == (23, ["new"])


def test_each_kind_of_node_changes_in_one_graph_alone(device, stream, kernels, one, appending, cell, read):
    x, y, z, calls = cell(), cell(), cell(), []
    definition = graphs.GraphDefinition()
    fill = definition.memset(x, i32(1), 1)
    kernel = fill.launch(one, kernels.append_digit, x, i32(1))
    child = kernel.embed(appending(x, 1))
    copy = child.memcpy(y, x, 4)
    record = copy.record(device.create_event())
    wait = record.wait(record.event)
    call = wait.callback(lambda: calls.append("old"))
    changed, unchanged, event = definition.instantiate(), definition.instantiate(), device.create_event()
    changed[fill].update(dst=x, value=i32(2), width=1)
    changed[kernel].update(config=one, kernel=kernels.append_digit, args=(x, i32(3)))
    changed[child].update(appending(x, 4))
    changed[copy].update(dst=z, src=x, size=4)
    changed[record].update(event)
    changed[wait].update(event)
    changed[call].update(lambda: calls.append("new"))
    assert isinstance(changed[kernel], graphs.ExecutableKernelNode)
    changed.launch(stream)
    unchanged.launch(stream)
    assert (read(y), read(z), calls) == (111, 234, ["new", "old"])


@pytest.mark.cuspid_only
def test_an_update_keeps_what_a_launch_through_the_handle_still_uses(stream):
    calls, definition = [], graphs.GraphDefinition()
    node = definition.callback(lambda: None)
    graph = definition.instantiate()

    def first():
        calls.append("first")

    graph[node].update(first)
    watched = weakref.ref(first)
    del first
    with Gate(stream):
        target("bindings.driver").cuGraphLaunch(graph.handle, stream.handle)
        graph[node].update(lambda: calls.append("second"))
        time.sleep(0.05)
        assert watched() is not None
    assert calls == ["first"]


def test_a_disabled_node_is_skipped(stream, appending, cell, read):
    x = cell()
    definition = appending(x, 1, 2)
    ((first, _),) = definition.edges()
    graph = definition.instantiate()
    graph[first].disable()
    assert not graph[first].is_enabled
    graph.launch(stream)
    graph[first].enable()
    graph.launch(stream)
    assert read(x) == 212


@pytest.mark.cuspid_only
def test_only_its_own_updatable_nodes_have_a_view(appending, cell):
    definition = appending(cell(), 1)
    (node,) = definition.nodes()
    empty = definition.empty()
    graph = definition.instantiate()
    with pytest.raises(ValueError, match="not part of"):
        graph[definition.clone().nodes().pop()]
    with pytest.raises(TypeError, match="EmptyNode"):
        graph[empty]
    view = graph[node]
    node.destroy()
    with pytest.raises(RuntimeError, match="destroyed"):
        view.disable()

"""An object whose graph calls one of its methods is collected, but only once nothing can make that call."""

import ctypes
import gc
import weakref

import pytest

from support import Gate, outputs_if, target

pytestmark = pytest.mark.cuspid_only

GraphDefinition = target("core.graph").GraphDefinition


def by_capture(model, stream):
    with stream.capture() as model.graph:
        stream.callback(model.step)


def by_builder(model, stream):
    model.builder = stream.create_graph_builder().begin_building()
    model.builder.callback(model.step)
    model.graph = model.builder.end_building().complete()


def by_definition(model, stream):
    model.definition = GraphDefinition()
    model.node = model.definition.callback(model.step)
    model.graph, model.spare = model.definition.instantiate(), model.definition.instantiate()


def by_copies(model, stream):
    model.child, model.parent = GraphDefinition(), GraphDefinition()
    model.child.callback(model.step)
    model.clone = model.child.clone()
    model.inner = model.parent.embed(model.clone).child_graph
    model.graph = model.parent.instantiate()


def by_update(model, stream):
    definition = GraphDefinition()
    model.node = definition.callback(print)
    model.graph = definition.instantiate()
    model.graph[model.node].update(fn=model.step)


def by_ctypes(model, stream):
    model.definition = GraphDefinition()
    model.definition.callback(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: model.step()))
    model.graph = model.definition.instantiate()


def with_memory(model, stream):
    model.definition = GraphDefinition()
    allocation = model.definition.allocate(8)
    allocation.deallocate(allocation.dptr).callback(model.step)
    model.graph = model.definition.instantiate()


WAYS = by_capture, by_builder, by_definition, by_copies, by_update, by_ctypes, with_memory


class Model:
    def __init__(self, build, stream):
        self.steps = []
        build(self, stream)

    def step(self):
        self.steps.append(1)


@pytest.mark.parametrize("build", WAYS)
def test_it_is_collected_once_its_launch_has_run(stream, build):
    model = Model(build, stream)
    alive, steps = weakref.ref(model), model.steps
    with Gate(stream):
        model.graph.launch(stream)
        del model
        gc.collect()
        assert alive() is not None
    gc.collect()
    assert alive() is None and steps == [1]


@pytest.mark.parametrize("build", [by_definition, with_memory])
def test_the_launch_of_a_closed_graph_keeps_it(stream, build):
    model = Model(build, stream)
    alive, steps = weakref.ref(model), model.steps
    with Gate(stream):
        model.graph.launch(stream)
        del model.graph, model
        gc.collect()
        assert alive() is not None
    assert steps == [1]


@pytest.mark.parametrize(
    ("build", "part"),
    [
        (by_builder, "builder"),
        *((by_definition, part) for part in ("definition", "node", "spare")),
        (by_copies, "inner"),
    ],
)
def test_any_part_of_its_graph_keeps_it(stream, build, part):
    model = Model(build, stream)
    alive, kept = weakref.ref(model), getattr(model, part)
    del model
    gc.collect()
    assert alive().steps == []
    del kept
    gc.collect()
    assert alive() is None


def test_another_librarys_copy_of_its_graph_keeps_it(stream):
    driver = target("bindings.driver")
    success = driver.CUresult.CUDA_SUCCESS
    model = Model(by_definition, stream)
    steps, executable = (
        model.steps,
        outputs_if(success, driver.cuGraphInstantiate(model.definition.handle, 0)),
    )
    del model
    gc.collect()
    outputs_if(success, driver.cuGraphLaunch(executable, stream.handle))
    stream.sync()
    outputs_if(success, driver.cuGraphExecDestroy(executable))
    assert steps == [1]

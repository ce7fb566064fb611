"""Arrays as the arguments of kernel nodes."""

import weakref

import numpy as np
import pytest

import cuspid
from support import Gate, core, target

graphs = target("core.graph")
pytestmark = pytest.mark.cuspid_only


class Foreign:
    """Another library's array, which offers nothing but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def captured(stream, *launch):
    with stream.capture() as graph:
        core.launch(stream, *launch)
    return graph


def defined(stream, *launch):
    return graphs.GraphDefinition().launch(*launch).graph.instantiate()


@pytest.mark.parametrize("build", [captured, defined])
class TestEitherWay:
    def test_arrays_are_checked_as_by_launch(self, stream, kernels, one, build):
        x = cuspid.zeros(4, np.int32, stream=stream)
        with pytest.raises(TypeError, match=r"argument 1.*float64"):
            build(stream, one, kernels.generic, cuspid.zeros(4, np.float64, stream=stream))
        with pytest.raises(ValueError, match="not contiguous"):
            build(stream, one, kernels.add, x[::2], 1)
        build(stream, one, kernels.add, x[1:], 3).launch(stream)
        build(stream, one, kernels.add, Foreign(x), 2).launch(stream)
        assert list(cuspid.to_host(x, stream=stream)) == [2, 3, 0, 0]

    def test_an_export_waits_for_a_launch_on_another_stream(self, device, stream, kernels, one, build):
        x = cuspid.zeros(1, np.int32, stream=stream)
        graph, side, consumer = (
            build(stream, one, kernels.add, x, 1),
            device.create_stream(),
            device.create_stream(),
        )
        graph.upload(side)
        stream.sync()
        with Gate(side):
            graph.launch(side)
            x.__dlpack__(stream=int(consumer.handle))
            assert not consumer.is_done

    @pytest.mark.gpu
    def test_a_graph_keeps_a_torch_tensor(self, stream, kernels, one, build):
        torch = pytest.importorskip("torch")
        tensor = torch.zeros(1, dtype=torch.int32, device="cuda")
        torch.cuda.synchronize()
        graph, kept = build(stream, one, kernels.add, tensor, 4), weakref.ref(tensor)
        del tensor
        graph.launch(stream)
        stream.sync()
        assert kept().item() == 4

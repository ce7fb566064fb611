import asyncio
import ctypes
import sys
import threading

import numpy as np
import pytest

from support import Gate, core, host_view, output_of, pinned, target

graphs = target("core.graph")
HostFunction = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def test_a_callback_in_a_graph_runs_in_order_at_every_launch(device, stream, kernels, one):
    x, seen = pinned(np.int32([0])), []
    builder = device.create_graph_builder().begin_building()
    core.launch(builder, one, kernels.add, x, np.int32(1))
    builder.callback(lambda: seen.append(int(host_view(x, np.int32)[0])))
    graph = builder.end_building().complete()
    builder.close()
    for _ in range(3):
        graph.launch(stream)
    stream.sync()
    assert seen == [1, 2, 3]


def test_a_ctypes_callback_gets_an_address_or_a_copy_of_bytes(device, stream):
    seen, data = [], bytearray(b"abc")
    definition = graphs.GraphDefinition()
    first = definition.callback(HostFunction(seen.append), user_data=1234)
    first.join().callback(HostFunction(lambda at: seen.append(ctypes.string_at(at, 3))), user_data=data)
    data[0] = 0
    assert first.callback is None
    assert " cfunc=0x" in repr(first)
    definition.instantiate().launch(stream)
    stream.sync()
    assert seen == [1234, b"abc"]
    with pytest.raises(ValueError, match="user_data is only supported"):
        definition.callback(print, user_data=1)
    with pytest.raises(TypeError):
        definition.callback(ctypes.CFUNCTYPE(ctypes.c_int)(int))


@pytest.mark.cuspid_only
class TestOnAStream:
    def test_a_callback_waits_for_earlier_work_and_holds_up_later(self, stream, kernels, one):
        x = pinned(np.int32([0]))
        value = host_view(x, np.int32)
        core.launch(stream, one, kernels.append_digit, x, 1)
        with Gate(stream):
            stream.callback(lambda: value.__imul__(2))
            core.launch(stream, one, kernels.append_digit, x, 3)
            assert not stream.is_done
        assert stream.is_done
        assert value == [23]

    def test_a_callback_is_captured_like_other_work(self, stream):
        calls = []
        with stream.capture() as graph:
            stream.callback(lambda: calls.append(1))
        graph.launch(stream)
        graph.launch(stream)
        stream.sync()
        assert calls == [1, 1]

    @pytest.mark.parametrize("in_graph", [False, True])
    def test_an_exception_reaches_the_unraisable_hook(self, stream, monkeypatch, in_graph):
        reports, calls = [], []
        monkeypatch.setattr(sys, "unraisablehook", reports.append)
        if in_graph:
            graphs.GraphDefinition().callback(lambda: 1 / 0).graph.instantiate().launch(stream)
        else:
            stream.callback(lambda: 1 / 0)
        stream.callback(lambda: calls.append("later"))
        stream.sync()
        assert [report.exc_type for report in reports] == [ZeroDivisionError]
        assert calls == ["later"]

    def test_what_a_callback_drops_is_released_on_another_thread(self, device, stream, capfd):
        freed, threads = threading.Event(), []

        class Resource(core.MemoryResource):
            def deallocate(self, ptr, size, *, stream):
                threads.append(threading.get_ident())
                freed.set()

        dropped = [core.Buffer.from_handle(16, 4, Resource()), device.create_stream(), device.create_event()]
        dropped.append(graphs.GraphDefinition().instantiate())
        stream.callback(lambda: (threads.append(threading.get_ident()), dropped.clear()))
        # A free-threaded Python has an object's own thread destroy it, once that thread runs again.
        assert any(freed.wait(0.1) for _ in range(100))
        assert len(set(threads)) == 2
        assert capfd.readouterr().err == ""

    def test_callbacks_do_not_deadlock_with_full_queues_and_other_threads(self, device):
        script = """
            import time
            from concurrent.futures import ThreadPoolExecutor
            from support import compiled, core
            device, calls = core.Device(), []
            kernel = compiled('extern "C" __global__ void idle() {}').get_kernel("idle")
            stream = device.create_stream()

            def call_back():
                for _ in range(30):
                    stream.callback(lambda: calls.append(time.sleep(0.003)))

            def flood():
                for _ in range(3000):
                    kernel(grid=1, block=1, stream=stream)

            def churn():
                for _ in range(50):
                    own = device.create_stream()
                    with own.capture() as graph:
                        own.callback(lambda: calls.append(None))
                    graph.launch(own)
                    graph.close()
                    own.sync()
                    own.close()

            with ThreadPoolExecutor(4) as pool:
                for job in [pool.submit(work) for work in (call_back, flood, churn, churn)]:
                    job.result()
            stream.sync()
            print(len(calls))
        """
        assert output_of(script) == "130"


@pytest.mark.cuspid_only
class TestAwait:
    @pytest.mark.parametrize("pick", [lambda stream: stream, core.Stream.record], ids=["stream", "event"])
    def test_other_tasks_run_until_the_work_is_done(self, stream, pick):
        async def main():
            with Gate(stream) as gate:
                awaited = pick(stream)
                waiting = asyncio.ensure_future(awaited)
                await asyncio.sleep(0.02)
                assert not waiting.done()
                gate.open()
                await asyncio.wait_for(waiting, 10)
                await awaited

        asyncio.run(main())

    def test_a_wait_can_be_given_up_and_its_loop_closed(self, stream, capfd):
        async def main():
            await asyncio.wait_for(stream, 0.01)

        with Gate(stream), pytest.raises(asyncio.TimeoutError):
            asyncio.run(main())
        assert capfd.readouterr().err == ""

    def test_a_capturing_stream_cannot_be_awaited(self, stream):
        async def main():
            await stream

        with stream.capture() as graph, pytest.raises(RuntimeError, match="capturing"):
            asyncio.run(main())
        assert not graph.is_closed

    def test_a_fault_is_raised_by_the_wait(self, device):
        script = """
            import asyncio, os
            from support import CUDAError, Gate, compiled, core
            stream = core.Device().create_stream()
            kernel = compiled('__global__ void fault(int on) { if (on) __trap(); }').get_kernel("fault")
            kernel(0, grid=1, block=1, stream=stream)  # Loading it would wait for the gate.

            async def main():
                gate = Gate(stream)
                kernel(1, grid=1, block=1, stream=stream)
                asyncio.get_running_loop().call_later(0.02, gate.open)
                try:
                    await stream
                except CUDAError as error:
                    print(str(error).startswith("CUDA_ERROR_"), flush=True)
                os._exit(0)

            asyncio.run(main())
        """
        assert output_of(script) == "True"

import pickle

import numpy as np
import pytest

from support import target

LIBRARY = "cudla"
cudla = target("bindings.cudla")


@pytest.fixture
def accelerator():
    return cudla.create_device(1, cudla.Mode.CUDA_DLA)


def adding_task(accelerator, words):
    """A task that adds the other words into the first."""
    total, *inputs = (cudla.mem_register(accelerator, words[i:].ctypes.data, 8, 0) for i in range(len(words)))
    task = cudla.Task()
    task.module_handle = cudla.module_load_from_memory(accelerator, b"\1\2\3", 3, 0)
    task.input_tensor, task.output_tensor = inputs, [total]
    assert (task.module_handle, list(task.input_tensor)) == (3, inputs)
    return task


def test_a_device_and_its_attributes(accelerator):
    assert accelerator == 0x700000000010
    assert (
        cudla.device_get_attribute(accelerator, cudla.DevAttributeType.DEVICE_VERSION).device_version == 0x300
    )


def test_a_status_is_raised():
    with pytest.raises(cudla.CudlaError, match=r"ERROR_INVALID_DEVICE \(8\)") as raised:
        cudla.create_device(2, 0)
    assert pickle.loads(pickle.dumps(raised.value)).status == cudla.Status.ErrorInvalidDevice
    with pytest.raises(cudla.CudlaError, match="ERROR_OS"):
        cudla.check_status(5)


def test_the_tensors_of_a_module_are_counted_and_described():
    kinds = cudla.ModuleAttributeType
    assert cudla.module_get_attributes(3, kinds.NUM_OUTPUT_TENSORS) == 1
    assert cudla.module_get_attributes(3, kinds.OUTPUT_TASK_STATISTICS_DESCRIPTORS) == []
    tensors = cudla.module_get_attributes(3, kinds.INPUT_TENSOR_DESCRIPTORS)
    assert [(t.name, t.size_, t.stride[7]) for t in tensors] == [("input 0", 8, 5), ("input 1", 8, 6)]
    with pytest.raises(ValueError, match="9"):
        cudla.module_get_attributes(3, 9)


@pytest.mark.parametrize(("inputs", "status"), [([20, 3], "SUCCESS"), ([23], "ERROR_DLA_ERR_INVALID_INPUT")])
def test_a_task_runs_and_leaves_its_status(accelerator, inputs, status):
    words = np.uint64([0, *inputs])
    task = adding_task(accelerator, words)
    cudla.submit_task(accelerator, task.ptr, 1, 0, 0)
    assert (words[0], cudla.get_last_error(accelerator)) == (23, getattr(cudla.Status, status))


@pytest.mark.cuspid_only
def test_a_task_waits_for_its_fences(accelerator):
    words, fences, events = np.uint64([0, 20, 3]), cudla.Fence(2), cudla.WaitEvents()
    fences.fence = [100, 400]
    events.pre_fences = fences
    task = adding_task(accelerator, words)
    task.wait_events = events.ptr
    cudla.submit_task(accelerator, task, 1, 0, 0)
    assert words[0] == 423


@pytest.mark.cuspid_only
def test_memory_shorter_than_its_count_is_refused(accelerator):
    with pytest.raises(ValueError, match="3 bytes"):
        cudla.module_load_from_memory(accelerator, b"\1\2\3", 8, 0)
    with pytest.raises(ValueError, match="48 bytes"):
        cudla.submit_task(accelerator, cudla.Task(), 2, 0, 0)

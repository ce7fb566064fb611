// An accelerator whose network adds two words, and the value of the last fence that it waits for.

#include <cudla.h>
#include <stdio.h>

static const uint64_t registration_offset = 1 << 20;
cudlaStatus stand_in_status;

cudlaStatus cudlaCreateDevice(uint64_t device, cudlaDevHandle* handle, uint32_t flags) {
  *handle = (cudlaDevHandle)(0x700000000000 + 16 * device + flags);
  return device < 2 ? cudlaSuccess : cudlaErrorInvalidDevice;
}

cudlaStatus cudlaDeviceGetAttribute(cudlaDevHandle device, cudlaDevAttributeType type,
                                    cudlaDevAttribute* value) {
  value->deviceVersion = 0x300;
  return type <= CUDLA_DEVICE_VERSION ? cudlaSuccess : cudlaErrorInvalidAttribute;
}

cudlaStatus cudlaModuleLoadFromMemory(cudlaDevHandle device, const uint8_t* image, size_t size,
                                      cudlaModule* module, uint32_t flags) {
  *module = (cudlaModule)(uintptr_t)image[size - 1];
  return cudlaSuccess;
}

cudlaStatus cudlaModuleGetAttributes(cudlaModule module, cudlaModuleAttributeType type,
                                     cudlaModuleAttribute* value) {
  if (type == CUDLA_NUM_INPUT_TENSORS) value->numInputTensors = 2;
  if (type == CUDLA_NUM_OUTPUT_TENSORS) value->numOutputTensors = 1;
  if (type == CUDLA_NUM_OUTPUT_TASK_STATISTICS) value->numOutputTensors = 0;
  for (int i = 0; type == CUDLA_INPUT_TENSOR_DESCRIPTORS && i < 2; ++i) {
    value->inputTensorDesc[i] = (cudlaModuleTensorDescriptor){.size = 8, .stride = {[7] = 5 + i}};
    sprintf(value->inputTensorDesc[i].name, "input %d", i);
  }
  return cudlaSuccess;
}

cudlaStatus cudlaMemRegister(cudlaDevHandle device, const uint64_t* memory, size_t size,
                             uint64_t** registered, uint32_t flags) {
  *registered = (uint64_t*)memory + registration_offset;
  return cudlaSuccess;
}

cudlaStatus cudlaSubmitTask(cudlaDevHandle device, const cudlaTask* task, uint32_t count, void* stream,
                            uint32_t flags) {
  stand_in_status = task->numInputTensors == 2 ? cudlaSuccess : cudlaErrorDlaErrInvalidInput;
  uint64_t sum =
      task->waitEvents ? (uint64_t)task->waitEvents->preFences[task->waitEvents->numEvents - 1].fence : 0;
  for (uint32_t i = 0; i < task->numInputTensors; ++i) sum += *(task->inputTensor[i] - registration_offset);
  *(task->outputTensor[0] - registration_offset) = sum;
  return cudlaSuccess;
}

cudlaStatus cudlaGetLastError(cudlaDevHandle device) { return stand_in_status; }

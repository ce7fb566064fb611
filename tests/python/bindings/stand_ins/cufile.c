// A cuFile that moves bytes between files and host memory. A handle is the descriptor plus one.

#include <cufile.h>
#include <stdio.h>
#include <unistd.h>

int stand_in_status;

static const CUfileError_t success = {CU_FILE_SUCCESS, CUDA_SUCCESS};
static CUfileIOEvents_t finished[8];

static int descriptor(CUfileHandle_t handle) { return (int)(size_t)handle - 1; }

CUfileError_t cuFileHandleRegister(CUfileHandle_t* handle, CUfileDescr_t* description) {
  if (description->type != CU_FILE_HANDLE_TYPE_OPAQUE_FD) return (CUfileError_t){CU_FILE_INVALID_VALUE};
  *handle = (CUfileHandle_t)(size_t)(description->handle.fd + 1);
  return success;
}

CUfileError_t cuFileBufRegister(const void* base, size_t length, int flags) {
  return (CUfileError_t){CU_FILE_CUDA_DRIVER_ERROR, CUDA_ERROR_INVALID_CONTEXT};
}

ssize_t cuFileRead(CUfileHandle_t handle, void* base, size_t size, off_t in_file, off_t in_buffer) {
  return handle == NULL ? -CU_FILE_HANDLE_NOT_REGISTERED
                        : pread(descriptor(handle), (char*)base + in_buffer, size, in_file);
}

ssize_t cuFileWrite(CUfileHandle_t handle, const void* base, size_t size, off_t in_file, off_t in_buffer) {
  return pwrite(descriptor(handle), (const char*)base + in_buffer, size, in_file);
}

CUfileError_t cuFileReadAsync(CUfileHandle_t handle, void* base, size_t* size, off_t* in_file,
                              off_t* in_buffer, ssize_t* done, CUstream stream) {
  *done = cuFileRead(handle, base, *size, *in_file, *in_buffer);
  return success;
}

CUfileError_t cuFileBatchIOSubmit(CUfileBatchHandle_t batch, unsigned count, CUfileIOParams_t* requests,
                                  unsigned flags) {
  for (unsigned i = 0; i < count; ++i) {
    const CUfileIOParams_t request = requests[i];
    const ssize_t done = cuFileRead(request.fh, request.u.batch.devPtr_base, request.u.batch.size,
                                    request.u.batch.file_offset, request.u.batch.devPtr_offset);
    finished[i] = (CUfileIOEvents_t){request.cookie, CUFILE_COMPLETE, done};
  }
  return success;
}

CUfileError_t cuFileBatchIOGetStatus(CUfileBatchHandle_t batch, unsigned least, unsigned* count,
                                     CUfileIOEvents_t* events, struct timespec* timeout) {
  for (unsigned i = 0; i < *count; ++i) events[i] = finished[i];
  return success;
}

CUfileError_t cuFileGetStatsL3(CUfileStatsLevel3_t* stats) {
  stats->detailed.basic.read_ops.ok = 3;
  stats->detailed.read_size_kb_hist[31] = 4;
  stats->per_gpu_stats[15].reg_bytes = 5;
  return success;
}

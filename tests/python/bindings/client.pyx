# An extension such as users write. test_cython.py builds it.

from cuspid.bindings cimport cycufile, cydriver, cynvfatbin, cynvjitlink, cynvml, cynvrtc, cynvvm, cyruntime

cdef extern from *:
    """
    static unsigned volume(dim3 size) { return size.x * size.y * size.z; }
    """
    unsigned volume(cyruntime.dim3 size) nogil


def volume_of(x, y, z):
    cdef cyruntime.dim3 size
    size.x, size.y, size.z = x, y, z
    return volume(size)


def fill(cydriver.CUdeviceptr pointer, size_t stream, unsigned char value, size_t count):
    cdef cydriver.CUresult status
    with nogil:
        status = cydriver.cuMemsetD8Async(pointer, value, count, <cydriver.CUstream>stream)
        if status == cydriver.CUresult.CUDA_SUCCESS:
            status = cydriver.cuStreamSynchronize(<cydriver.CUstream>stream)
    return status


def driver_version():
    cdef int version = 0
    with nogil:
        cydriver.cuDriverGetVersion(&version)
    return version


def nvrtc_version():
    cdef int major = 0, minor = 0
    cynvrtc.nvrtcVersion(&major, &minor)
    return major, minor


def runtime_error_name(int status):
    return cyruntime.cudaGetErrorName(<cyruntime.cudaError_t>status)


def nested_fields(size_t address):
    cdef cydriver.CUDA_RESOURCE_DESC* desc = <cydriver.CUDA_RESOURCE_DESC*>address
    return desc.res.linear.sizeInBytes, cydriver.CU_IPC_HANDLE_SIZE


def declarations_of_the_others():
    return (
        sizeof(cynvml.nvmlMemory_v2_t),
        sizeof(cycufile.CUfileDescr_t),
        cynvvm.NVVM_ERROR_INVALID_OPTION,
        cynvjitlink.NVJITLINK_INPUT_PTX,
        cynvfatbin.NVFATBIN_SUCCESS,
    )


def linker_version():
    cdef unsigned major = 0, minor = 0
    cynvjitlink.nvJitLinkVersion(&major, &minor)
    return major, minor

/* The devices, which answer like small H100s, and their contexts. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/memory.h"
#include "driver/state.h"

enum { MAX_PUSHED_CONTEXTS = 16, USUAL_STACK_BYTES = 1024, USUAL_HEAP_BYTES = 8 << 20 };

static struct CUctx_st primary_contexts[MAX_DEVICES] = {
    {0, .stack_limit_bytes = USUAL_STACK_BYTES, .heap_limit_bytes = USUAL_HEAP_BYTES},
    {1, .stack_limit_bytes = USUAL_STACK_BYTES, .heap_limit_bytes = USUAL_HEAP_BYTES}};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_initialised;
static _Thread_local CUcontext pushed[MAX_PUSHED_CONTEXTS];
static _Thread_local unsigned depth;

static int devices = 1;

__attribute__((constructor)) static void count_devices(void)
{
    const char *count = getenv("EMULATOR_DEVICES");
    devices = count && strcmp(count, "2") == 0 ? MAX_DEVICES : 1;
}

int device_count(void)
{
    return devices;
}

bool lacks(const char *feature)
{
    const char *features = getenv("EMULATOR_LACKS");
    return features && strstr(features, feature);
}

CUcontext current_context(void)
{
    return pushed[depth];
}

bool is_context(CUcontext context)
{
    return context == primary_contexts || context == &primary_contexts[devices - 1];
}

static CUresult check_device(CUdevice device)
{
    return device >= 0 && device < devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult enter_context(void)
{
    pthread_mutex_lock(&lock);
    if (!is_initialised)
        return CUDA_ERROR_NOT_INITIALIZED;
    return pushed[depth] ? current_context()->fatal_error : CUDA_ERROR_INVALID_CONTEXT;
}

void leave_context(const CUresult *entered)
{
    (void)entered;
    pthread_mutex_unlock(&lock);
}

CUresult cuInit(unsigned flags)
{
    is_initialised = true;
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return check_device(ordinal);
}

CUresult cuDeviceGetCount(int *count)
{
    *count = devices;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size_bytes, CUdevice device)
{
    (void)snprintf(name, (size_t)size_bytes, "emulator");
    return check_device(device);
}

static int value_of(CUdevice_attribute attribute)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return CAPABILITY / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return CAPABILITY % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return MULTIPROCESSORS;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
        return THREADS_PER_MULTIPROCESSOR;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
        return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
        return 65536;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return MOST_SHARED_BYTES;
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS:
        return false;
    case CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK:
        return CU_MEM_DECOMPRESS_ALGORITHM_DEFLATE;
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
        return !lacks("mapped-ipc");
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED:
        return !lacks("mapped-rdma");
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
        return true;
    default:
        vm_stop("unknown device attribute %d", (int)attribute);
    }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    *value = value_of(attribute);
    return check_device(device);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    *context = check_device(device) ? NULL : &primary_contexts[device];
    return check_device(device);
}

/* As with the driver, stream-ordered and mapped memory survive. Modules and streams are not destroyed. */
CUresult cuDevicePrimaryCtxReset(CUdevice device)
{
    LOCKED();
    if (devices > 1)
        vm_stop("resetting one of several devices is not modelled");
    if (check_device(device))
        return check_device(device);
    vm_memory_free_all(VM_DEVICE);
    vm_memory_free_all(VM_MANAGED);
    vm_memory_free_all(VM_PINNED);
    vm_memory_free_all(VM_REGISTERED);
    primary_contexts[device] =
        (struct CUctx_st){device, .stack_limit_bytes = USUAL_STACK_BYTES, .heap_limit_bytes = USUAL_HEAP_BYTES};
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = pushed[depth];
    return is_initialised ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    pushed[depth] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    if (++depth == MAX_PUSHED_CONTEXTS)
        vm_stop("too many contexts are pushed");
    return cuCtxSetCurrent(context);
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    if (!depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    *context = pushed[depth--];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    *device = pushed[depth] ? pushed[depth]->device : 0;
    return pushed[depth] ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    IN_CONTEXT();
    if (limit == CU_LIMIT_STACK_SIZE)
        current_context()->stack_limit_bytes = value;
    else if (limit == CU_LIMIT_MALLOC_HEAP_SIZE)
        current_context()->heap_limit_bytes = value;
    else
        vm_stop("unknown limit %d", (int)limit);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    IN_CONTEXT();
    if (limit != CU_LIMIT_STACK_SIZE && limit != CU_LIMIT_MALLOC_HEAP_SIZE)
        vm_stop("unknown limit %d", (int)limit);
    *value = limit == CU_LIMIT_STACK_SIZE ? current_context()->stack_limit_bytes : current_context()->heap_limit_bytes;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    IN_CONTEXT();
    return CUDA_SUCCESS;
}

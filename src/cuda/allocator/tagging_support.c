#include "cuda/allocator/tagging_support.h"

#include <stdlib.h>

#include "cuda/allocator/grants.h"
#include "cuda/allocator/slots.h"
#include "events/sender.h"
#include "runtime/send_error.h"

static CUmemAllocationProp properties_for(CUdevice device)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device}};
    if (gs_device_attribute(device, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED))
        properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    if (gs_device_attribute(device, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED))
        properties.allocFlags.gpuDirectRDMACapable = 1;
    if (gs_device_attribute(device, CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK))
        properties.allocFlags.usage = CU_MEM_CREATE_USAGE_HW_DECOMPRESS;
    return properties;
}

static bool can_map_pages(CUdevice device, const CUmemAllocationProp *properties)
{
    size_t granularity = 0;
    return device < GS_MAX_DEVICES &&
           gs_device_attribute(device, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) &&
           !gs_driver.cuMemGetAllocationGranularity(&granularity, properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM) &&
           granularity && GS_PAGE_BYTES % granularity == 0;
}

/* Graph copies and batched copies work on mapped memory only from a device that can be given access to it. */
static bool can_all_devices_access(CUdevice device)
{
    int count = 0;
    int can_access = true;
    gs_driver.cuDeviceGetCount(&count);
    for (CUdevice other = 0; can_access && other < count; other++)
        if (other != device && (other >= GS_MAX_DEVICES || gs_driver.cuDeviceCanAccessPeer(&can_access, other, device)))
            return false;
    return can_access;
}

/* As in `mpirun -n 1 gpusan ./app : -n 3 ./app`. Only a process under gpusan can open a tagged object's handle. */
static bool is_in_job_of_several_commands(void)
{
    const char *count = getenv("OMPI_NUM_APP_CTX");
    return count && strtol(count, NULL, 10) > 1;
}

#define NATIVE_BECAUSE(text) .reason = "the driver's allocator was used, because " text

static gs_gap_event why_unsupported(CUdevice device, const CUmemAllocationProp *properties)
{
    if (!can_map_pages(device, properties))
        return (gs_gap_event){NATIVE_BECAUSE("the GPU cannot map memory as gpusan's needs")};
    if (!can_all_devices_access(device))
        return (gs_gap_event){NATIVE_BECAUSE("the GPUs cannot access each other's memory"),
                              .advice = "if the program needs only one GPU, name it in CUDA_VISIBLE_DEVICES"};
    if (!properties->allocFlags.gpuDirectRDMACapable &&
        gs_device_attribute(device, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED))
        return (gs_gap_event){NATIVE_BECAUSE("only its memory can be used for GPUDirect RDMA here")};
    if (!properties->requestedHandleTypes && gs_device_attribute(device, CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED))
        return (gs_gap_event){NATIVE_BECAUSE("only its memory can be shared with other processes here")};
    if (is_in_job_of_several_commands())
        return (gs_gap_event){NATIVE_BECAUSE("other commands of the MPI job may not be under gpusan")};
    return (gs_gap_event){0};
}

bool gs_heap_is_supported(CUdevice device, CUmemAllocationProp *properties)
{
    *properties = properties_for(device);
    gs_gap_event gap = why_unsupported(device, properties);
    /* Each check that is lost because of this reports its own gap. */
    gap.way = GS_WAY_CHECKED;
    gap.hides_nothing = true;
    if (gap.reason && !gs_sender_settings()->native_allocator)
        gs_send_gap(gap);
    return !gap.reason;
}

/* Pointer queries. The driver would describe gpusan's mappings and padding; these hooks describe the program's
 * object. */
#include "cuda/hooks/hook.h"
#include "cuda/memory/ipc.h"
#include "cuda/memory/memory.h"
#include "cuda/memory/sync_memops.h"
#include "cuda/objects/exported.h"

/* The driver counts its buffer ids up from 1. */
#define FIRST_BUFFER_ID (UINT64_C(1) << 48)

typedef struct {
    CUdeviceptr address; /* to ask the driver about */
    bool is_ours;        /* if so, `object` is set */
    gs_object object;
} question;

/* Returns an address that the driver does not know, to get its answer for unallocated memory. */
static CUdeviceptr nowhere(void)
{
    static const char unknown_to_the_driver;
    return (uintptr_t)&unknown_to_the_driver;
}

static question question_about(CUdeviceptr address)
{
    question asked = {.address = address};
    if (!gs_checking())
        return asked;
    bool has_lower = gs_objects_at_or_below(address, &asked.object);
    gs_object freed;
    if (has_lower && gs_object_holds(&asked.object, address))
        asked.is_ours = gs_is_mapped_by_gpusan(&asked.object) || asked.object.padding_bytes;
    else if (gs_is_tagged(address) || (has_lower && gs_object_pads(&asked.object, address)) ||
             (gs_objects_find_freed(address, &freed) && freed.is_held))
        asked.address = nowhere();
    return asked;
}

static bool is_tagged_object(const question *asked)
{
    return asked->is_ours && asked->object.kind == GS_OBJECT_TAGGED;
}

static void correct(const question *asked, CUpointer_attribute attribute, void *answer)
{
    const gs_object *object = &asked->object;
    if (asked->is_ours && attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
        *(size_t *)answer = object->size_bytes;
    if (!asked->is_ours || !gs_is_mapped_by_gpusan(object))
        return;
    if (attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
        *(CUdeviceptr *)answer = object->base;
    else if (attribute == CU_POINTER_ATTRIBUTE_CONTEXT)
        *(CUcontext *)answer = object->context->handle;
    else if (attribute == CU_POINTER_ATTRIBUTE_BUFFER_ID)
        *(unsigned long long *)answer = FIRST_BUFFER_ID + object->serial;
    else if (attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
        *(unsigned *)answer = object->wants_sync_memops;
    else if (attribute == CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE && is_tagged_object(asked))
        *(bool *)answer = object->context->heap.properties.requestedHandleTypes;
    else if (attribute == CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE && is_tagged_object(asked))
        *(bool *)answer = true; /* the driver says this of its own memory, even without that hardware */
    else if (attribute == CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES)
        *(unsigned *)answer = CU_MEM_HANDLE_TYPE_NONE;
}

GS_EXPORT CUresult cuPointerGetAttribute(void *answer, CUpointer_attribute attribute, CUdeviceptr address)
{
    question asked = question_about(address);
    CUresult result = gs_driver.cuPointerGetAttribute(answer, attribute, asked.address);
    if (result == CUDA_SUCCESS)
        correct(&asked, attribute, answer);
    return result;
}

GS_EXPORT CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **answers,
                                          CUdeviceptr address)
{
    question asked = question_about(address);
    CUresult result = gs_driver.cuPointerGetAttributes(count, attributes, answers, asked.address);
    for (unsigned i = 0; result == CUDA_SUCCESS && i < count; i++) {
        bool is_address =
            attributes[i] == CU_POINTER_ATTRIBUTE_HOST_POINTER || attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
        if (is_address && *(CUdeviceptr *)answers[i] == asked.address)
            *(CUdeviceptr *)answers[i] = address;
        correct(&asked, attributes[i], answers[i]);
    }
    return result;
}

GS_EXPORT CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size_bytes, CUdeviceptr address)
{
    question asked = question_about(address);
    CUresult result = gs_driver.cuMemGetAddressRange_v2(base, size_bytes, asked.address);
    if (result == CUDA_SUCCESS && asked.is_ours && base)
        *base = asked.object.base;
    if (result == CUDA_SUCCESS && asked.is_ours && size_bytes)
        *size_bytes = asked.object.size_bytes;
    return result;
}

GS_EXPORT CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *pointer)
{
    bool is_tagged = gs_checking() && gs_is_tagged((uintptr_t)pointer);
    return gs_driver.cuMemRetainAllocationHandle(handle, is_tagged ? (void *)(uintptr_t)nowhere() : pointer);
}

GS_EXPORT CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    question asked = question_about(address);
    if (!asked.is_ours || !gs_is_mapped_by_gpusan(&asked.object) || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS ||
        !value)
        return gs_driver.cuPointerSetAttribute(value, attribute, asked.address);
    gs_sync_memops_set(asked.object, *(const unsigned *)value);
    return CUDA_SUCCESS;
}

GS_EXPORT CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    question asked = question_about(address);
    CUresult result = is_tagged_object(&asked) && handle ? gs_ipc_make_handle(&asked.object, handle)
                                                         : gs_driver.cuIpcGetMemHandle(handle, asked.address);
    if (result == CUDA_SUCCESS && gs_checking() && gs_objects_find(address, &asked.object))
        gs_exported_add(&asked.object, handle, sizeof *handle);
    return result;
}

#include "opencl/objects/padding.h"

#include <stdlib.h>
#include <string.h>

#include "opencl/driver/own_objects.h"

#define KERNEL_ACCESS ((cl_mem_flags)(CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY))
#define HOST_ACCESS ((cl_mem_flags)(CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS))

/* Host memory under two buffers. Commands may use it after both are released, so the driver says when it can go. */
typedef struct {
    atomic_int users;
    void *allocation;
} backing;

static bool has_several(cl_mem_flags flags)
{
    return flags & (flags - 1);
}

static bool is_plain_request(cl_mem_flags flags, const void *contents)
{
    return !(flags & ~(KERNEL_ACCESS | HOST_ACCESS | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR)) &&
           !has_several(flags & KERNEL_ACCESS) && !has_several(flags & HOST_ACCESS) &&
           !contents == !(flags & CL_MEM_COPY_HOST_PTR);
}

static void CL_CALLBACK leave_backing(cl_mem unused, void *context)
{
    (void)unused;
    backing *memory = context;
    if (--memory->users == 0) {
        free(memory->allocation);
        free(memory);
    }
}

static cl_mem make_buffer_on(backing *memory, cl_context context, cl_mem_flags flags, size_t size_bytes, void *start)
{
    cl_mem buffer = gs_cl.clCreateBuffer(context, flags | CL_MEM_USE_HOST_PTR, size_bytes, start, NULL);
    if (!buffer)
        return NULL;
    memory->users++;
    if (gs_cl.clSetMemObjectDestructorCallback(buffer, leave_backing, memory) == CL_SUCCESS)
        return buffer;
    gs_cl.clReleaseMemObject(buffer);
    memory->users--;
    return NULL;
}

static cl_mem pad_on_host(const gs_cl_object *object, gs_cl_zones *zones, cl_mem_flags flags, const void *contents,
                          size_t whole_bytes)
{
    const gs_cl_context *context = object->context;
    backing *memory = malloc(sizeof *memory);
    if (!memory)
        return NULL;
    /* A report buffer starts as zeros, and most of its pages are never touched. */
    size_t room_bytes = whole_bytes + context->alignment_bytes;
    memory->allocation = object->kind == GS_CL_REPORT ? calloc(1, room_bytes) : malloc(room_bytes);
    if (!memory->allocation) {
        free(memory);
        return NULL;
    }
    memory->users = 1;
    zones->memory = (unsigned char *)memory->allocation + -(uintptr_t)memory->allocation % context->alignment_bytes;
    zones->is_visible = true;
    unsigned char *start = zones->memory + context->front_bytes;
    gs_cl_zones_fill(zones, zones->memory);
    if (contents)
        memcpy(start, contents, object->size_bytes);
    zones->whole = make_buffer_on(memory, context->handle, CL_MEM_READ_WRITE, whole_bytes, zones->memory);
    cl_mem handle = NULL;
    if (zones->whole)
        handle = make_buffer_on(memory, context->handle, flags & ~GS_CL_HOST_FLAGS, object->size_bytes, start);
    leave_backing(NULL, memory);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the last user frees the memory. */
    return handle;
}

static cl_mem pad_on_device(const gs_cl_object *object, gs_cl_zones *zones, cl_mem_flags flags, const void *contents,
                            size_t whole_bytes)
{
    const gs_cl_context *context = object->context;
    unsigned char *staged = contents ? malloc(whole_bytes) : NULL;
    if (contents && !staged)
        return NULL;
    if (staged) {
        gs_cl_zones_fill(zones, staged);
        memcpy(staged + context->front_bytes, contents, object->size_bytes);
    }
    zones->whole = gs_cl.clCreateBuffer(context->handle, CL_MEM_READ_WRITE | (flags & GS_CL_HOST_FLAGS), whole_bytes,
                                        staged, NULL);
    free(staged);
    if (!zones->whole)
        return NULL;
    cl_buffer_region region = {context->front_bytes, object->size_bytes};
    return gs_cl.clCreateSubBuffer(zones->whole, flags & ~GS_CL_HOST_FLAGS, CL_BUFFER_CREATE_TYPE_REGION, &region,
                                   NULL);
}

static cl_mem_flags reported_flags(const gs_cl_context *context, cl_mem_flags flags)
{
    if (flags & KERNEL_ACCESS)
        return flags;
    return flags ? flags | context->implied_flags : context->no_flags;
}

bool gs_cl_pad_buffer(gs_cl_object *object, cl_mem_flags flags, const void *contents)
{
    const gs_cl_context *context = object->context;
    size_t whole_bytes = 0;
    if (!context->can_pad_buffers || !object->size_bytes || !is_plain_request(flags, contents) ||
        __builtin_add_overflow(object->size_bytes, context->front_bytes + GS_ZONE_BYTES, &whole_bytes) ||
        whole_bytes > context->largest_bytes || !gs_cl_claim_zones())
        return false;
    flags = reported_flags(context, flags);
    gs_cl_zones zones = gs_cl_zones_around(context->front_bytes, object->size_bytes);
    cl_mem handle = (context->is_on_host ? pad_on_host : pad_on_device)(object, &zones, flags, contents, whole_bytes);
    if (!handle) {
        if (zones.whole)
            gs_cl.clReleaseMemObject(zones.whole);
        gs_cl_unclaim_zones();
        return false;
    }
    gs_cl_own(context->handle, zones.whole);
    object->handle = handle;
    object->flags = flags;
    object->has_zones = true;
    object->zones = zones;
    /* NVIDIA's driver would go on reading zones that came with the contents from its copy on the host. */
    object->is_armed = zones.is_visible;
    return true;
}

static bool narrows(cl_mem_flags flags, cl_mem_flags parent_flags, cl_mem_flags group, cl_mem_flags always_allowed)
{
    cl_mem_flags limit = parent_flags & group & ~(cl_mem_flags)CL_MEM_READ_WRITE;
    return !limit || !(flags & group & ~limit & ~always_allowed);
}

/* The padded buffer would allow sub-buffers that the parent does not. So the driver is asked about a temporary buffer
 * like the parent. */
static cl_int refusal_for(const gs_cl_object *parent, cl_mem_flags flags, const cl_buffer_region *region)
{
    cl_int result = CL_SUCCESS;
    cl_mem likeness = gs_cl.clCreateBuffer(parent->context->handle, parent->flags & ~GS_CL_HOST_FLAGS,
                                           parent->size_bytes, NULL, NULL);
    if (!likeness)
        return CL_INVALID_VALUE;
    cl_mem part = gs_cl.clCreateSubBuffer(likeness, flags, CL_BUFFER_CREATE_TYPE_REGION, region, &result);
    if (part)
        gs_cl.clReleaseMemObject(part);
    gs_cl.clReleaseMemObject(likeness);
    return result;
}

cl_mem gs_cl_make_nested_sub_buffer(const gs_cl_object *parent, cl_mem_flags flags, cl_buffer_create_type type,
                                    const cl_buffer_region *region, cl_int *result)
{
    if (type != CL_BUFFER_CREATE_TYPE_REGION || !region)
        return gs_cl.clCreateSubBuffer(parent->zones.whole, flags, type, region, result);
    bool is_valid = region->origin <= parent->size_bytes && region->size <= parent->size_bytes - region->origin &&
                    narrows(flags, parent->flags, KERNEL_ACCESS, 0) &&
                    narrows(flags, parent->flags, HOST_ACCESS, CL_MEM_HOST_NO_ACCESS);
    cl_int refusal = is_valid ? CL_SUCCESS : refusal_for(parent, flags, region);
    if (refusal != CL_SUCCESS) {
        if (result)
            *result = refusal;
        return NULL;
    }
    flags |= flags & KERNEL_ACCESS ? 0 : parent->flags & KERNEL_ACCESS;
    flags |= flags & HOST_ACCESS ? 0 : parent->flags & HOST_ACCESS;
    cl_buffer_region moved = {parent->context->front_bytes + region->origin, region->size};
    cl_mem part = gs_cl.clCreateSubBuffer(parent->zones.whole, flags, type, &moved, result);
    if (part)
        gs_cl.clRetainMemObject(parent->handle);
    return part;
}

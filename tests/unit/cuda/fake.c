#include "fake.h"

#include <stdlib.h>
#include <string.h>

#include "base/ranges.h"
#include "cuda/teardown.h"

#define CONTEXT ((CUcontext)&fake)

typedef struct {
    uint64_t first_byte, size_bytes;
    unsigned mappings;
} block;

typedef struct {
    gs_range range;
    block *mapped;
    uint64_t devices;
} mapping;

fake_state fake;
static gs_ranges mappings;
static gs_ranges plain_allocations; /* host memory, so that tests can read what is copied there */
static unsigned errors_seen;

const gs_settings *gs_sender_settings(void)
{
    return &fake.settings;
}

void gs_send(const gs_event *event)
{
    if (event->type == GS_EVENT_GAP) {
        fake.gaps++;
        return;
    }
    fake.errors++;
    fake.last_error = event->error;
    fake.last_error_had_free_stack = event->error.object.freed.count > 0;
}

bool gs_has_listening_ancestor(void)
{
    return false;
}

void gs_count_launch(gs_way way)
{
    fake.launches[way]++;
}

void gs_count_compared(uint64_t launches)
{
    (void)launches;
}

bool gs_count_machine_code_launch(uint64_t id)
{
    (void)id;
    return false;
}

bool gs_count_kernel_launch(uint64_t id, gs_way way, bool is_partial)
{
    (void)id;
    (void)way;
    (void)is_partial;
    return false;
}

const char *gs_channel_folder(void)
{
    return NULL;
}

void gs_count_busy_context(int change)
{
    (void)change;
}

void gs_note_gpu_use(void)
{
}

void gs_note_required_launch(void)
{
}

bool gs_claim_trace(void)
{
    return false;
}

static CUresult succeed(void)
{
    return CUDA_SUCCESS;
}

static CUresult get_current(CUcontext *context)
{
    *context = CONTEXT;
    return CUDA_SUCCESS;
}

static CUresult get_streams_context(CUstream stream, CUcontext *context)
{
    (void)stream;
    return get_current(context);
}

static CUresult get_device(CUdevice *device)
{
    *device = 0;
    return CUDA_SUCCESS;
}

static CUresult get_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    *value = device == 0 && attribute == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED;
    return CUDA_SUCCESS;
}

static CUresult get_granularity(size_t *bytes, const CUmemAllocationProp *properties,
                                CUmemAllocationGranularity_flags option)
{
    (void)properties;
    (void)option;
    *bytes = 2 * MIB;
    return CUDA_SUCCESS;
}

static CUresult reserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint, unsigned long long flags)
{
    assert_int_equal(alignment | flags, 0);
    *address = fake.refused_classes >> (hint >> GS_CLASS_SHIFT) & 1 ? 62 * size : hint;
    return CUDA_SUCCESS;
}

static CUresult create(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *properties,
                       unsigned long long flags)
{
    static uint64_t next_byte;
    assert_int_equal(size % (2 * MIB) | properties->location.id | flags, 0);
    if (fake.physical_bytes + size > fake.capacity_bytes)
        return CUDA_ERROR_OUT_OF_MEMORY;
    block *made = malloc(sizeof *made);
    *made = (block){.first_byte = next_byte, .size_bytes = size};
    next_byte += size;
    fake.physical_bytes += size;
    fake.blocks_made++;
    *handle = (uintptr_t)made;
    return CUDA_SUCCESS;
}

static CUresult release_block(CUmemGenericAllocationHandle handle)
{
    block *released = (block *)(uintptr_t)handle;
    assert_int_equal(released->mappings, 0);
    fake.physical_bytes -= released->size_bytes;
    free(released);
    return CUDA_SUCCESS;
}

static CUresult map(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                    unsigned long long flags)
{
    block *mapped = (block *)(uintptr_t)handle;
    assert_int_equal(address % (2 * MIB) | offset | flags, 0);
    assert_int_equal(size, mapped->size_bytes);
    assert_true(gs_is_tagged(address) && gs_is_tagged(address + size - 1));
    assert_null(gs_ranges_overlapping(&mappings, address, size));
    mapping *made = malloc(sizeof *made);
    *made = (mapping){.range = {.base = address, .size_bytes = size}, .mapped = mapped};
    gs_ranges_insert(&mappings, &made->range);
    mapped->mappings++;
    fake.live_mappings++;
    fake.mappings_made++;
    return CUDA_SUCCESS;
}

static mapping *mapping_of(uint64_t address, uint64_t size)
{
    mapping *found = (mapping *)gs_ranges_at_or_below(&mappings, address);
    if (!found || address + size > found->range.base + found->range.size_bytes)
        abort();
    return found;
}

static CUresult set_access(CUdeviceptr address, size_t size, const CUmemAccessDesc *grants, size_t count)
{
    for (size_t i = 0; i < count; i++)
        mapping_of(address, size)->devices |= UINT64_C(1) << grants[i].location.id;
    return CUDA_SUCCESS;
}

static CUresult unmap(CUdeviceptr address, size_t size)
{
    mapping *found = mapping_of(address, size);
    assert_int_equal(found->range.size_bytes, size);
    gs_ranges_remove(&mappings, &found->range);
    found->mapped->mappings--;
    fake.live_mappings--;
    free(found);
    return CUDA_SUCCESS;
}

uint64_t fake_physical_address(uint64_t address, uint64_t size_bytes, uint64_t devices)
{
    const mapping *found = mapping_of(address, size_bytes);
    assert_int_equal(found->devices, devices);
    return found->mapped->first_byte + address - found->range.base;
}

static CUresult allocate_plain(CUdeviceptr *address, size_t size)
{
    if (fake.sticky_error || size == 0)
        return fake.sticky_error ? fake.sticky_error : CUDA_ERROR_INVALID_VALUE;
    if (size > fake.capacity_bytes - fake.physical_bytes)
        return CUDA_ERROR_OUT_OF_MEMORY;
    gs_range *range = malloc(sizeof *range + size);
    *range = (gs_range){.base = (uintptr_t)(range + 1), .size_bytes = size};
    gs_ranges_insert(&plain_allocations, range);
    *address = range->base;
    return CUDA_SUCCESS;
}

static CUresult free_plain(CUdeviceptr address)
{
    if (fake.sticky_error || !address)
        return fake.sticky_error;
    gs_range *range = gs_ranges_at_or_below(&plain_allocations, address);
    if (!range || range->base != address)
        return CUDA_ERROR_INVALID_VALUE;
    gs_ranges_remove(&plain_allocations, range);
    free(range);
    fake.waits++;
    return CUDA_SUCCESS;
}

static CUresult synchronize(void)
{
    fake.waits += !fake.sticky_error;
    return fake.sticky_error;
}

static CUresult fill(CUdeviceptr to, unsigned char value, size_t size, CUstream stream)
{
    (void)stream;
    if (!gs_is_tagged(to))
        memset((void *)(uintptr_t)to, value, size);
    return CUDA_SUCCESS;
}

static CUresult download(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    (void)stream;
    memcpy(to, (const void *)(uintptr_t)from, size);
    return CUDA_SUCCESS;
}

static CUresult upload(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    fake.uploads++;
    return download((void *)(uintptr_t)to, (uintptr_t)from, size, stream);
}

static CUresult get_device_pointer(CUdeviceptr *address, void *pointer, unsigned flags)
{
    (void)flags;
    *address = (uintptr_t)pointer;
    return CUDA_SUCCESS;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the driver's type */
static CUresult get_memory_type(unsigned count, CUpointer_attribute *attributes, void **answers, CUdeviceptr address)
{
    assert_true(count == 1 && attributes[0] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
    bool is_known = gs_ranges_overlapping(&plain_allocations, address, 1) || address - fake.unseen_memory < 2 * MIB;
    *(unsigned *)answers[0] = is_known ? CU_MEMORYTYPE_DEVICE : 0;
    return CUDA_SUCCESS;
}

static CUresult get_capture_status(CUstream stream, CUstreamCaptureStatus *status)
{
    (void)stream;
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

static CUresult create_event(CUevent *event, unsigned flags)
{
    (void)flags;
    *event = (CUevent)&fake;
    return CUDA_SUCCESS;
}

static CUresult query_event(CUevent event)
{
    (void)event;
    return fake.stream_is_busy ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

static CUresult record_event(CUevent event, CUstream stream)
{
    (void)event;
    (void)stream;
    fake.events_recorded++;
    return CUDA_SUCCESS;
}

/* gpusan's own stream is NULL here. */
static CUresult query_stream(CUstream stream)
{
    return stream ? query_event(NULL) : CUDA_SUCCESS;
}

#define SUCCEED(name) gs_driver.name = (__typeof__(name) *)(gs_any_function)succeed

int fake_start(void **state)
{
    fake = (fake_state){.capacity_bytes = UINT64_C(80) << 30, .settings = {.rewrite_kernels = true, .no_proofs = true}};
    errors_seen = 0;
    gs_driver.cuCtxGetCurrent = get_current;
    gs_driver.cuStreamGetCtx = get_streams_context;
    gs_driver.cuCtxGetDevice = get_device;
    gs_driver.cuDeviceGetAttribute = get_attribute;
    gs_driver.cuMemGetAllocationGranularity = get_granularity;
    gs_driver.cuMemAddressReserve = reserve;
    gs_driver.cuMemCreate = create;
    gs_driver.cuMemRelease = release_block;
    gs_driver.cuMemMap = map;
    gs_driver.cuMemSetAccess = set_access;
    gs_driver.cuMemUnmap = unmap;
    gs_driver.cuMemAlloc_v2 = allocate_plain;
    gs_driver.cuMemFree_v2 = free_plain;
    gs_driver.cuCtxSynchronize = synchronize;
    gs_driver.cuMemsetD8Async = fill;
    gs_driver.cuMemcpyHtoDAsync_v2 = upload;
    gs_driver.cuMemcpyDtoHAsync_v2 = download;
    gs_driver.cuMemHostGetDevicePointer_v2 = get_device_pointer;
    gs_driver.cuPointerGetAttributes = get_memory_type;
    gs_driver.cuStreamIsCapturing = get_capture_status;
    gs_driver.cuEventQuery = query_event;
    gs_driver.cuEventCreate = create_event;
    gs_driver.cuEventRecord = record_event;
    gs_driver.cuStreamQuery = query_stream;
    SUCCEED(cuMemHostRegister_v2);
    SUCCEED(cuStreamCreate);
    *state = gs_context_current();
    return 0;
}

/* The next context takes the same place. */
static void assert_is_vacant(const gs_context *context)
{
    static const gs_context_state zeroed;
    const gs_visited_state *visited = &context->visited;
    assert_memory_equal(&context->state, &zeroed, sizeof zeroed);
    assert_true(!visited->kernels.count && !visited->unprepared_kernels);
    assert_true(!visited->mailbox.device_address && !visited->mailbox.tail && !visited->shared_map);
    assert_true(!visited->quarantine.count && !visited->stream_ordered_quarantine.count);
    assert_true(!visited->waiters.queues && !visited->waiters.excluders && !visited->waiters.stays_scarce);
}

int fake_finish(void **state)
{
    assert_int_equal(fake.errors, errors_seen);
    fake.settings.leak_check = false;
    fake.sticky_error = CUDA_SUCCESS;
    gs_teardown_context(CONTEXT);
    assert_is_vacant(*state);
    gs_objects_forget_range(1, GS_ADDRESS_LIMIT);
    while (plain_allocations.root)
        free_plain(plain_allocations.root->base);
    assert_int_equal(fake.live_mappings, 0);
    assert_int_equal(fake.physical_bytes, 0);
    return 0;
}

uint64_t allocate(uint64_t size_bytes)
{
    CUdeviceptr address = 0;
    assert_int_equal(gs_memory_allocate(&address, size_bytes), CUDA_SUCCESS);
    return address;
}

void release(uint64_t address)
{
    assert_int_equal(gs_memory_free(address), CUDA_SUCCESS);
}

void assert_reported(gs_error_kind kind)
{
    assert_int_equal(fake.errors, ++errors_seen);
    assert_int_equal(fake.last_error.kind, kind);
}

#include "cuda/memory/ipc.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cuda/allocator/tagged_allocator.h"
#include "cuda/faults/faults.h"
#include "cuda/memory/memory.h"
#include "cuda/objects/imported.h"
#include "events/sender.h"
#include "runtime/fd_passing.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

#define MARK "gpusan shared 1"

enum { BASE, SERIAL };                      /* indices into a ticket's subject */
enum { BLOCK_BYTES, OFFSET, OBJECT_BYTES }; /* indices into a gs_passed_fd's details */

typedef struct {
    char mark[sizeof MARK];
    gs_ticket ticket;
} handle_contents;
_Static_assert(sizeof(handle_contents) <= sizeof(CUipcMemHandle), "a ticket must fit in a handle");

typedef struct opened {
    gs_ticket ticket;
    const gs_context *context;
    CUdeviceptr pages, base;
    uint64_t mapped_bytes;
    gs_grants grants;
    unsigned openings;
    LIST_ENTRY(opened) all;
} opened;

static gs_mutex lock = GS_MUTEX(GS_RANK_IPC);
static LIST_HEAD(, opened) all_opened;

/* The allocator is locked, so the mapping of a live object cannot go away. */
static bool export_object(void *argument)
{
    gs_passed_fd *loan = argument;
    gs_object object;
    if (!gs_objects_find(loan->details[BASE], &object) || object.serial != loan->details[SERIAL] ||
        object.kind != GS_OBJECT_TAGGED)
        return false;
    gs_block *block = object.mapping->block;
    block->is_exported = true;
    loan->details[BLOCK_BYTES] = block->size_bytes;
    loan->details[OFFSET] = object.base - object.mapping->address;
    loan->details[OBJECT_BYTES] = object.size_bytes;
    gs_driver_scope scope = gs_driver_scope_enter(object.context->handle);
    CUresult result =
        gs_driver.cuMemExportToShareableHandle(&loan->file, block->handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
    gs_driver_scope_leave(scope);
    return result == CUDA_SUCCESS;
}

static bool lend(const uint64_t subject[2], gs_passed_fd *loan)
{
    *loan = (gs_passed_fd){-1, {subject[BASE], subject[SERIAL]}};
    return gs_tagged_while_locked(export_object, loan);
}

CUresult gs_ipc_make_handle(const gs_object *object, CUipcMemHandle *handle)
{
    static atomic_bool gaps_are_sent[2];
    handle_contents contents = {.mark = MARK};
    bool is_made = object->context->heap.properties.requestedHandleTypes &&
                   gs_fd_offer(lend, gs_channel_folder(), &contents.ticket);
    gs_send_gap_once(&gaps_are_sent[is_made],
                     (gs_gap_event){.reason = is_made ? "only processes under gpusan can open its CUDA IPC handles"
                                                      : "cudaIpcGetMemHandle cannot share tagged memory here",
                                    .advice = "run with --allocator=native",
                                    .way = GS_WAY_CHECKED,
                                    .hides_nothing = true});
    if (!is_made)
        return CUDA_ERROR_NOT_SUPPORTED;
    contents.ticket.subject[BASE] = object->base;
    contents.ticket.subject[SERIAL] = object->serial;
    memset(handle, 0, sizeof *handle);
    memcpy(handle, &contents, sizeof contents);
    return CUDA_SUCCESS;
}

bool gs_ipc_made(const CUipcMemHandle *handle)
{
    return memcmp(handle, MARK, sizeof MARK) == 0;
}

static void unmap(const opened *entry)
{
    gs_driver.cuMemUnmap(entry->pages, entry->mapped_bytes);
    gs_driver.cuMemAddressFree(entry->pages, entry->mapped_bytes);
}

static bool grant_access(opened *entry, uint64_t peer_devices)
{
    return gs_grants_set(&entry->grants, entry->pages, entry->mapped_bytes,
                         peer_devices | gs_device_bit(entry->context->device.ordinal));
}

static CUresult map(opened *entry, const gs_passed_fd *loan)
{
    CUmemGenericAllocationHandle block;
    CUresult result = gs_driver.cuMemImportFromShareableHandle(&block, (void *)(intptr_t)loan->file,
                                                               CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    if (result != CUDA_SUCCESS)
        return result;
    entry->mapped_bytes = loan->details[BLOCK_BYTES];
    result = gs_driver.cuMemAddressReserve(&entry->pages, entry->mapped_bytes, 0, 0, 0);
    if (result == CUDA_SUCCESS) {
        result = gs_driver.cuMemMap(entry->pages, entry->mapped_bytes, 0, block, 0);
        if (result == CUDA_SUCCESS && !grant_access(entry, 0))
            result = CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
        if (result == CUDA_SUCCESS)
            grant_access(entry, entry->context->heap.peer_devices);
        if (result != CUDA_SUCCESS)
            unmap(entry);
    }
    gs_driver.cuMemRelease(block);
    entry->base = entry->pages + loan->details[OFFSET];
    return result;
}

void gs_ipc_note_opened(gs_object_kind kind, uint64_t base, uint64_t size_bytes, const CUipcMemHandle *handle)
{
    gs_object object = {base, size_bytes, .context = gs_context_current(), .allocated = gs_stack_capture(),
                        .kind = kind};
    gs_imported_add(object, handle, sizeof *handle);
}

static CUresult borrow(const CUipcMemHandle *handle, const gs_ticket *ticket, const gs_context *context, opened **added)
{
    gs_passed_fd loan;
    if (!gs_fd_fetch(ticket, &loan))
        return CUDA_ERROR_INVALID_HANDLE;
    opened *entry = malloc(sizeof *entry);
    if (entry)
        *entry = (opened){*ticket, .context = context};
    CUresult result = entry ? map(entry, &loan) : CUDA_ERROR_OUT_OF_MEMORY;
    close(loan.file);
    if (result != CUDA_SUCCESS) {
        free(entry);
        return result;
    }
    LIST_INSERT_HEAD(&all_opened, entry, all);
    gs_ipc_note_opened(GS_OBJECT_BORROWED, entry->base, loan.details[OBJECT_BYTES], handle);
    *added = entry;
    return CUDA_SUCCESS;
}

CUresult gs_ipc_open(const CUipcMemHandle *handle, CUdeviceptr *address)
{
    handle_contents contents;
    memcpy(&contents, handle, sizeof contents);
    const gs_context *context = gs_context_current();
    if (!address)
        return CUDA_ERROR_INVALID_VALUE;
    if (!context || gs_fd_is_own(&contents.ticket))
        return CUDA_ERROR_INVALID_CONTEXT;
    gs_mutex_lock(&lock);
    opened *entry = LIST_FIRST(&all_opened);
    while (entry && (entry->context != context || memcmp(&entry->ticket, &contents.ticket, sizeof entry->ticket) != 0))
        entry = LIST_NEXT(entry, all);
    CUresult result = entry ? CUDA_SUCCESS : borrow(handle, &contents.ticket, context, &entry);
    if (entry) {
        entry->openings++;
        *address = entry->base;
    }
    gs_mutex_unlock(&lock);
    return result;
}

static void release(opened *entry)
{
    unmap(entry);
    free(entry);
}

static opened *opened_at(uint64_t base)
{
    opened *entry = LIST_FIRST(&all_opened);
    while (entry && entry->base != base)
        entry = LIST_NEXT(entry, all);
    return entry;
}

bool gs_ipc_set_peers(const gs_context *context, uint64_t peer_devices)
{
    bool is_granted = true;
    gs_mutex_lock(&lock);
    for (opened *entry = LIST_FIRST(&all_opened); entry; entry = LIST_NEXT(entry, all))
        is_granted &= entry->context != context || grant_access(entry, peer_devices);
    gs_mutex_unlock(&lock);
    return is_granted;
}

bool gs_ipc_grant(uint64_t base, gs_grants added)
{
    gs_mutex_lock(&lock);
    opened *entry = opened_at(base);
    bool is_granted = !entry || gs_grants_add(&entry->grants, entry->pages, entry->mapped_bytes, added);
    gs_mutex_unlock(&lock);
    return is_granted;
}

CUresult gs_ipc_close(const gs_object *object)
{
    gs_mutex_lock(&lock);
    opened *entry = opened_at(object->base);
    bool is_last = entry && --entry->openings == 0;
    if (is_last)
        LIST_REMOVE(entry, all);
    gs_mutex_unlock(&lock);
    if (!is_last)
        return entry ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    CUresult result = gs_faults_after_wait("cuIpcCloseMemHandle", gs_context_wait_like_free(object->context));
    gs_objects_retire(object, gs_stack_capture());
    release(entry);
    return result;
}

void gs_ipc_drop_context(const gs_context *context)
{
    gs_mutex_lock(&lock);
    for (opened *entry = LIST_FIRST(&all_opened), *next; entry; entry = next) {
        next = LIST_NEXT(entry, all);
        if (entry->context == context) {
            LIST_REMOVE(entry, all);
            release(entry);
        }
    }
    gs_mutex_unlock(&lock);
}

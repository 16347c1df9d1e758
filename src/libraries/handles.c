#include "libraries/handles.h"

#include <errno.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/map.h"
#include "runtime/lock.h"

enum { MAX_HANDLES = 1 << 18 };

typedef struct {
    gs_state_releaser *release;
    size_t size_bytes;
    max_align_t state[];
} entry;

static gs_mutex lock = GS_MUTEX(GS_RANK_LIBRARY_HANDLES);
static gs_map entries;

static uint64_t key_of(const gs_call *call, uint64_t handle)
{
    return gs_hash_word((uintptr_t)call->bound->home) ^ handle;
}

static void discard(entry *old)
{
    if (old && old->release)
        old->release(old->state);
    free(old);
}

void *gs_handle_add(const gs_call *call, uint64_t handle, size_t size_bytes, gs_state_releaser *release)
{
    int saved_errno = errno;
    entry *added = calloc(1, sizeof *added + size_bytes);
    gs_mutex_lock(&lock);
    entry *old = gs_map_remove(&entries, key_of(call, handle));
    bool is_added = added && entries.count < MAX_HANDLES && gs_map_put(&entries, key_of(call, handle), added);
    if (is_added)
        *added = (entry){release, size_bytes};
    gs_mutex_unlock(&lock);
    discard(old);
    if (!is_added)
        free(added);
    errno = saved_errno;
    return is_added ? added->state : NULL;
}

void *gs_handle_state(const gs_call *call, uint64_t handle, size_t size_bytes)
{
    gs_mutex_lock(&lock);
    entry *found = gs_map_get(&entries, key_of(call, handle));
    void *state = found && found->size_bytes == size_bytes ? found->state : NULL;
    gs_mutex_unlock(&lock);
    return state;
}

void gs_handle_destroy(gs_call *call)
{
    uint64_t handle = call->bound->row->variant == GS_HANDLE_IS_INT ? (uint32_t)call->words[0] : call->words[0];
    gs_mutex_lock(&lock);
    entry *old = gs_map_remove(&entries, key_of(call, handle));
    gs_mutex_unlock(&lock);
    discard(old);
}

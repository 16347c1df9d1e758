#include "cuda/context/shared_maps.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "cuda/objects/objects.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

/* Room for about 4,000 objects at first, and two million at most. Only the part in use takes memory. */
enum { FIRST_BYTES = 256 << 10, MOST_BYTES = 128 << 20 };

typedef struct gs_shared_map {
    gs_live_map map;
    CUcontext context;
    CUdeviceptr address;
} shared_map;

static gs_mutex lock = GS_MUTEX(GS_RANK_SHARED_MAPS);

/* Kernels have the address already, so the new part must follow the old on the device too. */
static bool share_more(shared_map *shared, size_t *capacity_bytes)
{
    size_t old_bytes = *capacity_bytes;
    size_t more_bytes = old_bytes ? old_bytes : FIRST_BYTES;
    char *more = (char *)shared->map.words + old_bytes;
    CUdeviceptr address = 0;
    if (old_bytes == MOST_BYTES || gs_driver.cuMemHostRegister_v2(more, more_bytes, CU_MEMHOSTREGISTER_DEVICEMAP))
        return false;
    if (gs_driver.cuMemHostGetDevicePointer_v2(&address, more, 0) ||
        (old_bytes && address != shared->address + old_bytes)) {
        gs_driver.cuMemHostUnregister(more);
        return false;
    }
    shared->address = address - old_bytes;
    *capacity_bytes += more_bytes;
    return true;
}

static void grow(shared_map *shared)
{
    static atomic_bool gap_is_sent;
    size_t capacity_bytes = shared->map.capacity_bytes;
    gs_driver_scope scope = gs_driver_scope_enter(shared->context);
    bool is_whole = false;
    while (!is_whole && share_more(shared, &capacity_bytes))
        is_whole = gs_objects_fill_map(&shared->map, capacity_bytes);
    gs_driver_scope_leave(scope);
    if (!is_whole && shared->address && !gs_objects_fill_map(&shared->map, capacity_bytes))
        gs_send_gap_once(&gap_is_sent, (gs_gap_event){.reason = "there are too many objects to tell whether an access "
                                                                "that leaves its own lands in another",
                                                      .way = GS_WAY_CHECKED});
}

static void release(shared_map *shared)
{
    gs_objects_leave_map(&shared->map);
    gs_live_map_release(&shared->map);
    munmap(shared->map.words, MOST_BYTES);
    free(shared);
}

static shared_map *make(const gs_context *context)
{
    shared_map *shared = calloc(1, sizeof *shared);
    void *words = mmap(NULL, MOST_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!shared || words == MAP_FAILED) {
        free(shared);
        munmap(words, MOST_BYTES);
        return NULL;
    }
    shared->map.words = words;
    shared->context = context->handle;
    grow(shared);
    if (shared->address)
        return shared;
    release(shared);
    return NULL;
}

uint64_t gs_shared_map_of(gs_context *context)
{
    gs_mutex_lock(&lock);
    shared_map **shared = &context->visited.shared_map;
    if (!*shared)
        *shared = make(context);
    uint64_t address = *shared ? (*shared)->address : 0;
    gs_mutex_unlock(&lock);
    return address;
}

void gs_shared_maps_grow(void)
{
    if (!gs_objects_crowd_maps())
        return;
    gs_mutex_lock(&lock);
    gs_context *context;
    for (unsigned i = 0; (context = gs_context_at(i)); i++)
        if (context->visited.shared_map && context->visited.shared_map->map.wants_room)
            grow(context->visited.shared_map);
    gs_mutex_unlock(&lock);
}

void gs_shared_map_drop(gs_context *context)
{
    gs_mutex_lock(&lock);
    if (context->visited.shared_map)
        release(context->visited.shared_map);
    context->visited.shared_map = NULL;
    gs_mutex_unlock(&lock);
}

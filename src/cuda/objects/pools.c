#include "cuda/objects/pools.h"

#include <stdlib.h>

#include "base/map.h"
#include "runtime/lock.h"

typedef struct {
    uint64_t used_bytes, most_used_bytes;
} usage;

static gs_mutex lock = GS_MUTEX(GS_RANK_POOLS);
static gs_map usages; /* by pool */

CUmemoryPool gs_pools_note_allocation(uint64_t base, uint64_t size_bytes)
{
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE;
    CUmemoryPool pool = NULL;
    void *answer = &pool;
    if (gs_driver.cuPointerGetAttributes(1, &attribute, &answer, base) != CUDA_SUCCESS || !pool)
        return NULL;
    gs_mutex_lock(&lock);
    usage *known = gs_map_get(&usages, (uintptr_t)pool);
    if (!known && (known = calloc(1, sizeof *known)) && !gs_map_put(&usages, (uintptr_t)pool, known)) {
        free(known);
        known = NULL;
    }
    if (known && (known->used_bytes += size_bytes) > known->most_used_bytes)
        known->most_used_bytes = known->used_bytes;
    gs_mutex_unlock(&lock);
    return known ? pool : NULL;
}

void gs_pools_note_free(const gs_object *object)
{
    if (object->kind != GS_OBJECT_STREAM_ORDERED)
        return;
    gs_mutex_lock(&lock);
    usage *known = gs_map_get(&usages, (uintptr_t)object->owner);
    if (known)
        known->used_bytes -= object->size_bytes;
    gs_mutex_unlock(&lock);
}

void gs_pools_correct_answer(CUmemoryPool pool, CUmemPool_attribute attribute, void *answer)
{
    gs_mutex_lock(&lock);
    const usage *known = gs_map_get(&usages, (uintptr_t)pool);
    if (known && attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT)
        *(cuuint64_t *)answer = known->used_bytes;
    else if (known && attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        *(cuuint64_t *)answer = known->most_used_bytes;
    gs_mutex_unlock(&lock);
}

void gs_pools_note_setting(CUmemoryPool pool, CUmemPool_attribute attribute)
{
    gs_mutex_lock(&lock);
    usage *known = gs_map_get(&usages, (uintptr_t)pool);
    if (known && attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        known->most_used_bytes = known->used_bytes;
    gs_mutex_unlock(&lock);
}

void gs_pools_forget(CUmemoryPool pool)
{
    gs_mutex_lock(&lock);
    free(gs_map_remove(&usages, (uintptr_t)pool));
    gs_mutex_unlock(&lock);
}

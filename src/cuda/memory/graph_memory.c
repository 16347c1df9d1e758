#include "cuda/memory/graph_memory.h"

#include "base/hash.h"
#include "cuda/launch/async_free_races.h"
#include "cuda/memory/memory.h"
#include "runtime/lock.h"

enum { REMEMBERED_PLACES = 4096 };

typedef struct {
    uint64_t base;
    gs_stack_id allocated, freed;
} places;

static gs_mutex lock = GS_MUTEX(GS_RANK_GRAPH_MEMORY);
static places declared[REMEMBERED_PLACES];

static places *slot_of(uint64_t base)
{
    return &declared[gs_hash_word(base) % REMEMBERED_PLACES];
}

static places recall(uint64_t base)
{
    gs_mutex_lock(&lock);
    places known = *slot_of(base);
    gs_mutex_unlock(&lock);
    return known.base == base ? known : (places){.base = base};
}

static void remember(places known)
{
    gs_mutex_lock(&lock);
    *slot_of(known.base) = known;
    gs_mutex_unlock(&lock);
}

void gs_graph_memory_declare(uint64_t base, uint64_t size_bytes)
{
    gs_objects_forget_range(base, size_bytes);
    remember((places){base, .allocated = gs_stack_capture()});
}

void gs_graph_memory_declare_free(uint64_t base)
{
    remember((places){base, recall(base).allocated, gs_stack_capture()});
}

gs_stack_id gs_graph_memory_freed_at(uint64_t base)
{
    gs_stack_id stack = recall(base).freed;
    return stack ? stack : gs_stack_capture();
}

void gs_graph_memory_allocate(uint64_t base, uint64_t size_bytes)
{
    gs_stack_id stack = recall(base).allocated;
    gs_objects_add((gs_object){.base = base,
                               .size_bytes = size_bytes,
                               .allocated = stack ? stack : gs_stack_capture(),
                               .kind = GS_OBJECT_GRAPH});
}

void gs_graph_memory_free(uint64_t base, CUstream stream)
{
    gs_object object;
    if (!gs_objects_find(base, &object) || object.base != base || object.kind != GS_OBJECT_GRAPH)
        return;
    gs_stack_id stack = gs_graph_memory_freed_at(base);
    gs_uses_note_free(&object, &stream, stack);
    gs_objects_retire(&object, stack);
}

#include "cuda/objects/exported.h"

#include <errno.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/ranges.h"
#include "cuda/objects/ledger.h"
#include "cuda/objects/suballocations.h"
#include "runtime/lock.h"

enum { REMEMBERED_FREES = 256 };

typedef struct {
    gs_range range; /* first, so that a gs_range pointer can be cast to this struct */
    uint64_t serial, handle_hash;
    gs_stack_id allocated;
} export;

atomic_bool gs_has_exported;

static gs_mutex lock = GS_MUTEX(GS_RANK_EXPORTED);
static gs_ledger ledger;
static bool is_abandoned;
static gs_ranges exports;
static gs_text blocks, entries; /* kept for their room */
/* A reader may not look until the log has started again, so these go into each start. */
static gs_ledger_entry frees[REMEMBERED_FREES];
static size_t free_count;
/* A free ends the object first, on the same thread. */
static _Thread_local export last_ended;

static void abandon(void)
{
    if (!is_abandoned && ledger.file)
        gs_ledger_abandon(&ledger);
    is_abandoned = true;
}

static void add_entry(const export *shared, uint64_t start, uint64_t end, gs_ledger_entry entry)
{
    entry.serial = shared->serial;
    entry.base = start;
    entry.size_bytes = end - start;
    if (start < end)
        gs_text_append(&entries, &entry, sizeof entry);
}

/* Lists the blocks that overlap the range, and the gaps between them. */
static void describe(const export *shared, uint64_t start, uint64_t end)
{
    uint64_t lowest = shared->range.base;
    uint64_t highest = lowest + shared->range.size_bytes;
    start = start > lowest ? start : lowest;
    end = end < highest ? end : highest;
    blocks.length = 0;
    gs_suballocations_list(start, end, &blocks);
    entries.failed |= blocks.failed;
    for (size_t i = 0; i < blocks.length / sizeof(gs_object); i++) {
        const gs_object *block = (const gs_object *)(const void *)blocks.bytes + i;
        uint64_t block_end = block->base + block->size_bytes;
        if (block_end <= start)
            continue;
        add_entry(shared, start, block->base, (gs_ledger_entry){.state = GS_RANGE_IS_VACANT});
        add_entry(shared, block->base, block_end,
                  (gs_ledger_entry){.allocated = block->allocated,
                                    .freed = block->freed,
                                    .pool = block->pool,
                                    .state = block->is_freed ? GS_RANGE_IS_FREED : GS_RANGE_IS_LIVE});
        start = block_end;
    }
    add_entry(shared, start, end, (gs_ledger_entry){.state = GS_RANGE_IS_VACANT});
}

static void publish(void)
{
    int saved_errno = errno;
    if (!is_abandoned && !gs_ledger_append(&ledger, &entries)) {
        entries.length = 0;
        gs_text_append(&entries, frees,
                       (free_count < REMEMBERED_FREES ? free_count : REMEMBERED_FREES) * sizeof *frees);
        for (gs_range *range = gs_ranges_above(&exports, 0); range; range = gs_ranges_above(&exports, range->base))
            describe((const export *)range, 0, UINT64_MAX);
        if (!gs_ledger_restart(&ledger, &entries))
            abandon();
    }
    entries.length = 0;
    errno = saved_errno;
}

static export *export_of(const gs_object *object)
{
    export *shared = (export *)gs_ranges_at_or_below(&exports, object->base);
    return shared && shared->serial == object->serial ? shared : NULL;
}

static export *start_export(const gs_object *object)
{
    export *shared = malloc(sizeof *shared);
    if (!shared)
        return NULL;
    *shared = (export){
        {.base = object->base, .size_bytes = object->size_bytes}, object->serial, .allocated = object->allocated};
    gs_ranges_insert(&exports, &shared->range);
    gs_has_exported = true;
    describe(shared, 0, UINT64_MAX);
    publish();
    return shared;
}

static bool has_blocks(const gs_object *object)
{
    blocks.length = 0;
    gs_suballocations_list(object->base, object->base + object->size_bytes, &blocks);
    const gs_object *last = blocks.length ? (const gs_object *)(const void *)(blocks.bytes + blocks.length) - 1 : NULL;
    return last && last->base + last->size_bytes > object->base;
}

void gs_exported_add(const gs_object *object, const void *handle, size_t handle_bytes)
{
    int saved_errno = errno;
    uint64_t hash = gs_hash_bytes(handle, handle_bytes);
    gs_mutex_lock(&lock);
    if (!ledger.file && !is_abandoned)
        is_abandoned = !gs_ledger_create(&ledger);
    if (!gs_suballocations_know_this_thread() && has_blocks(object))
        abandon();
    export *shared = export_of(object);
    if (!shared && ledger.file && !gs_ranges_overlapping(&exports, object->base, object->size_bytes))
        shared = start_export(object);
    if (shared && shared->handle_hash != hash &&
        gs_ledger_offer(
            &ledger, hash,
            &(gs_ledger_share){object->serial, object->base, object->size_bytes, .allocated = object->allocated}))
        shared->handle_hash = hash;
    gs_mutex_unlock(&lock);
    errno = saved_errno;
}

void gs_exported_note_blocks(uint64_t start, uint64_t end)
{
    gs_mutex_lock(&lock);
    for (gs_range *range = is_abandoned ? NULL : gs_ranges_at_or_below(&exports, end - 1);
         range && range->base + range->size_bytes > start;
         range = range->base > start ? gs_ranges_at_or_below(&exports, range->base - 1) : NULL)
        describe((const export *)range, start, end);
    if (entries.length || entries.failed)
        publish();
    gs_mutex_unlock(&lock);
}

void gs_exported_give_up(void)
{
    gs_mutex_lock(&lock);
    abandon();
    gs_mutex_unlock(&lock);
}

void gs_exported_note_object(const gs_object *object, bool has_come)
{
    if (has_come || !gs_has_exported)
        return;
    int saved_errno = errno;
    gs_mutex_lock(&lock);
    export *shared = export_of(object);
    if (shared) {
        last_ended = *shared;
        gs_ledger_withdraw(&ledger, shared->handle_hash);
        gs_ranges_remove(&exports, &shared->range);
        free(shared);
    }
    gs_mutex_unlock(&lock);
    errno = saved_errno;
}

void gs_exported_note_free(uint64_t base)
{
    if (!gs_has_exported || !base || last_ended.range.base != base)
        return;
    gs_ledger_entry entry = {
        last_ended.serial, base, last_ended.range.size_bytes, last_ended.allocated, gs_stack_capture(), GS_NO_POOL,
        GS_RANGE_IS_FREED};
    last_ended = (export){0};
    gs_mutex_lock(&lock);
    frees[free_count++ % REMEMBERED_FREES] = entry;
    gs_text_append(&entries, &entry, sizeof entry);
    publish();
    gs_mutex_unlock(&lock);
}

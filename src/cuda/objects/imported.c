#include "cuda/objects/imported.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/ranges.h"
#include "cuda/objects/ledger.h"
#include "cuda/objects/suballocations.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

typedef struct owner {
    uint64_t cursor;
    struct owner *next;
    bool is_lost;
    gs_map imports; /* the first for each of the owner's serials */
    gs_ledger ledger;
} owner;

typedef struct import {
    gs_range range; /* first, so that a gs_range pointer can be cast to this struct */
    owner *owner;
    uint64_t serial;
    uint64_t shift;      /* from the owner's addresses */
    struct import *next; /* the same allocation, mapped again */
    bool is_pool;
} import;

atomic_bool gs_has_imported;

static gs_mutex lock = GS_MUTEX(GS_RANK_IMPORTED);
static owner *owners;
static gs_ranges imports;

static void note_gap(void)
{
    static atomic_bool is_sent;
    gs_send_gap_once(&is_sent, (gs_gap_event){.reason = "memory from another process is held only to its whole "
                                                        "allocation, since that process does not tell its arrays",
                                              .advice = "run that process under gpusan too, as the same user",
                                              .way = GS_WAY_CHECKED});
}

/* Whether the address is mapped just as the owner has it, seen from this import. */
static bool is_alongside(const import *opened, uint64_t address)
{
    const import *other = (const import *)gs_ranges_overlapping(&imports, address, 1);
    return other && other->owner == opened->owner && other->shift == opened->shift;
}

/* A block may span several mappings, and counts only once both of its ends are here. */
static void apply(import *opened, const gs_ledger_entry *entry)
{
    uint64_t base = entry->base + opened->shift;
    uint64_t end = base + entry->size_bytes;
    uint64_t own_end = opened->range.base + opened->range.size_bytes;
    if (entry->state == GS_RANGE_IS_VACANT || entry->pool >= GS_POOL_KINDS || end <= base ||
        !is_alongside(opened, base) || !is_alongside(opened, end - 1)) {
        base = base > opened->range.base ? base : opened->range.base;
        end = end < own_end ? end : own_end;
        if (base < end)
            gs_suballocations_forget_range(base, end - base);
        return;
    }
    opened->is_pool = entry->pool != GS_NO_POOL;
    gs_suballocations_adopt(&(gs_object){.base = base,
                                         .size_bytes = entry->size_bytes,
                                         .allocated = gs_ledger_stack(&opened->owner->ledger, entry->allocated),
                                         .freed = gs_ledger_stack(&opened->owner->ledger, entry->freed),
                                         .pool = entry->pool,
                                         .is_freed = entry->state == GS_RANGE_IS_FREED});
}

static void lose(owner *from)
{
    from->is_lost = true;
    for (gs_range *range = gs_ranges_above(&imports, 0); range; range = gs_ranges_above(&imports, range->base))
        if (((const import *)range)->owner == from)
            gs_suballocations_forget_range(range->base, range->size_bytes);
}

/* `only` is NULL for all of the owner's allocations. */
static void follow(owner *from, uint64_t *cursor, const import *only)
{
    gs_text entries = {0};
    if (!from->is_lost && !gs_ledger_read(&from->ledger, cursor, &entries))
        lose(from);
    if (from->is_lost)
        note_gap();
    for (size_t i = 0; !from->is_lost && i < entries.length / sizeof(gs_ledger_entry); i++) {
        const gs_ledger_entry *entry = (const gs_ledger_entry *)(const void *)entries.bytes + i;
        for (import *opened = gs_map_get(&from->imports, entry->serial); opened; opened = opened->next)
            if (!only || opened == only)
                apply(opened, entry);
    }
    gs_text_release(&entries);
}

void gs_imported_read_ledgers(void)
{
    int saved_errno = errno;
    gs_mutex_lock(&lock);
    for (owner *from = owners; from; from = from->next)
        follow(from, &from->cursor, NULL);
    gs_mutex_unlock(&lock);
    errno = saved_errno;
}

static owner *owner_of(const char *path)
{
    for (owner *known = owners; known; known = known->next)
        if (strcmp(known->ledger.path, path) == 0)
            return known;
    owner *added = calloc(1, sizeof *added);
    if (!added || !gs_ledger_open(&added->ledger, path)) {
        free(added);
        return NULL;
    }
    added->next = owners;
    return owners = added;
}

static void drop_idle_owners(void)
{
    for (owner **link = &owners, *each; (each = *link);) {
        if (each->imports.count) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        gs_ledger_close(&each->ledger);
        gs_map_release(&each->imports);
        free(each);
    }
    gs_has_imported = owners != NULL;
}

static void drop(import *opened)
{
    gs_map *by_serial = &opened->owner->imports;
    import *first = gs_map_get(by_serial, opened->serial);
    import **link = &first;
    while (*link != opened)
        link = &(*link)->next;
    *link = opened->next;
    if (first)
        gs_map_put(by_serial, opened->serial, first);
    else
        gs_map_remove(by_serial, opened->serial);
    gs_ranges_remove(&imports, &opened->range);
    free(opened);
}

/* The new allocation needs the entries that the others have had already. */
static bool subscribe(const gs_object *object, const gs_ledger_share *share)
{
    owner *from = owner_of(share->ledger_path);
    if (!from || gs_ranges_overlapping(&imports, object->base, object->size_bytes))
        return from != NULL;
    follow(from, &from->cursor, NULL);
    import *opened = malloc(sizeof *opened);
    import *earlier = gs_map_get(&from->imports, share->serial);
    if (!opened || !gs_map_put(&from->imports, share->serial, opened)) {
        free(opened);
        return false;
    }
    *opened = (import){{.base = object->base, .size_bytes = object->size_bytes},
                       from,
                       share->serial,
                       .shift = object->base - share->base,
                       .next = earlier};
    gs_ranges_insert(&imports, &opened->range);
    uint64_t cursor = 0;
    follow(from, &cursor, opened);
    return true;
}

static gs_stack_id stack_of(const gs_ledger_share *share)
{
    gs_ledger ledger = {0};
    memcpy(ledger.path, share->ledger_path, sizeof ledger.path);
    gs_stack_id id = gs_ledger_stack(&ledger, share->allocated);
    gs_ledger_close(&ledger);
    return id;
}

void gs_imported_add(gs_object object, const void *handle, size_t handle_bytes)
{
    int saved_errno = errno;
    gs_ledger_share share;
    /* The driver knows the size with its owner's padding. */
    bool is_known = gs_ledger_find(gs_hash_bytes(handle, handle_bytes), &share) &&
                    object.size_bytes - share.size_bytes <= UINT16_MAX;
    if (is_known) {
        gs_stack_id allocated = stack_of(&share);
        object.allocated = allocated ? allocated : object.allocated;
        object.padding_bytes = (uint16_t)(object.size_bytes - share.size_bytes);
        object.size_bytes = share.size_bytes;
    }
    gs_objects_add(object);
    gs_mutex_lock(&lock);
    if (!is_known || !subscribe(&object, &share))
        note_gap();
    drop_idle_owners();
    gs_mutex_unlock(&lock);
    errno = saved_errno;
}

static import *import_at(uint64_t base)
{
    gs_range *range = gs_ranges_at_or_below(&imports, base);
    return range && range->base == base ? (import *)range : NULL;
}

void gs_imported_note_object(const gs_object *object, bool has_come)
{
    if (has_come || !gs_has_imported)
        return;
    gs_mutex_lock(&lock);
    import *opened = import_at(object->base);
    if (opened) {
        drop(opened);
        drop_idle_owners();
    }
    gs_mutex_unlock(&lock);
}

bool gs_imported_pool_starts_at(uint64_t address)
{
    if (!gs_has_imported)
        return false;
    gs_mutex_lock(&lock);
    const import *opened = import_at(address);
    bool is_start = opened && opened->is_pool;
    gs_mutex_unlock(&lock);
    return is_start;
}

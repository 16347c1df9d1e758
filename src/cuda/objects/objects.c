#include "cuda/objects/objects.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/hash.h"
#include "base/text.h"
#include "cuda/driver/driver.h"
#include "cuda/objects/address_index.h"
#include "cuda/objects/changes.h"
#include "cuda/objects/predecessors.h"
#include "cuda/objects/reservations.h"
#include "cuda/objects/serials.h"
#include "runtime/striped_lock.h"

enum { REGION_SHIFT = 30, REGIONS = 1 << 17, WORD_BITS = 64, SHORTCUTS = 1 << 16 };

typedef struct record {
    gs_object object;
    TAILQ_ENTRY(record) queue; /* `history` if freed, else `owned` if it has an owner */
} record;

/* The unnamed variables of one module in one context. */
typedef struct unnamed {
    const void *module, *context;
    gs_text variables; /* of gs_bounds */
    struct unnamed *next;
} unnamed;

static gs_striped_lock lock = {.rank = GS_RANK_OBJECTS};
static gs_address_index records; /* live and freed ones, which do not overlap */
static TAILQ_HEAD(, record) history = TAILQ_HEAD_INITIALIZER(history);
static TAILQ_HEAD(, record) owned = TAILQ_HEAD_INITIALIZER(owned);
/* Some of the records, live or freed, by their bases. Most addresses that are looked up are bases. */
static record *shortcuts[SHORTCUTS];
static size_t history_count;
static gs_predecessors replaced;
static _Atomic uint64_t last_serial;
static _Atomic uint64_t lowest = UINT64_MAX;
static _Atomic uint64_t version;
static _Atomic uint64_t used_regions[REGIONS / WORD_BITS]; /* a bit each, which is never cleared */
static unnamed *all_unnamed;
static gs_live_map *maps;
static atomic_bool maps_are_crowded, admits_unseen, include_untagged;

typedef void map_change(gs_live_map *map, uint64_t base, uint64_t size_bytes);

static bool is_part(const gs_object *object)
{
    return object->kind == GS_OBJECT_MAPPED || object->kind == GS_OBJECT_REGISTERED;
}

static map_change *addition_of(const gs_object *object)
{
    return is_part(object) ? gs_live_map_add_part : gs_live_map_add;
}

static void change_maps(map_change *change, const gs_object *object)
{
    for (gs_live_map *map = maps; map; map = map->next) {
        change(map, object->base, object->size_bytes);
        if (map->wants_room)
            maps_are_crowded = true;
    }
}

static bool has_owner(const gs_object *object)
{
    return object->kind != GS_OBJECT_TAGGED && object->owner;
}

static bool is_untagged(const gs_object *object)
{
    return object->kind != GS_OBJECT_TAGGED && object->kind != GS_OBJECT_VARIABLE;
}

static void log_change(const gs_object *object)
{
    version++;
    if (is_part(object))
        gs_changes_note_all(GS_CHANGES_OF_ALLOCATIONS);
    else if (is_untagged(object))
        gs_changes_note(GS_CHANGES_OF_ALLOCATIONS, object->base, object->size_bytes);
    if (!include_untagged && is_untagged(object))
        include_untagged = true;
}

static void note_change(const gs_object *object, bool has_come)
{
    log_change(object);
    for (size_t i = 0; !object->is_freed && gs_object_observers[i]; i++)
        gs_object_observers[i](object, has_come);
}

static record **shortcut_for(uint64_t base)
{
    return &shortcuts[gs_hash_word(base) % SHORTCUTS];
}

static record *at_or_below(uint64_t address, gs_index_filter filter)
{
    record *known = *shortcut_for(address);
    if (known && known->object.base == address && (filter == GS_ANY_ITEM || !known->object.is_freed))
        return known;
    gs_index_place place = gs_index_after(&records, address);
    return gs_index_previous(&records, &place, filter);
}

static record *above(uint64_t address, gs_index_filter filter)
{
    gs_index_place place = gs_index_after(&records, address);
    return gs_index_next(&records, &place, filter);
}

static void unlink_record(record *entry)
{
    note_change(&entry->object, false);
    if (entry->object.is_freed) {
        TAILQ_REMOVE(&history, entry, queue);
        history_count--;
    } else if (has_owner(&entry->object)) {
        TAILQ_REMOVE(&owned, entry, queue);
    }
}

static void discard(record *entry)
{
    if (!entry->object.is_freed)
        change_maps(gs_live_map_remove, &entry->object);
    unlink_record(entry);
    gs_index_remove(&records, entry->object.base);
    if (*shortcut_for(entry->object.base) == entry)
        *shortcut_for(entry->object.base) = NULL;
    free(entry);
}

static void discard_range(uint64_t base, uint64_t size_bytes)
{
    for (uint64_t end = base + size_bytes; end > base;) {
        gs_index_place place = gs_index_after(&records, end - 1);
        record *entry = gs_index_previous(&records, &place, GS_ANY_ITEM);
        if (!entry || entry->object.base + entry->object.size_bytes <= base)
            return;
        const gs_object *old = &entry->object;
        if (old->is_freed)
            gs_predecessors_add(&replaced, (gs_predecessor){old->base, old->size_bytes, old->allocated, old->freed,
                                                            old->freed_date, old->pool});
        end = old->base;
        discard(entry);
    }
}

/* Live or freed. */
static record *any_record_of(const gs_object *object)
{
    record *entry = at_or_below(object->base, GS_ANY_ITEM);
    return entry && entry->object.serial == object->serial ? entry : NULL;
}

static record *record_of(const gs_object *object)
{
    record *entry = any_record_of(object);
    return entry && !entry->object.is_freed ? entry : NULL;
}

static void copy_flags(record *entry, const gs_object *object)
{
    entry->object.is_held = object->is_held;
    entry->object.was_reset = object->was_reset;
    entry->object.is_given_up = object->is_given_up;
    entry->object.wants_sync_memops = object->wants_sync_memops;
}

/* A held object must be remembered, since the driver would accept a second free of it. */
static void shorten_history(void)
{
    record *oldest = TAILQ_FIRST(&history);
    for (size_t passed = 1; oldest->object.is_held && passed < history_count; passed++) {
        TAILQ_REMOVE(&history, oldest, queue);
        TAILQ_INSERT_TAIL(&history, oldest, queue);
        oldest = TAILQ_FIRST(&history);
    }
    discard(oldest);
}

static void mark_regions(const gs_object *object)
{
    uint64_t first = object->base >> REGION_SHIFT;
    uint64_t last = (object->base + object->size_bytes) >> REGION_SHIFT;
    for (uint64_t region = first; region <= last && region - first < REGIONS; region++)
        used_regions[region % REGIONS / WORD_BITS] |= UINT64_C(1) << region % WORD_BITS;
}

uint64_t gs_objects_last_serial(void)
{
    return last_serial;
}

bool gs_objects_may_hold(uint64_t address)
{
    uint64_t region = address >> REGION_SHIFT;
    return used_regions[region % REGIONS / WORD_BITS] >> region % WORD_BITS & 1;
}

bool gs_objects_add(gs_object object)
{
    record *entry = object.base && object.size_bytes ? malloc(sizeof *entry) : NULL;
    gs_lock_to_write(&lock);
    discard_range(object.base, object.size_bytes);
    if (entry && !gs_index_add(&records, object.base, entry)) {
        free(entry);
        entry = NULL;
    }
    if (entry) {
        object.serial = ++last_serial;
        *entry = (record){.object = object};
        mark_regions(&object);
        *shortcut_for(object.base) = entry;
        note_change(&object, true);
        change_maps(addition_of(&object), &object);
        if (has_owner(&object))
            TAILQ_INSERT_TAIL(&owned, entry, queue);
        if (object.base < lowest)
            lowest = object.base;
    }
    gs_unlock(&lock);
    return entry != NULL;
}

void gs_objects_update(const gs_object *object)
{
    gs_lock_to_write(&lock);
    record *entry = any_record_of(object);
    if (entry) {
        /* A pool keeps the addresses of its freed objects, held or not, until it is trimmed or destroyed. */
        if (entry->object.is_held != object->is_held && object->kind == GS_OBJECT_STREAM_ORDERED)
            version++;
        else if (entry->object.is_held != object->is_held)
            log_change(&entry->object);
        copy_flags(entry, object);
    }
    gs_unlock(&lock);
}

static bool retire(const gs_object *object, gs_stack_id freed_at, bool is_in_stream)
{
    gs_lock_to_write(&lock);
    record *entry = record_of(object);
    if (entry) {
        if (history_count == GS_FREED_HISTORY)
            shorten_history();
        change_maps(is_in_stream ? gs_live_map_expire : gs_live_map_remove, &entry->object);
        unlink_record(entry);
        copy_flags(entry, object);
        entry->object.is_freed = true;
        entry->object.freed = freed_at;
        entry->object.freed_date = gs_last_launch_serial();
        gs_index_mark_freed(&records, object->base);
        TAILQ_INSERT_TAIL(&history, entry, queue);
        history_count++;
    }
    gs_unlock(&lock);
    return entry != NULL;
}

/* A graph's memory is retired before the launch that frees it. */
bool gs_objects_retire(const gs_object *object, gs_stack_id freed_at)
{
    return retire(object, freed_at, object->kind == GS_OBJECT_GRAPH && !object->was_reset);
}

bool gs_objects_retire_in_stream(const gs_object *object, gs_stack_id freed_at)
{
    return retire(object, freed_at, true);
}

void gs_objects_end_in_stream(const gs_object *object)
{
    gs_lock_to_write(&lock);
    const record *entry = any_record_of(object);
    if (entry && entry->object.is_freed)
        change_maps(gs_live_map_remove, object);
    gs_unlock(&lock);
}

void gs_objects_forget(const gs_object *object)
{
    gs_lock_to_write(&lock);
    record *entry = record_of(object);
    if (entry)
        discard(entry);
    gs_unlock(&lock);
}

void gs_objects_forget_range(uint64_t base, uint64_t size_bytes)
{
    gs_lock_to_write(&lock);
    discard_range(base, size_bytes);
    gs_unlock(&lock);
}

static unnamed *unnamed_of(const void *module, const void *context)
{
    unnamed *entry = all_unnamed;
    while (entry && (entry->module != module || entry->context != context))
        entry = entry->next;
    return entry;
}

bool gs_objects_begin_unnamed(const void *module, const struct gs_context *context)
{
    gs_lock_to_write(&lock);
    unnamed *entry = unnamed_of(module, context) ? NULL : malloc(sizeof *entry);
    if (entry) {
        *entry = (unnamed){module, context, .next = all_unnamed};
        all_unnamed = entry;
    }
    gs_unlock(&lock);
    return entry != NULL;
}

void gs_objects_add_unnamed(const void *module, const struct gs_context *context, uint64_t base, uint64_t size_bytes)
{
    gs_lock_to_write(&lock);
    unnamed *entry = unnamed_of(module, context);
    if (entry)
        gs_text_append(&entry->variables, &(gs_bounds){base, base, size_bytes}, sizeof(gs_bounds));
    if (entry && !entry->variables.failed) {
        change_maps(gs_live_map_add, &(gs_object){.base = base, .size_bytes = size_bytes});
    }
    gs_unlock(&lock);
}

static void change_variables(map_change *change, gs_live_map *map, const unnamed *entry)
{
    const gs_bounds *variables = (const gs_bounds *)(const void *)entry->variables.bytes;
    for (size_t i = 0; i < entry->variables.length / sizeof *variables; i++)
        change(map, variables[i].base, variables[i].size_bytes);
}

static void forget_unnamed(const void *owner)
{
    for (unnamed **link = &all_unnamed; *link;) {
        unnamed *entry = *link;
        if (entry->module != owner && entry->context != owner) {
            link = &entry->next;
            continue;
        }
        for (gs_live_map *map = maps; map; map = map->next)
            change_variables(gs_live_map_remove, map, entry);
        *link = entry->next;
        gs_text_release(&entry->variables);
        free(entry);
    }
}

void gs_objects_forget_owned(const void *owner)
{
    gs_lock_to_write(&lock);
    forget_unnamed(owner);
    for (record *entry = TAILQ_FIRST(&owned), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, queue);
        if (entry->object.owner == owner)
            discard(entry);
    }
    gs_unlock(&lock);
}

static bool look_up(record *search(uint64_t, gs_index_filter), uint64_t address, gs_index_filter filter,
                    gs_object *object)
{
    gs_lock_to_read(&lock);
    const record *entry = search(address, filter);
    if (entry)
        *object = entry->object;
    gs_unlock(&lock);
    return entry != NULL;
}

bool gs_objects_at_or_below(uint64_t address, gs_object *object)
{
    return look_up(at_or_below, address, GS_LIVE_ITEM, object);
}

bool gs_objects_above(uint64_t address, gs_object *object)
{
    return look_up(above, address, GS_LIVE_ITEM, object);
}

bool gs_objects_find(uint64_t address, gs_object *object)
{
    return gs_objects_at_or_below(address, object) && gs_object_holds(object, address);
}

bool gs_objects_find_freed(uint64_t address, gs_object *object)
{
    return look_up(at_or_below, address, GS_ANY_ITEM, object) && object->is_freed && gs_object_holds(object, address);
}

bool gs_objects_find_replaced(const gs_bounds *bounds, uint32_t launch_serial, gs_object *object)
{
    gs_object last;
    if (!bounds->size_bytes && gs_objects_find_freed(bounds->base, &last) &&
        gs_precedes_launch(last.freed_date, launch_serial))
        return false;
    gs_lock_to_read(&lock);
    bool is_found = gs_predecessors_find(&replaced, bounds, launch_serial, object);
    gs_unlock(&lock);
    return is_found;
}

bool gs_objects_find_surely_freed(uint64_t address, gs_object *object)
{
    if (!gs_objects_find_freed(address, object))
        return false;
    return object->is_held || object->kind == GS_OBJECT_TAGGED ||
           (gs_is_freed_in_streams(object) && gs_driver_knows(address));
}

void gs_objects_list_untagged(uint64_t start, uint64_t end, gs_text *objects)
{
    gs_lock_to_read(&lock);
    gs_index_place place = gs_index_after(&records, start);
    const record *entry = gs_index_previous(&records, &place, GS_ANY_ITEM);
    if (entry && entry->object.is_freed) {
        const record *live = gs_index_previous(&records, &(gs_index_place){place.run, place.at}, GS_LIVE_ITEM);
        if (live && is_untagged(&live->object))
            gs_text_append(objects, &live->object, sizeof(gs_object));
    }
    while ((entry = gs_index_next(&records, &place, GS_ANY_ITEM)) && entry->object.base < end) {
        if (is_untagged(&entry->object))
            gs_text_append(objects, &entry->object, sizeof(gs_object));
        else if (entry->object.kind == GS_OBJECT_TAGGED)
            place = gs_index_after(&records, entry->object.base | ((UINT64_C(1) << GS_CLASS_SHIFT) - 1));
    }
    gs_unlock(&lock);
}

bool gs_objects_include_untagged(void)
{
    return include_untagged;
}

void gs_objects_extent(const gs_object *object, uint64_t *start, uint64_t *end)
{
    gs_object other;
    *start = object->base;
    *end = object->base + object->size_bytes;
    if (object->kind == GS_OBJECT_MAPPED && gs_reservations_find(object->base, start, end)) {
        if (gs_objects_above(*start - 1, &other))
            *start = other.base;
        if (gs_objects_at_or_below(*end - 1, &other))
            *end = other.base + other.size_bytes;
    } else if (object->kind == GS_OBJECT_REGISTERED) {
        while (gs_objects_find(*start - 1, &other) && other.kind == object->kind)
            *start = other.base;
        while (gs_objects_find(*end, &other) && other.kind == object->kind)
            *end = other.base + other.size_bytes;
    }
}

static gs_live_map **link_to(const gs_live_map *map)
{
    gs_live_map **link = &maps;
    while (*link && *link != map)
        link = &(*link)->next;
    return link;
}

bool gs_objects_fill_map(gs_live_map *map, size_t capacity_bytes)
{
    gs_lock_to_write(&lock);
    bool lacked_objects = map->lacks_objects || !*link_to(map);
    *link_to(map) = map;
    map->capacity_bytes = capacity_bytes;
    map->lacks_objects = false;
    gs_index_place place = {0};
    for (const record *entry;
         lacked_objects && !map->lacks_objects && (entry = gs_index_next(&records, &place, GS_LIVE_ITEM));)
        addition_of (&entry->object)(map, entry->object.base, entry->object.size_bytes);
    for (const unnamed *entry = lacked_objects ? all_unnamed : NULL; entry; entry = entry->next)
        change_variables(gs_live_map_add, map, entry);
    if (admits_unseen)
        gs_live_map_admit_unseen(map);
    bool is_whole = !map->lacks_objects;
    map->wants_room = false;
    bool are_crowded = false;
    for (const gs_live_map *other = maps; other; other = other->next)
        are_crowded |= other->wants_room;
    maps_are_crowded = are_crowded;
    gs_unlock(&lock);
    return is_whole;
}

void gs_objects_leave_map(gs_live_map *map)
{
    gs_lock_to_write(&lock);
    gs_live_map **link = link_to(map);
    if (*link)
        *link = map->next;
    gs_unlock(&lock);
}

void gs_objects_admit_unseen(void)
{
    if (admits_unseen)
        return;
    gs_lock_to_write(&lock);
    for (gs_live_map *map = maps; map; map = map->next)
        gs_live_map_admit_unseen(map);
    admits_unseen = true;
    gs_unlock(&lock);
}

bool gs_objects_crowd_maps(void)
{
    return maps_are_crowded;
}

uint64_t gs_objects_version(void)
{
    return version;
}

uint64_t gs_objects_lowest(void)
{
    return lowest;
}

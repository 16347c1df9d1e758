#include "cuda/guard/zones.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

enum { MAX_TRAP_BYTES = 1 << 20, RUN_BYTES = 64 };

static gs_zoned_queue *queue_of(gs_zones *zones, const gs_zoned *object)
{
    if (object->is_gone)
        return &zones->gone;
    if (object->state == GS_ZONES_NONE)
        return NULL;
    return object->state == GS_ZONES_UNFILLED ? &zones->unfilled : &zones->filled;
}

static void enqueue(gs_zones *zones, gs_zoned *object)
{
    gs_zoned_queue *queue = queue_of(zones, object);
    if (queue && TAILQ_EMPTY(queue))
        TAILQ_INIT(queue);
    if (queue)
        TAILQ_INSERT_TAIL(queue, object, queue);
}

static void dequeue(gs_zones *zones, gs_zoned *object)
{
    gs_zoned_queue *queue = queue_of(zones, object);
    if (queue)
        TAILQ_REMOVE(queue, object, queue);
}

void gs_zones_set_state(gs_zones *zones, gs_zoned *object, gs_zones_state state)
{
    dequeue(zones, object);
    object->state = (uint8_t)state;
    enqueue(zones, object);
}

gs_zone gs_zone_of(const gs_zoned *object, gs_zone_side side)
{
    const gs_range *range = &object->range;
    const gs_red_zones *red_zones = &object->placement.red_zones;
    if (object->is_trap)
        return (gs_zone){range->base, side == GS_AFTER ? (uint32_t)range->size_bytes : 0};
    return side == GS_BEFORE ? (gs_zone){range->base - red_zones->before_bytes, red_zones->before_bytes}
                             : (gs_zone){range->base + range->size_bytes, red_zones->after_bytes};
}

static gs_zoned *add(gs_zones *zones, const gs_object *object, gs_placement placement)
{
    gs_zoned *added = malloc(sizeof *added);
    if (!added)
        return NULL;
    bool has_zone = object->is_freed || placement.red_zones.before_bytes || placement.red_zones.after_bytes;
    *added = (gs_zoned){.range = {.base = object->base, .size_bytes = object->size_bytes},
                        .placement = placement,
                        .allocated = object->allocated,
                        .freed = object->freed,
                        .is_trap = object->is_freed,
                        .state = has_zone ? GS_ZONES_UNFILLED : GS_ZONES_NONE};
    gs_ranges_insert(&zones->objects, &added->range);
    enqueue(zones, added);
    return added;
}

bool gs_zones_add(gs_zones *zones, const gs_object *object, gs_placement placement)
{
    return add(zones, object, placement) != NULL;
}

gs_zoned *gs_zones_find(const gs_zones *zones, uint64_t base)
{
    gs_range *range = gs_ranges_at_or_below(&zones->objects, base);
    return range && range->base == base ? (gs_zoned *)range : NULL;
}

void gs_zones_remove(gs_zones *zones, gs_zoned *object)
{
    if (object->state == GS_ZONES_NONE && object->range.size_bytes >= GS_PAGE_BYTES)
        memset(zones->plain_pages, 0, sizeof zones->plain_pages);
    gs_ranges_remove(&zones->objects, &object->range);
    dequeue(zones, object);
    object->is_gone = true;
    enqueue(zones, object);
}

bool gs_zones_give_back(gs_zones *zones, gs_mappings *heap)
{
    bool had_any = false;
    for (gs_zoned *object = TAILQ_FIRST(&zones->gone), *next; object; object = next) {
        next = TAILQ_NEXT(object, queue);
        if (object->holders)
            continue;
        dequeue(zones, object);
        (object->is_trap ? gs_tagged_vacate : gs_tagged_free)(heap, object->placement, object->range.size_bytes);
        free(object);
        had_any = true;
    }
    return had_any;
}

void gs_zones_release(gs_zones *zones)
{
    while (zones->objects.root)
        gs_zones_remove(zones, (gs_zoned *)zones->objects.root);
    for (gs_zoned *object = TAILQ_FIRST(&zones->gone), *next; object; object = next) {
        next = TAILQ_NEXT(object, queue);
        free(object);
    }
    *zones = (gs_zones){0};
}

static void set_trap(gs_zones *zones, gs_context *context, const gs_object *freed)
{
    gs_placement placement;
    if (gs_tagged_unmap_stale(&context->heap, freed->base) || freed->size_bytes > MAX_TRAP_BYTES ||
        !gs_tagged_reoccupy(&context->heap, freed->base, freed->size_bytes, &placement))
        return;
    gs_zoned **trap = &zones->traps[zones->next_trap++ % GS_TRAPS];
    if (*trap)
        gs_zones_remove(zones, *trap);
    *trap = add(zones, freed, placement);
    if (!*trap)
        gs_tagged_vacate(&context->heap, placement, freed->size_bytes);
}

static void note_pointer(gs_noted_launch *launch, gs_noted_pointer pointer)
{
    for (uint32_t i = 0; i < launch->pointer_count; i++)
        if (launch->pointers[i].base == pointer.base)
            return;
    if (launch->pointer_count < GS_NOTED_POINTERS)
        launch->pointers[launch->pointer_count++] = pointer;
    else
        launch->has_more_pointers = true;
}

static void note_word(gs_zones *zones, gs_context *context, uint64_t word, gs_noted_pointer pointer,
                      gs_noted_launch *launch)
{
    uint64_t page = word - word % GS_PAGE_BYTES;
    /* Neighbouring pages share a cache line. */
    uint64_t place = gs_hash_word(word >> GS_CLASS_SHIFT) + word / GS_PAGE_BYTES;
    uint64_t *plain_page = &zones->plain_pages[place % GS_PLAIN_PAGES];
    if (*plain_page == page)
        return;
    gs_zoned *object = (gs_zoned *)gs_ranges_at_or_below(&zones->objects, word);
    gs_object freed;
    if (object && word - object->range.base <= object->range.size_bytes) {
        launch->has_bare_object |= !object->is_trap && !object->placement.red_zones.before_bytes &&
                                   object->placement.mapping->block->is_shared;
        if (object->state == GS_ZONES_NONE) {
            if (page >= object->range.base && page - object->range.base + GS_PAGE_BYTES <= object->range.size_bytes)
                *plain_page = page;
            return;
        }
        if (object->state == GS_ZONES_UNFILLED) {
            dequeue(zones, object);
            TAILQ_INSERT_HEAD(&zones->unfilled, object, queue);
        }
        pointer.base = object->range.base;
        pointer.is_freed = object->is_trap;
    } else if (gs_objects_find_freed(word, &freed) && freed.context == context && !freed.was_reset) {
        set_trap(zones, context, &freed);
        pointer.base = freed.base;
        pointer.is_freed = true;
    } else {
        return;
    }
    note_pointer(launch, pointer);
}

static const char *packed_arguments(void *const *extra, size_t *size_bytes)
{
    enum { MAX_ENTRIES = 16 };
    const char *buffer = NULL;
    *size_bytes = 0;
    for (size_t i = 0; extra && i < MAX_ENTRIES && extra[i] != CU_LAUNCH_PARAM_END; i += 2) {
        if (extra[i] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[i + 1];
        else if (extra[i] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[i + 1])
            *size_bytes = *(const size_t *)extra[i + 1];
        else
            return NULL;
    }
    return buffer;
}

/* A library's kernel may have hundreds of words. This passes over most of them, in vector instructions. */
static bool may_have_tagged_word(const char bytes[RUN_BYTES])
{
    uint64_t found = 0;
    for (size_t at = 0; at < RUN_BYTES; at += sizeof found) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        uint64_t below = (word >> GS_CLASS_SHIFT) - 1;
        found |= (below - GS_LAST_CLASS) & ~below;
    }
    return found >> 63;
}

void gs_zones_note_arguments(gs_zones *zones, gs_context *context, void *const *parameters, void *const *extra,
                             gs_noted_launch *launch)
{
    size_t buffer_bytes;
    const char *buffer = packed_arguments(extra, &buffer_bytes);
    for (uint32_t i = 0; launch->kernel && i < launch->kernel->parameter_count; i++) {
        gs_parameter_place place = launch->kernel->parameters[i];
        bool is_in_buffer = buffer && place.offset + place.size_bytes <= buffer_bytes;
        const char *bytes = parameters ? parameters[i] : is_in_buffer ? buffer + place.offset : NULL;
        uint64_t word;
        gs_noted_pointer pointer = {.argument = (uint16_t)(i + 1), .is_whole = place.size_bytes == sizeof word};
        for (uint32_t at = 0; bytes && at + sizeof word <= place.size_bytes; at += sizeof word) {
            while (at % RUN_BYTES == 0 && at + RUN_BYTES + sizeof word <= place.size_bytes &&
                   !may_have_tagged_word(bytes + at))
                at += RUN_BYTES;
            memcpy(&word, bytes + at, sizeof word);
            if ((word >> GS_CLASS_SHIFT) - 1 < GS_LAST_CLASS && gs_is_tagged(word))
                note_word(zones, context, word, pointer, launch);
        }
    }
}

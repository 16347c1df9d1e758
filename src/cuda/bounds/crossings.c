#include "cuda/bounds/crossings.h"

#include "base/hash.h"
#include "cuda/allocator/slots.h"
#include "cuda/bounds/arguments.h"
#include "cuda/bounds/loaded_pointers.h"
#include "cuda/objects/imported.h"
#include "cuda/objects/serials.h"
#include "cuda/objects/suballocations.h"
#include "events/sender.h"
#include "plan/snapshot.h"
#include "runtime/lock.h"

enum { KNOWN_BIASES = 1024 };

static gs_mutex lock = GS_MUTEX(GS_RANK_CROSSINGS);
static struct bias {
    uint64_t pointer, address;
} biases[KNOWN_BIASES];
static atomic_bool has_biases;

/* Bounds that span two adjacent objects start below the pointer even if it points to the start of one, so look the
 * object up. */
bool gs_is_loose(const gs_bounds *bounds)
{
    uint64_t pointer = bounds->pointer;
    gs_object object;
    if (gs_imported_pool_starts_at(pointer))
        return true;
    if (bounds->base + bounds->size_bytes >= GS_ADDRESS_LIMIT || (pointer == bounds->base && bounds->size_bytes) ||
        gs_suballocations_start_at(pointer))
        return false;
    if (gs_is_tagged(pointer) && bounds->size_bytes)
        return true;
    return !(gs_objects_find(pointer, &object) || gs_objects_find_freed(pointer, &object)) || object.base != pointer;
}

uint32_t gs_loose_inputs(const gs_plan *plan, const gs_bounds *bounds)
{
    uint32_t loose = 0;
    for (size_t i = 0; i < plan->inputs.count && i < GS_TAGGED_INPUTS; i++)
        if (gs_is_argument(&plan->inputs.items[i]) && gs_is_loose(&bounds[i]))
            loose |= UINT32_C(1) << i;
    return loose;
}

static struct bias *bias_of(uint64_t pointer)
{
    return &biases[gs_hash_word(pointer) % KNOWN_BIASES];
}

void gs_learn_bias(uint64_t pointer, uint64_t address)
{
    gs_mutex_lock(&lock);
    *bias_of(pointer) = (struct bias){pointer, address};
    has_biases = true;
    gs_mutex_unlock(&lock);
}

void gs_apply_bias(gs_bounds *bounds, bool has_pageable_access)
{
    if (!has_biases)
        return;
    gs_mutex_lock(&lock);
    struct bias known = *bias_of(bounds->pointer);
    gs_mutex_unlock(&lock);
    gs_bounds target;
    if (known.pointer == bounds->pointer && gs_is_loose(bounds) &&
        gs_argument_resolve(known.address, has_pageable_access, &target) == GS_ARGUMENT_RESOLVED && target.size_bytes &&
        target.base + target.size_bytes < GS_ADDRESS_LIMIT)
        *bounds = (gs_bounds){bounds->pointer, target.base, target.size_bytes};
}

/* A trace lists only the objects that the program has asked for. */
void gs_note_reachable_variable(const gs_bounds *variable, const void *module)
{
    gs_object known;
    if (!gs_sender_settings()->records && !gs_objects_find(variable->base, &known))
        gs_objects_add((gs_object){variable->base, variable->size_bytes, .owner = module, .kind = GS_OBJECT_VARIABLE});
}

/* Fault records arrive late, so the program may have freed the object since, and its address may have been reused. */
static gs_presence find_hit(const gs_fault *fault, uint32_t launch_serial, gs_object *hit)
{
    uint64_t address = fault->hit.address;
    gs_object whole;
    if (fault->hit.base == GS_UNSEEN_BASE) {
        *hit = (gs_object){0};
        return gs_objects_find_freed(address, &whole) && whole.is_held ? GS_WAS_VACANT : GS_WAS_LIVE;
    }
    if (!(gs_objects_find(address, &whole) || gs_objects_find_freed(address, &whole)) ||
        whole.base != fault->hit.base) {
        *hit = (gs_object){.base = fault->hit.base, .size_bytes = fault->hit.size_bytes};
        return GS_WAS_LIVE;
    }
    *hit = whole;
    if (whole.is_freed && gs_precedes_launch(whole.freed_date, launch_serial))
        return GS_WAS_VACANT;
    return gs_suballocations_presence(&whole, address, launch_serial, hit);
}

/* A snapshot knows what the pools have since forgotten. */
static gs_presence find_hit_at_launch(const gs_fault *fault, uint32_t launch_serial, gs_object *hit)
{
    gs_object then;
    bool is_in_snapshot = gs_loaded_pointer_landing(fault, &then);
    if (is_in_snapshot && (then.pool || then.is_freed)) {
        *hit = then;
        return then.is_freed ? GS_WAS_VACANT : GS_WAS_LIVE;
    }
    gs_presence presence = find_hit(fault, launch_serial, hit);
    bool shows_blocks = fault->snapshot & GS_SNAPSHOT_HAS_BLOCKS && gs_loaded_pointer_object(fault, &then);
    return presence == GS_IS_UNKNOWN && shows_blocks ? GS_WAS_VACANT : presence;
}

gs_crossing gs_judge_crossing(const gs_fault *fault, uint32_t launch_serial, gs_object *hit)
{
    if (gs_loaded_pointer_may_be_newer(fault, launch_serial)) {
        *hit = (gs_object){0};
        return GS_CROSSING_IS_ALLOWED;
    }
    gs_presence presence = find_hit_at_launch(fault, launch_serial, hit);
    if (presence != GS_WAS_LIVE)
        *hit = (gs_object){0};
    /* A pool reuses a freed block at once, which is the likely reason that the block is unknown. */
    bool is_use_after_free =
        presence == GS_IS_UNKNOWN && !fault->bounds.size_bytes && !gs_imported_pool_starts_at(fault->bounds.pointer);
    if (!fault->hit.is_sample || presence == GS_WAS_VACANT || is_use_after_free)
        return GS_CROSSING_IS_ERROR;
    bool is_anchored = fault->hit.anchor && (presence == GS_IS_UNKNOWN || fault->hit.anchor == hit->base);
    if (is_anchored || gs_sender_settings()->allows_cross_object)
        return GS_CROSSING_IS_ALLOWED;
    return fault->hit.tag ? GS_CROSSING_MAY_BE_BIASED : GS_CROSSING_IS_ERROR;
}

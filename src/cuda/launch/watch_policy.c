#include "cuda/launch/watch_policy.h"

#include <stdlib.h>

#include "base/hash.h"
#include "cuda/allocator/slots.h"
#include "cuda/bounds/arguments.h"
#include "cuda/launch/pool_races.h"
#include "cuda/objects/block_uses.h"
#include "cuda/objects/suballocations.h"
#include "events/sender.h"
#include "runtime/lock.h"

enum { MAX_KERNELS = 1 << 16, REMEMBERED_ALLOCATIONS = 1 << 14 };

/* Memory is mostly freed in the stream that allocated it, where a use cannot race. */
enum { OTHER_STREAM_LAUNCHES = 32, SAME_STREAM_LAUNCHES = 4, LAUNCHES_AFTER_RACE = 256 };

/* Nothing but a watch shows what machine code accesses, and in a pool any launch can turn out to race. So a kernel's
 * first launches are watched in full. One that has a key costs less, since it also stands for its repeats. */
enum { FULL_WATCHES = 256, COST_WITHOUT_KEY = 16, LENT_WATCHES = 1 << 14 };

/* How many more of a kernel's launches are looked at, for each reason. */
typedef struct {
    unsigned other_stream, same_stream, after_race, in_full;
    uint32_t suspect_inputs;
} allowance;

static const allowance first_allowance = {
    .other_stream = OTHER_STREAM_LAUNCHES, .same_stream = SAME_STREAM_LAUNCHES, .in_full = FULL_WATCHES};

static gs_mutex lock = GS_MUTEX(GS_RANK_WATCH_POLICY);
static gs_map allowances;
static _Atomic uint64_t allocations[REMEMBERED_ALLOCATIONS]; /* hashes of base and stream, by the base */
static struct loan {
    uint64_t key;
    gs_watch watch;
} loans[LENT_WATCHES];

static uint64_t hash_of(uint64_t base, CUstream stream)
{
    return gs_hash_step(gs_hash_word(base), stream == CU_STREAM_LEGACY ? 0 : (uintptr_t)stream);
}

void gs_watch_note_allocation(uint64_t base, CUstream stream)
{
    atomic_store_explicit(&allocations[gs_hash_word(base) % REMEMBERED_ALLOCATIONS], hash_of(base, stream),
                          memory_order_relaxed);
}

static bool is_in_allocating_stream(const gs_launch *launch, uint64_t base)
{
    return !launch->node &&
           allocations[gs_hash_word(base) % REMEMBERED_ALLOCATIONS] == hash_of(base, gs_stream_of(launch));
}

static uint64_t key_of(const gs_function *function)
{
    return gs_hash_word(function->module->serial) + (uintptr_t)function;
}

/* Needs the lock. Returns NULL if there is no room. */
static allowance *allowance_of(const gs_function *function)
{
    uint64_t key = key_of(function);
    allowance *found = gs_map_get(&allowances, key);
    if (found || allowances.count == MAX_KERNELS)
        return found;
    found = malloc(sizeof *found);
    if (!found || !gs_map_put(&allowances, key, found)) {
        free(found);
        return NULL;
    }
    *found = first_allowance;
    return found;
}

void gs_watch_note_suspect(const gs_function *function, uint32_t inputs)
{
    gs_mutex_lock(&lock);
    allowance *left = allowance_of(function);
    if (left) {
        left->suspect_inputs |= inputs;
        left->after_race = LAUNCHES_AFTER_RACE;
    }
    gs_mutex_unlock(&lock);
}

static bool has_block(const gs_bounds *bounds, gs_object *block)
{
    return gs_pool_races_are_followed && !gs_bounds_are_unknown(bounds) &&
           gs_suballocations_find(bounds->pointer, block);
}

static bool has_pooled_object(const gs_bounds *bounds, gs_object *object)
{
    if (has_block(bounds, object))
        return true;
    return gs_has_stream_ordered_memory && !gs_is_tagged(bounds->pointer) && gs_objects_find(bounds->pointer, object) &&
           gs_is_freed_in_streams(object) && bounds->base == object->base && bounds->size_bytes == object->size_bytes;
}

/* `stream_number` starts as 0, and keeps the answer to a query. */
static bool crosses_streams(const gs_launch *launch, const gs_object *block, uint32_t *stream_number)
{
    if (launch->node)
        return false;
    if (!*stream_number)
        *stream_number = (uint32_t)gs_order_stream_number(gs_stream_of(launch));
    return gs_block_uses_cross(block, *stream_number);
}

typedef struct {
    uint32_t other_stream, same_stream, suspect;
} candidates;

/* Charges what it finds to the kernel's allowance. */
static candidates find_candidates(const gs_launch *launch, const gs_plan *plan, const gs_bounds *bounds,
                                  allowance *left)
{
    candidates found = {0};
    uint32_t stream_number = 0;
    for (size_t i = 0; i < plan->inputs.count && i < GS_WATCHABLE_INPUTS; i++) {
        if (!gs_is_argument(&plan->inputs.items[i]))
            continue;
        gs_object object;
        uint32_t bit = UINT32_C(1) << i;
        uint32_t *group = NULL;
        if (left->after_race && left->suspect_inputs & bit)
            group = &found.suspect;
        else if (has_block(&bounds[i], &object))
            group = left->other_stream && crosses_streams(launch, &object, &stream_number) ? &found.other_stream : NULL;
        else if (is_in_allocating_stream(launch, bounds[i].base))
            group = left->same_stream ? &found.same_stream : NULL;
        else if (left->other_stream)
            group = &found.other_stream;
        if (group && has_pooled_object(&bounds[i], &object))
            *group |= bit;
    }
    left->after_race -= found.suspect != 0;
    left->same_stream -= found.same_stream != 0;
    left->other_stream -= found.other_stream != 0;
    return found;
}

static uint32_t those_in_doubt(uint32_t inputs, const gs_launch *launch, const gs_plan *plan, const gs_bounds *bounds)
{
    gs_launch_copy *copy = inputs ? gs_launch_copy_make(launch, plan) : NULL;
    for (size_t i = 0; copy && i < GS_WATCHABLE_INPUTS; i++) {
        gs_object object;
        gs_access_place place;
        if (inputs >> i & 1 && has_pooled_object(&bounds[i], &object) &&
            gs_launch_copy_find_access(copy, plan, &object, &place))
            inputs &= ~(UINT32_C(1) << i);
    }
    free(copy);
    return inputs;
}

static uint32_t all_pointers(const gs_plan *plan, const gs_bounds *bounds)
{
    uint32_t inputs = 0;
    for (size_t i = 0; i < plan->inputs.count && i < GS_WATCHABLE_INPUTS; i++)
        inputs |= (uint32_t)(gs_is_argument(&plan->inputs.items[i]) && !gs_bounds_are_unknown(&bounds[i])) << i;
    return inputs;
}

static bool can_afford_in_full(allowance *left, bool has_key)
{
    unsigned cost = has_key ? 1 : COST_WITHOUT_KEY;
    bool can_afford = left->in_full >= cost;
    left->in_full -= can_afford ? cost : 0;
    return can_afford;
}

static struct loan *loan_for(uint64_t key)
{
    return &loans[key / 2 % LENT_WATCHES];
}

gs_watch gs_watch_choose(const gs_launch *launch, const gs_plan *plan, const gs_bounds *bounds, uint64_t key_hash,
                         gs_watch *borrowed)
{
    bool is_kernel_handle;
    const gs_function *function = gs_modules_find_function(launch->function, &is_kernel_handle);
    if (!function || gs_sender_settings()->ignores_racing_free)
        return (gs_watch){0};
    bool has_inputs = !launch->captured_blocks || launch->captured_blocks->length;
    bool wants_all = gs_pool_races_are_followed && plan->is_machine_code && has_inputs;
    uint64_t key = wants_all && key_hash ? gs_hash_word(key_hash ^ key_of(function)) | 1 : 0;
    gs_mutex_lock(&lock);
    struct loan known = *loan_for(key);
    if (key && known.key == key && gs_watch_is_kept(known.watch)) {
        gs_mutex_unlock(&lock);
        *borrowed = known.watch;
        return (gs_watch){0};
    }
    allowance *left = allowance_of(function);
    uint32_t all = wants_all ? all_pointers(plan, bounds) : 0;
    bool is_in_full = left && all && can_afford_in_full(left, key);
    candidates found = left && !is_in_full ? find_candidates(launch, plan, bounds, left) : (candidates){0};
    if (all && (is_in_full || found.suspect || found.other_stream)) {
        gs_watch watch = gs_watch_begin(all);
        *loan_for(key) = (struct loan){key, watch};
        gs_mutex_unlock(&lock);
        return watch;
    }
    gs_mutex_unlock(&lock);
    uint32_t inputs = found.suspect | those_in_doubt(found.other_stream | found.same_stream, launch, plan, bounds);
    return inputs ? gs_watch_begin(inputs) : (gs_watch){0};
}

#include "cuda/launch/pool_races.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/prefetch.h"
#include "cuda/bounds/arguments.h"
#include "cuda/driver/vendors.h"
#include "cuda/launch/kernel_families.h"
#include "cuda/launch/launch_inputs.h"
#include "cuda/objects/block_uses.h"
#include "cuda/objects/suballocations.h"
#include "events/sender.h"
#include "plan/launch_key.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

enum { KEPT_WORK = 1 << 13, MAX_COPIED_BYTES = 4096, STREAM_PLACES = 64 };
/* A launch may not access a new block that it is given, so the next few uses are compared too. */
enum { MAX_MEETINGS = 4 };

/* A launch, or one range of a copy, a fill or a library's call. It owns `use.launch`. */
typedef struct {
    uint32_t number; /* 0: forgotten */
    gs_moment moment;
    gs_use use;
} work;

atomic_bool gs_pool_races_are_followed;

static atomic_bool has_pool, has_stream;
static gs_mutex lock = GS_MUTEX(GS_RANK_POOL_RACES);
static work recent[KEPT_WORK]; /* by number */
static uint32_t last_number;
/* By stream: the latest work that is no longer kept. A stream loses its place to another that shares it. */
static struct {
    gs_moment latest;
    bool has_lost_running_work;
} forgotten[STREAM_PLACES];

static void start_if_due(void)
{
    const gs_settings *settings = gs_sender_settings();
    if (has_pool && has_stream && settings && !settings->ignores_racing_free && !settings->records) {
        gs_order_start_for_pools();
        gs_pool_races_are_followed = true;
    }
}

void gs_pool_races_note_pool(void)
{
    has_pool = true;
    start_if_due();
}

void gs_pool_races_note_stream(void)
{
    if (has_stream)
        return;
    has_stream = true;
    start_if_due();
}

void gs_pool_races_note_new_stream(void)
{
    if (!has_stream && !gs_is_vendors_image(NULL))
        gs_pool_races_note_stream();
}

static void forget(work *old)
{
    size_t place = old->moment.stream_number % STREAM_PLACES;
    gs_moment *latest = &forgotten[place].latest;
    if (old->number && latest->stream_number != old->moment.stream_number) {
        forgotten[place].has_lost_running_work |= !gs_order_is_past(*latest);
        *latest = old->moment;
    } else if (old->moment.tick > latest->tick) {
        *latest = old->moment;
    }
    free(old->use.launch);
    old->use.launch = NULL;
    old->number = 0;
}

static work *add_work(gs_queuing *queuing, const gs_use *use)
{
    if (!queuing->moment.tick)
        queuing->moment = gs_order_now(queuing->stream);
    if (!queuing->stack)
        queuing->stack = gs_stack_capture_briefly();
    last_number += last_number == UINT32_MAX ? 2 : 1;
    work *added = &recent[last_number % KEPT_WORK];
    forget(added);
    *added = (work){last_number, queuing->moment, *use};
    added->use.stack = queuing->stack;
    gs_prefetch(&recent[(last_number + 2) % KEPT_WORK], sizeof(work));
    return added;
}

static const work *work_of(const gs_block_use *use)
{
    const work *kept = &recent[use->work % KEPT_WORK];
    return kept->number == use->work ? kept : NULL;
}

static bool surely_precedes(const gs_block_use *use, CUstream stream)
{
    const work *kept = work_of(use);
    size_t place = use->stream_number % STREAM_PLACES;
    if (!kept && (uint32_t)forgotten[place].latest.stream_number != use->stream_number)
        return !forgotten[place].has_lost_running_work;
    return gs_order_precedes(kept ? kept->moment : forgotten[place].latest, stream);
}

static void note_loss(void)
{
    static atomic_bool is_sent;
    gs_send_gap_once(&is_sent, (gs_gap_event){.reason = "a pool gave out memory whose earlier uses were too many or "
                                                        "too old to compare with the new one",
                                              .way = GS_WAY_CHECKED});
}

static gs_use use_of(const work *kept, const gs_block_use *use)
{
    gs_use whole = kept->use;
    whole.input = use->input;
    whole.inputs = use->inputs;
    whole.is_sure = whole.plan && whole.plan->inputs.items[use->input].is_in_table;
    return whole;
}

static size_t newest_of(const gs_block_use_list *list, unsigned left)
{
    size_t newest = (size_t)__builtin_ctz(left);
    for (size_t i = newest; i < list->count; i++)
        if (left >> i & 1 && (int32_t)(list->items[i].work - list->items[newest].work) > 0)
            newest = i;
    return newest;
}

static const char *advice_for(const gs_object *block)
{
    switch (block->pool) {
    case GS_TORCH_POOL:
        return "call record_stream(old stream) on the tensor before it is dropped, or new.wait_stream(old) before the "
               "new use";
    case GS_CUPY_POOL:
        return "keep the array until its use is over, or call new.wait_event(old.record()) before the new use";
    default:
        return "keep the block until its use is over, or make the new stream wait for an event after the old use";
    }
}

/* CuPy knows a stream by its handle, so a new stream inherits the blocks of a destroyed one. The program cannot help
 * that. */
static bool is_successor(CUstream stream, CUstream earlier)
{
    return stream == earlier && !gs_is_default_stream(stream);
}

/* Reports one race at most, that of the latest rival that is an error. Returns whether one may have gone unreported. */
static bool meet(const gs_rivals *rivals, const gs_object *block, const work *now, const gs_block_use *use)
{
    CUstream stream = now->moment.stream;
    gs_use later = use_of(now, use);
    /* Only the host can have filled a new block that is read first, and it does not wait for any stream. */
    bool follows_host = later.reads_host_memory && !rivals->meetings;
    uint64_t id = 0;
    for (unsigned left = (1U << rivals->uses.count) - 1; left;) {
        size_t index = newest_of(&rivals->uses, left);
        left &= ~(1U << index);
        const gs_block_use *rival = &rivals->uses.items[index];
        const work *then = work_of(rival);
        if (!then && !surely_precedes(rival, stream))
            note_loss();
        if (!then || (!follows_host && is_successor(stream, then->moment.stream)))
            continue;
        gs_ordering ordering = follows_host ? gs_order_of(then->moment, NULL) : gs_order_of_reuse(then->moment, stream);
        gs_races_note_assumption(ordering);
        if (ordering != GS_UNORDERED)
            continue;
        id = id ? id : gs_hash_step(gs_hash_word(block->base), rival->work) | 1;
        gs_use earlier = use_of(then, rival);
        gs_race race = {
            rivals->blocks[index], earlier.stack, advice_for(block), .id = id,
            .reuse = {*block, later.stack, gs_legacy_if_null(stream), gs_legacy_if_null(then->moment.stream)}};
        if (follows_host) {
            race.note = "the host filled the new block while the old use may have been running; keep the old block "
                        "until that use is over";
            race.reuse.stream = NULL;
        }
        if (gs_races_report_reuse(&earlier, &later, &race))
            return false;
    }
    return id != 0;
}

static void note_use(const gs_object *block, const work *now, size_t input, uint32_t inputs)
{
    gs_block_use use = {now->number, (uint32_t)now->moment.stream_number, (uint32_t)input, inputs};
    gs_rivals rivals;
    if (!gs_block_uses_add(block, use, now->use.reads_host_memory, &rivals))
        return;
    if (rivals.uses.lacks_stream)
        note_loss();
    if (meet(&rivals, block, now, &use) && ++rivals.meetings < MAX_MEETINGS)
        gs_block_uses_keep_rivals(block, &rivals);
}

void gs_pool_races_note_range(gs_queuing *queuing, const gs_use *use)
{
    gs_object block;
    if (!gs_suballocations_find(use->address, &block))
        return;
    gs_mutex_lock(&lock);
    note_use(&block, add_work(queuing, use), 0, 0);
    gs_mutex_unlock(&lock);
}

typedef struct {
    gs_queuing *queuing;
    const gs_launch *launch;
    const char *kernel;
    const gs_plan *plan;
    const gs_bounds *bounds;
    work *added; /* once it is, the lock is held */
} noting;

/* Only PTX has a prover that could use the arguments. */
static work *add_launch(const noting *at)
{
    bool is_kernel_handle;
    gs_use use = {at->kernel, at->plan, .watch = at->launch->watch,
                  .function = gs_modules_find_function(at->launch->function, &is_kernel_handle)};
    if (!at->plan->is_machine_code && at->plan->block_offset <= MAX_COPIED_BYTES)
        use.launch = gs_launch_copy_make(at->launch, at->plan);
    gs_mutex_lock(&lock);
    return add_work(at->queuing, &use);
}

static bool points_into(const noting *at, size_t input, const gs_object *block)
{
    return gs_is_argument(&at->plan->inputs.items[input]) && gs_object_holds(block, at->bounds[input].pointer);
}

static void note_input(void *state, size_t input)
{
    noting *at = state;
    const gs_bounds *bounds = &at->bounds[input];
    gs_object block;
    if (gs_bounds_are_unknown(bounds) || bounds->pointer - bounds->base >= bounds->size_bytes ||
        !gs_suballocations_find(bounds->pointer, &block))
        return;
    uint32_t inputs = 0;
    size_t count = at->plan->inputs.items[input].is_in_table ? 0 : at->plan->inputs.count;
    for (size_t i = 0; i < count && i < GS_WATCHABLE_INPUTS; i++)
        inputs |= (uint32_t)points_into(at, i, &block) << i;
    if (inputs && (size_t)__builtin_ctz(inputs) < input)
        return;
    at->added = at->added ? at->added : add_launch(at);
    note_use(&block, at->added, input, inputs);
}

/* A table's words cannot be watched, and most are stale. But PyTorch's kernels use every entry that they read. */
static void note_table(noting *at)
{
    const CUlaunchConfig *config = &at->launch->config;
    void *parameters[at->plan->parameters.count + 1];
    if (gs_is_pytorchs_kernel(at->kernel) && gs_list_parameters(at->launch, at->plan, parameters))
        gs_visit_read_table_inputs(at->plan, (uint32_t[]){config->gridDimX, config->gridDimY, config->gridDimZ},
                                   parameters, note_input, at);
}

void gs_pool_races_note_launch(gs_queuing *queuing, const gs_launch *launch, const char *kernel, const gs_plan *plan,
                               const gs_bounds *bounds)
{
    noting at = {queuing, launch, kernel, plan, bounds, NULL};
    for (size_t i = 0; i < plan->inputs.count && !plan->inputs.items[i].is_in_table; i++)
        if (!plan->inputs.items[i].variable)
            note_input(&at, i);
    if (plan->repetition.table_reads.count)
        note_table(&at);
    if (at.added)
        gs_mutex_unlock(&lock);
}

bool gs_pool_races_is_settled(uint64_t address, CUstream stream)
{
    gs_object block;
    if (!gs_pool_races_are_followed || !gs_suballocations_find(address, &block))
        return false;
    gs_mutex_lock(&lock);
    gs_block_use_list uses = gs_block_uses_of(&block);
    bool is_settled = !uses.lacks_stream;
    for (uint32_t i = 0; i < uses.count && is_settled; i++)
        is_settled = surely_precedes(&uses.items[i], stream);
    gs_mutex_unlock(&lock);
    return is_settled;
}

void gs_pool_races_forget(const gs_module *module)
{
    if (!gs_pool_races_are_followed)
        return;
    gs_mutex_lock(&lock);
    for (work *old = recent; old < recent + KEPT_WORK; old++)
        if (old->number && old->use.plan && (!module || !old->use.function || old->use.function->module == module))
            forget(old);
    gs_mutex_unlock(&lock);
}

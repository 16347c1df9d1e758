#include "cuda/launch/async_free_races.h"

#include <stdlib.h>

#include "cuda/allocator/slots.h"
#include "cuda/bounds/arguments.h"
#include "cuda/launch/captured_calls.h"
#include "cuda/launch/kernel_families.h"
#include "cuda/launch/watch_policy.h"
#include "events/sender.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

/* A use is dropped once KEPT_IN_SEQUENCE others have followed it: a free that races with it races with those too.
 * Keeping one is not enough, since a launch may never access an object that it is given. */
enum { KEPT_IN_SEQUENCE = 4, MAX_USES_OF_OBJECT = 256, MAX_KEPT_BYTES = 128 << 20, MAX_EXAMINED_AT_ONCE = 4096 };

/* One launch, shared by the uses of all the objects that it is given. */
typedef struct {
    gs_launch_copy *copy;
    size_t size_bytes;
    unsigned references;
} shared_launch;

/* A copy or a fill has `use.call`, and a kernel's use has `launch` until it is detached. */
typedef struct dated_use {
    gs_use use;
    shared_launch *launch;
    gs_launch_finding finding; /* set once the use is detached */
    gs_moment moment;
    gs_moment dropped; /* no earlier than any dropped use before this one; tick 0 if there is none */
    unsigned followers;
    struct dated_use *older;
} dated_use;

typedef struct {
    uint64_t serial, base, size_bytes;
    dated_use *newest;
    gs_moment free; /* its tick is 0 until the object is freed */
    gs_stack_id freed;
} history;

static gs_mutex lock = GS_MUTEX(GS_RANK_ASYNC_FREE_RACES);
static gs_map histories; /* by base */
static history indirect; /* uses by launches that read pointers from memory, and so may use any object */
static atomic_bool indirect_gap_is_sent;
static size_t kept_bytes;

static void note_loss(void)
{
    static atomic_bool is_sent;
    if (!gs_sender_settings()->ignores_racing_free)
        gs_send_gap_once(&is_sent, (gs_gap_event){.reason = "stream-ordered memory had more uses than can be kept, "
                                                            "so some were not compared with its free",
                                                  .way = GS_WAY_CHECKED});
}

/* Counts `size_bytes` against the limit, though it allocates only `own_bytes`. */
static void *keep(size_t own_bytes, size_t size_bytes)
{
    void *kept = kept_bytes + size_bytes <= MAX_KEPT_BYTES ? calloc(1, own_bytes) : NULL;
    if (kept)
        kept_bytes += size_bytes;
    else
        note_loss();
    return kept;
}

static void release_launch(shared_launch *launch)
{
    if (!launch || --launch->references)
        return;
    kept_bytes -= launch->size_bytes;
    free(launch->copy);
    free(launch);
}

static void drop_use(dated_use **link)
{
    dated_use *use = *link;
    *link = use->older;
    release_launch(use->launch);
    free(use->finding.access);
    kept_bytes -= sizeof *use;
    free(use);
}

static void drop_uses(history *past)
{
    while (past->newest)
        drop_use(&past->newest);
}

static void release(history *past)
{
    if (!past)
        return;
    drop_uses(past);
    kept_bytes -= sizeof *past;
    free(past);
}

static history *known_history(const gs_object *object)
{
    history *found = gs_map_get(&histories, object->base);
    return found && found->serial == object->serial ? found : NULL;
}

static history *history_of(const gs_object *object)
{
    history *found = known_history(object);
    if (found)
        return found;
    release(gs_map_remove(&histories, object->base));
    found = keep(sizeof *found, sizeof *found);
    if (!found)
        return NULL;
    *found = (history){.serial = object->serial, .base = object->base, .size_bytes = object->size_bytes};
    if (gs_map_put(&histories, object->base, found))
        return found;
    note_loss();
    release(found);
    return NULL;
}

static void add_use(history *past, dated_use latest)
{
    unsigned count = 0;
    for (dated_use **link = &past->newest; *link;) {
        gs_moment moment = (*link)->moment;
        bool is_in_stream = moment.stream_number == latest.moment.stream_number;
        if (!is_in_stream && gs_order_is_past(moment)) {
            drop_use(link);
            continue;
        }
        (*link)->followers += is_in_stream || gs_order_precedes(moment, latest.moment.stream);
        if ((*link)->followers == KEPT_IN_SEQUENCE) {
            latest.dropped = latest.dropped.tick ? latest.moment : moment;
            drop_use(link);
        } else if (++count == MAX_USES_OF_OBJECT) {
            note_loss();
            drop_use(link);
            count--;
        } else {
            link = &(*link)->older;
        }
    }
    dated_use *kept = keep(sizeof *kept, sizeof *kept);
    if (!kept)
        return;
    *kept = latest;
    kept->older = past->newest;
    past->newest = kept;
    if (kept->launch)
        kept->launch->references++;
}

/* Needs the lock. */
static void note(gs_object object, const dated_use *latest)
{
    history *past = history_of(&object);
    if (past && past->free.tick && past->free.stream_number == latest->moment.stream_number) {
        object.freed = past->freed;
        gs_races_report(&latest->use, &object, "this comes after the free in its stream");
    } else if (past) {
        add_use(past, *latest);
    }
}

static bool is_visible_to_host(const gs_object *object)
{
    return object->kind == GS_OBJECT_PINNED || object->kind == GS_OBJECT_REGISTERED ||
           object->kind == GS_OBJECT_MANAGED;
}

static shared_launch *share(const gs_launch *launch, const gs_plan *plan)
{
    size_t size_bytes = sizeof(dated_use) + plan->block_offset;
    shared_launch *shared = keep(sizeof *shared, size_bytes);
    if (shared)
        *shared = (shared_launch){gs_launch_copy_make(launch, plan), size_bytes, 1};
    return shared;
}

static bool is_first_in(const gs_object *object, const gs_plan *plan, const gs_bounds *bounds, size_t input)
{
    for (size_t i = 0; i < input; i++)
        if (gs_is_argument(&plan->inputs.items[i]) && gs_object_holds(object, gs_address_meant(&bounds[i])))
            return false;
    return true;
}

typedef struct {
    bool writes_managed, writes_pinned; /* kernels mostly write results to the first, and flags to the second */
    bool has_pooled_table_word;         /* which may be stale, so it counts as a pointer read from memory does */
} reach;

static reach note_arguments(CUstream stream, const gs_launch *launch, const gs_bounds *bounds, dated_use *latest)
{
    const gs_plan *plan = latest->use.plan;
    reach found = {0};
    for (size_t i = 0; i < plan->inputs.count; i++) {
        gs_object object;
        uint64_t address = gs_address_meant(&bounds[i]);
        const gs_plan_input *input = &plan->inputs.items[i];
        if (input->variable || (input->is_in_table && gs_bounds_are_unknown(&bounds[i])) || gs_is_tagged(address) ||
            !gs_objects_find(address, &object))
            continue;
        if (is_visible_to_host(&object) && gs_plan_writes_through(plan, i))
            *(object.kind == GS_OBJECT_MANAGED ? &found.writes_managed : &found.writes_pinned) = true;
        found.has_pooled_table_word |= input->is_in_table && gs_is_freed_in_streams(&object);
        if (input->is_in_table || !gs_is_freed_in_streams(&object) || !is_first_in(&object, plan, bounds, i))
            continue;
        if (!latest->moment.tick) {
            latest->moment = gs_order_now(stream);
            latest->use.stack = gs_stack_capture();
        }
        gs_mutex_lock(&lock);
        if (latest->launch || (latest->launch = share(launch, plan))) {
            latest->use.input = i;
            latest->use.launch = latest->launch->copy;
            note(object, latest);
        }
        gs_mutex_unlock(&lock);
    }
    return found;
}

void gs_uses_note_launch(CUstream stream, const gs_launch *launch, const char *kernel, const gs_plan *plan,
                         const gs_bounds *bounds)
{
    dated_use latest = {.use = {kernel, .plan = plan}};
    reach found = note_arguments(stream, launch, bounds, &latest);
    bool is_indirect =
        (plan->uses_table || found.has_pooled_table_word) && !indirect_gap_is_sent && gs_has_stream_ordered_memory;
    if (latest.launch || is_indirect) {
        gs_mutex_lock(&lock);
        release_launch(latest.launch);
        if (is_indirect)
            add_use(&indirect, (dated_use){.moment = latest.moment.tick ? latest.moment : gs_order_now(stream)});
        gs_mutex_unlock(&lock);
    }
    if (found.writes_pinned || (plan->may_signal_host && !gs_keeps_to_itself(kernel)))
        gs_order_signal_host(stream);
    else if (found.writes_managed)
        gs_order_write_to_host(stream, 0);
    if (plan->polls && !gs_keeps_to_itself(kernel))
        gs_order_wait_unseen(stream);
}

static bool is_capturing(CUstream stream)
{
    return gs_captures_may_exist && gs_driver_is_capturing(stream);
}

/* `object` may be NULL. */
static void note_range(gs_queuing *queuing, const gs_object *object, gs_use use)
{
    if (gs_pool_races_are_followed)
        gs_pool_races_note_range(queuing, &use);
    if (!object || !gs_is_freed_in_streams(object))
        return;
    use.stack = gs_stack_capture();
    gs_mutex_lock(&lock);
    note(*object, &(dated_use){.use = use, .moment = gs_order_now(queuing->stream)});
    gs_mutex_unlock(&lock);
}

void gs_uses_note_transfer(CUstream stream, const gs_object *object, gs_use use)
{
    bool writes_to_host = is_visible_to_host(object) && use.access == GS_ACCESS_WRITE;
    bool reads_flag =
        use.access == GS_ACCESS_READ && use.size_bytes <= GS_MAX_FLAG_BYTES && !is_visible_to_host(object);
    if (is_capturing(stream))
        return;
    if (writes_to_host)
        gs_order_write_to_host(stream, use.size_bytes);
    if (reads_flag && !gs_pool_races_is_settled(use.address, stream))
        gs_order_read_flag(stream);
    use.reads_host_memory = object->kind == GS_OBJECT_PINNED && use.access == GS_ACCESS_READ;
    note_range(&(gs_queuing){.stream = stream}, object, use);
}

void gs_uses_note_call(gs_queuing *queuing, const char *call, gs_access access, uint64_t address, uint64_t size_bytes)
{
    gs_use use = {.call = call, .access = access, .address = address, .size_bytes = size_bytes};
    gs_object object;
    if (size_bytes && is_capturing(queuing->stream))
        gs_captured_calls_add(queuing->stream, &use);
    else if (size_bytes && gs_order_is_followed)
        note_range(queuing, gs_has_stream_ordered_memory && gs_objects_find(address, &object) ? &object : NULL, use);
}

static bool report(const dated_use *racing, const gs_object *freed)
{
    static const char note[] = "nothing makes the later free wait for this use";
    if (racing->launch || racing->use.call)
        return gs_races_report(&racing->use, freed, note);
    return gs_races_report_finding(&racing->finding, &(gs_race){*freed, racing->use.stack, .note = note});
}

/* Of uses that follow each other, only the last that is an error is reported. */
static void report_races(const history *past, const gs_object *freed, const CUstream *stream)
{
    bool has_reported = false;
    bool has_lost_uses = false;
    for (const dated_use *use = past->newest; use; use = use->older) {
        if (has_reported && use->followers)
            continue;
        gs_ordering ordering = gs_order_of(use->moment, stream);
        gs_races_note_assumption(ordering);
        if (ordering != GS_UNORDERED)
            continue;
        has_reported |= report(use, freed);
        has_lost_uses |= use->dropped.tick && gs_order_of(use->dropped, stream) != GS_ORDERED;
    }
    if (has_lost_uses && !has_reported)
        note_loss();
}

static void note_indirect_races(const CUstream *stream)
{
    for (const dated_use *use = indirect.newest; use && !indirect_gap_is_sent; use = use->older)
        if (!use->followers && !(stream ? gs_order_precedes(use->moment, *stream) : gs_order_is_past(use->moment)))
            gs_send_gap_once(&indirect_gap_is_sent,
                             (gs_gap_event){.reason = "a free did not wait for a kernel that reads pointers from "
                                                      "memory, and races are found only through arguments",
                                            .way = GS_WAY_CHECKED});
}

void gs_uses_note_free(const gs_object *object, const CUstream *stream, gs_stack_id stack)
{
    if (!gs_is_freed_in_streams(object))
        return;
    gs_object freed = *object;
    freed.freed = stack;
    gs_mutex_lock(&lock);
    history *past = known_history(object);
    if (!gs_sender_settings()->ignores_racing_free) {
        note_indirect_races(stream);
        if (past)
            report_races(past, &freed, stream);
    }
    release(gs_map_remove(&histories, object->base));
    if (stream && object->is_given_up && (past = history_of(object))) {
        past->free = gs_order_now(*stream);
        past->freed = stack;
    }
    gs_mutex_unlock(&lock);
}

/* The free's stream had a wait that cannot be followed, so uses that other streams queued since may still have come
 * before the free. */
void gs_uses_forget(const gs_object *object)
{
    gs_mutex_lock(&lock);
    const history *past = known_history(object);
    if (past && past->free.tick && past->newest && !gs_sender_settings()->ignores_racing_free)
        gs_races_note_assumption(GS_ORDER_UNSEEN);
    if (past)
        release(gs_map_remove(&histories, object->base));
    gs_mutex_unlock(&lock);
}

typedef struct {
    const gs_module *module;
    unsigned examined;
} detachment;

static bool belongs_to(const dated_use *use, const gs_module *module)
{
    return use->launch && (!module || !use->use.launch || gs_launch_copy_function(use->use.launch)->module == module);
}

static bool detach_history(void *item, void *context)
{
    history *past = item;
    detachment *from = context;
    for (dated_use **link = &past->newest; *link;) {
        dated_use *use = *link;
        if (belongs_to(use, from->module)) {
            if (gs_order_is_past(use->moment)) {
                drop_use(link);
                continue;
            }
            if (from->examined++ < MAX_EXAMINED_AT_ONCE)
                use->finding =
                    gs_races_examine(&use->use, &(gs_object){.base = past->base, .size_bytes = past->size_bytes});
            release_launch(use->launch);
            use->launch = NULL;
            use->use = (gs_use){.stack = use->use.stack};
        }
        link = &use->older;
    }
    bool is_empty = !past->newest && !past->free.tick;
    if (is_empty)
        release(past);
    return is_empty;
}

void gs_uses_detach(const gs_module *module)
{
    gs_pool_races_forget(module);
    gs_mutex_lock(&lock);
    gs_map_sweep(&histories, detach_history, &(detachment){.module = module});
    gs_mutex_unlock(&lock);
}

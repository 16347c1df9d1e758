#include "cuda/kernels/stand_ins.h"

#include <errno.h>
#include <stdlib.h>

#include "cache/cache.h"
#include "cuda/kernels/cubins.h"
#include "cuda/kernels/jit.h"
#include "cuda/kernels/stack_room.h"
#include "cuda/kernels/twin_resources.h"
#include "events/sender.h"
#include "plan/stand_in.h"
#include "runtime/selection.h"
#include "runtime/work_queue.h"

enum {
    FIRST_TWIN_NS = 40000000, /* the least that a compilation takes */
    PATIENCE_WITH_SMALL_TWINS_NS = 500000000,
    BRIEF_LAUNCH_NS = 50000,
    LAUNCHES_OF_HOT_KERNEL = 8,
    THREADS_OF_WIDE_LAUNCH = 4096,
    ACCESSES_OF_HUGE_KERNEL = 100,
    /* With more, as in CUTLASS's products, a twin of PTX has none left for bounds. */
    REGISTERS_OF_ROOMY_KERNEL = 192,
    /* After that many, each serves any launch that its proof applies to. */
    MOST_LEAN_STAND_INS = 6,
};

/* Each of these costs every thread some writes to its stack. */
typedef struct {
    uint32_t loose_inputs;
    bool is_node;
} duties;

typedef struct {
    const gs_proved *proved; /* or NULL */
    gs_loaded_twin *twin;    /* NULL if there can be none */
    duties duties;
} stand_in;

struct gs_stand_ins {
    const gs_kernel *kernel;
    stand_in items[MOST_LEAN_STAND_INS + GS_MAX_PARTIAL_TWINS + 1];
    size_t count;
    duties so_far;
    bool is_preferred; /* to the twin, from now on */
    uint64_t launches, first_launch_us;
    _Atomic enum { UNWANTED, COMPILING, COMPILED } stage;
    gs_work_item work;
    gs_variant variant; /* of the deferred twin */
    gs_twin_draft draft;
};

/* A twin's key in the cache is its PTX, which takes long to write. An empty entry under this one says to try. */
static gs_text hint_of(const gs_kernel *kernel, const gs_plan *plan)
{
    gs_text key = {0};
    gs_text_printf(&key, "hot kernel %s with %zu checks", kernel->function->name, plan->model->accesses.count);
    return key;
}

static void compile(void *subject)
{
    gs_stand_ins *self = subject;
    const gs_kernel *kernel = self->kernel;
    if (gs_twin_draft_ahead(kernel->context, kernel->function, self->variant, true, &self->draft) &&
        self->draft.plan.model) {
        gs_text key = hint_of(kernel, &self->draft.plan);
        gs_cache_put(gs_bytes_of(&key), (gs_bytes){"", 0}, GS_CACHE_BYTES);
        gs_text_release(&key);
    }
    self->stage = COMPILED;
}

/* Gives the deferred twin that code, unless it has some. */
static void hand_over(gs_kernel *kernel, gs_twin_draft *compiled)
{
    gs_twin_draft *deferred = gs_kernel_deferred_draft(kernel);
    if (compiled->code.cubin.length && !deferred->code.cubin.length) {
        *deferred = *compiled;
        *compiled = (gs_twin_draft){0};
    }
}

static bool is_in_cache(gs_kernel *kernel)
{
    gs_text key = hint_of(kernel, &kernel->outline->plan);
    gs_text nothing = {0};
    gs_twin_draft draft = {0};
    bool is_found = gs_cache_get(gs_bytes_of(&key), &nothing) &&
                    gs_twin_draft_ahead(kernel->context, kernel->function, kernel->outline->variant, false, &draft);
    hand_over(kernel, &draft);
    gs_twin_draft_release(&draft);
    gs_text_release(&key);
    gs_text_release(&nothing);
    return is_found;
}

/* As in a grouped product. A twin of PTX keeps those bounds in registers, and a stand-in reads them for each copy. */
static bool copies_through_loaded_pointers(const gs_plan *plan)
{
    GS_EACH (const gs_model_access, access, plan->model->accesses)
        if (access->is_one_side && plan->sites.items[access->site].form == GS_FORM_VARYING)
            return true;
    return false;
}

/* A twin of PTX with hundreds of checks loses the original's schedule and occupancy, and one that polls must spill. */
static bool is_faster_than_twin(const gs_kernel *kernel)
{
    const gs_plan *plan = &kernel->outline->plan;
    bool is_roomy = kernel->resources.registers <= REGISTERS_OF_ROOMY_KERNEL;
    return plan->polls || (plan->model->accesses.count >= ACCESSES_OF_HUGE_KERNEL &&
                           !(is_roomy && plan->loads_pointers && copies_through_loaded_pointers(plan)));
}

/* A smaller twin makes up for that only if it clears a loop of checks, or guesses the bounds of loaded pointers. */
static bool suits_launch(const gs_kernel *kernel, const gs_launch_needs *needs, const gs_proved *proved)
{
    const gs_plan *plan = &kernel->outline->plan;
    GS_EACH (const uint32_t, statement, plan->model->cleared)
        if (!proved || !proved->includes(proved, kernel->function->name, *statement))
            return false;
    return !plan->loads_pointers && needs->blocks * needs->threads_per_block >= THREADS_OF_WIDE_LAUNCH;
}

/* A small twin is waited for while the process has compiled little, unless it would serve only a few brief launches. */
static bool is_worth_waiting_for(const gs_kernel *kernel, uint64_t launch_ns)
{
    uint64_t waited_ns = gs_jit_waited_ns();
    if (gs_kernel_is_large(kernel) || waited_ns >= PATIENCE_WITH_SMALL_TWINS_NS)
        return false;
    return waited_ns < FIRST_TWIN_NS || !launch_ns || launch_ns >= BRIEF_LAUNCH_NS ||
           (kernel->stand_ins && kernel->stand_ins->launches + 1 >= LAUNCHES_OF_HOT_KERNEL);
}

/* Suppressions and --cross-object=allow have rules of their own in each rewriter. */
static bool needs_only_usual_twin(const gs_kernel *kernel, const gs_launch_needs *needs)
{
    const gs_settings *settings = gs_sender_settings();
    gs_variant variant = {.by_address = needs->by_address | needs->maybe_in_heap,
                          .checks_tensors = needs->checks_tensors};
    gs_twin_resources_widen(kernel->context, &kernel->outline->plan, &variant);
    variant.sees_snapshots = false; /* machine code always does */
    return gs_is_same_variant(&variant, &(gs_variant){0}) && settings->stand_ins != GS_STAND_INS_NEVER &&
           !settings->allows_cross_object && !gs_process_suppressions();
}

static gs_stand_ins *start(const gs_kernel *kernel)
{
    gs_stand_ins *self = calloc(1, sizeof *self);
    if (self) {
        self->kernel = kernel;
        self->variant = kernel->outline->variant;
        self->first_launch_us = gs_now_us();
        self->work = (gs_work_item){compile, self, GS_WORK_COMPILATION, NULL};
    }
    return self;
}

/* The process cannot exit during a compilation, so one is begun only once the kernel has been in use for half as
 * long. */
static void compile_if_hot(gs_stand_ins *self, gs_kernel *kernel)
{
    if (self->stage != UNWANTED || self->launches < LAUNCHES_OF_HOT_KERNEL ||
        1000 * (gs_now_us() - self->first_launch_us) < kernel->deferred_ns / 2)
        return;
    self->stage = COMPILING;
    if (!gs_work_post(&self->work))
        self->stage = COMPILED;
}

/* Whether the deferred twin should take over now. One that cannot be compiled ahead is compiled as it is loaded. */
static bool is_relieved(gs_stand_ins *self, gs_kernel *kernel)
{
    self->launches++;
    compile_if_hot(self, kernel);
    if (self->stage != COMPILED || !gs_waiters_have_ended(kernel->context, GS_WAIT_NEVER))
        return false;
    hand_over(kernel, &self->draft);
    return true;
}

static gs_loaded_twin *build(gs_kernel *kernel, const gs_proved *proved, duties wanted, gs_patience patience)
{
    gs_context *context = kernel->context;
    gs_skip_reason skip;
    gs_twin_draft draft = {0};
    gs_stand_in_request request = {&kernel->outline->plan, proved, .is_never_replayed = !wanted.is_node,
                                   .is_permanent = is_faster_than_twin(kernel)};
    gs_variant variant = {.stand_in = &request, .unwatched_inputs = ~wanted.loose_inputs};
    if (gs_cubins_add_checks(kernel->function, context->device.capability, variant, &draft.code, &draft.plan, &skip) !=
        GS_REWRITE_MADE)
        return NULL;
    /* A twin of machine code reads __constant__ variables from a copy, which not every launch can refresh. */
    if (draft.code.bindings->constants.variable || !gs_waiters_exclude(context, patience)) {
        gs_twin_draft_release(&draft);
        return NULL;
    }
    gs_loaded_twin *twin = gs_twin_load(context, kernel->function, &draft, &skip);
    gs_waiters_admit(context);
    return twin;
}

static const stand_in *find(const gs_stand_ins *self, const gs_proved *proved, duties wanted)
{
    for (const stand_in *item = self->items; item < self->items + self->count; item++) {
        bool will_do = !(wanted.loose_inputs & ~item->duties.loose_inputs) && wanted.is_node <= item->duties.is_node;
        if (item->proved == proved && (will_do || !item->twin))
            return item;
    }
    return NULL;
}

static gs_loaded_twin *find_or_build(gs_stand_ins *self, gs_kernel *kernel, const gs_proved *proved, duties wanted,
                                     gs_patience patience)
{
    const stand_in *found = find(self, proved, wanted);
    if (found)
        return found->twin;
    self->so_far.loose_inputs |= self->count < MOST_LEAN_STAND_INS ? wanted.loose_inputs : UINT32_MAX;
    self->so_far.is_node |= wanted.is_node || self->count >= MOST_LEAN_STAND_INS;
    int saved_errno = errno;
    self->items[self->count] = (stand_in){proved, build(kernel, proved, self->so_far, patience), self->so_far};
    errno = saved_errno;
    kernel->has_full_stand_in |= !proved && self->items[self->count].twin;
    return self->items[self->count++].twin;
}

/* A stand-in that is faster goes on running even if the twin has been loaded for some other launch. */
static bool may_stand_in(const gs_kernel *kernel, const gs_partial_twin *partial)
{
    const gs_plan *plan = kernel->outline ? &kernel->outline->plan : NULL;
    return plan && plan->model && !plan->rounding_is_uncertain &&
           (is_faster_than_twin(kernel) || (kernel->deferred_ns && !gs_partial_twin_is_loaded(partial)));
}

gs_loaded_twin *gs_stand_in_choose(gs_kernel *kernel, const gs_launch *launch, const gs_launch_needs *needs,
                                   const gs_partial_twin *partial, gs_urgency urgency)
{
    if (!may_stand_in(kernel, partial) || !needs_only_usual_twin(kernel, needs))
        return NULL;
    gs_lock_upgrade(&kernel->lock);
    if (!may_stand_in(kernel, partial))
        return NULL;
    const gs_proved *proved = gs_partial_twin_proved(partial);
    bool is_preferred = gs_sender_settings()->stand_ins == GS_STAND_INS_ALWAYS ||
                        (kernel->stand_ins && kernel->stand_ins->is_preferred) || is_faster_than_twin(kernel) ||
                        suits_launch(kernel, needs, proved);
    if (!is_preferred && is_worth_waiting_for(kernel, urgency.launch_ns))
        return NULL;
    if (!kernel->stand_ins && !gs_may_abort(&kernel->outline->plan) && (is_preferred || !is_in_cache(kernel)))
        kernel->stand_ins = start(kernel);
    gs_stand_ins *self = kernel->stand_ins;
    if (!self || (!is_preferred && is_relieved(self, kernel)))
        return NULL;
    self->is_preferred = is_preferred;
    duties wanted = {needs->loose_inputs, launch->node != NULL};
    const stand_in *full = find(self, NULL, wanted);
    gs_loaded_twin *spare = full ? full->twin : NULL;
    const stand_in *found = find(self, proved, wanted);
    gs_loaded_twin *twin =
        found
            ? found->twin
            : find_or_build(self, kernel, proved, wanted,
                            spare ? GS_WAIT_BRIEFLY : gs_waiters_first_patience(kernel->context, gs_stream_of(launch)));
    twin = twin ? twin : spare;
    return twin && needs->dynamic_shared_bytes >= twin->plan.least_dynamic_shared_bytes &&
                   gs_variants_also_fits(kernel, twin, needs)
               ? twin
               : NULL;
}

bool gs_stand_in_prepare(gs_kernel *kernel)
{
    gs_lock_to_write(&kernel->lock);
    bool is_permanent = kernel->deferred_ns && may_stand_in(kernel, NULL) && is_faster_than_twin(kernel) &&
                        needs_only_usual_twin(kernel, &(gs_launch_needs){0}) && !gs_may_abort(&kernel->outline->plan);
    if (is_permanent && !kernel->stand_ins)
        kernel->stand_ins = start(kernel);
    gs_stand_ins *self = is_permanent ? kernel->stand_ins : NULL;
    const gs_loaded_twin *twin = NULL;
    if (self) {
        duties so_far = self->so_far;
        twin = find_or_build(self, kernel, NULL, (duties){UINT32_MAX, true}, GS_WAIT_NEVER);
        self->so_far = so_far;
    }
    uint32_t room_bytes;
    bool is_ready = twin && gs_kernel_is_compact(kernel, twin) &&
                    (!gs_stack_is_needed(kernel->context, twin, kernel->resources.local_bytes) ||
                     !gs_stack_reserve(kernel->context, twin, kernel->resources.local_bytes, &room_bytes));
    if (is_ready)
        gs_kernel_count_as_prepared(kernel);
    gs_kernel_unlock(kernel);
    return is_ready;
}

void gs_stand_ins_release(gs_kernel *kernel, gs_context *context)
{
    gs_stand_ins *self = kernel->stand_ins;
    if (!self)
        return;
    gs_work_cancel(&self->work);
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].twin)
            gs_twin_release(self->items[i].twin, context);
    gs_twin_draft_release(&self->draft);
    free(self);
}

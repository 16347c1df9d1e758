#include "cuda/kernels/partial_twin.h"

#include <stdlib.h>
#include <string.h>

#include "events/sender.h"
#include "runtime/compiling.h"
#include "runtime/work_queue.h"

enum {
    SHORT_LAUNCH_NS = 4000,
    WORTH_COMPILING_NS = 100000,
    WORTH_EMPTYING_QUEUE_NS = 20000000,
    LONGER_THAN_COMPILING_NS = 200000000,
    COMPILING_PER_RUNNING = 1000,
    LAUNCHES_PER_QUERY = 16,
    /* Larger kernels are not compiled in the background, since the process cannot exit until a compilation ends. */
    MOST_SITES_IN_BACKGROUND = 200,
};

typedef enum { UNWANTED, COMPILING, COMPILED, NOT_AHEAD, LOADED, FAILED } stage;

struct gs_partial_twin {
    gs_proved proved; /* first, so that a gs_proved pointer can be cast to this struct */
    gs_kernel *kernel;
    const gs_prover *prover;
    _Atomic stage stage;
    _Atomic uint64_t checked_ns, launches_passed_up, loads_put_off;
    gs_variant variant; /* that of the full twin which it replaces; set once it is wanted */
    gs_work_item work;
    gs_twin_draft draft;
    gs_loaded_twin *twin;
    size_t doubt_count;
    uint8_t doubts[];
};

static bool includes(const gs_proved *proved, const char *function, size_t statement)
{
    const gs_partial_twin *partial = (const gs_partial_twin *)proved;
    return gs_is_proved(partial->prover, partial->doubts, function, statement);
}

static bool includes_destination(const gs_proved *proved, const char *function, size_t statement)
{
    const gs_partial_twin *partial = (const gs_partial_twin *)proved;
    return gs_is_proved_but_for_source(partial->prover, partial->doubts, function, statement);
}

const gs_proved *gs_partial_twin_proved(const gs_partial_twin *partial)
{
    return partial ? &partial->proved : NULL;
}

bool gs_partial_twin_is_loaded(const gs_partial_twin *partial)
{
    return partial && partial->stage == LOADED;
}

static gs_variant variant_of(const gs_partial_twin *partial)
{
    gs_variant variant = partial->variant;
    variant.proved = &partial->proved;
    return variant;
}

static void compile(void *subject)
{
    gs_partial_twin *partial = subject;
    const gs_kernel *kernel = partial->kernel;
    bool is_drafted =
        gs_twin_draft_ahead(kernel->context, kernel->function, variant_of(partial), true, &partial->draft);
    partial->stage = is_drafted ? COMPILED : NOT_AHEAD;
}

static bool checks_enough(const gs_partial_twin *partial, const gs_verdict *verdict)
{
    for (size_t i = 0; i < verdict->obligation_count; i++)
        if (verdict->doubts[i] && !partial->doubts[i])
            return false;
    return true;
}

gs_partial_twin *gs_partial_twin_for(gs_partial_twins *partials, gs_kernel *kernel, const gs_prover *prover,
                                     const gs_verdict *verdict)
{
    gs_partial_twin *best = NULL;
    for (size_t i = 0; i < partials->count; i++)
        if ((!best || partials->items[i]->doubt_count < best->doubt_count) &&
            checks_enough(partials->items[i], verdict))
            best = partials->items[i];
    bool is_new = verdict->doubt_count < (best ? best->doubt_count : verdict->obligation_count);
    gs_partial_twin *made =
        is_new && partials->count < GS_MAX_PARTIAL_TWINS ? calloc(1, sizeof *made + verdict->obligation_count) : NULL;
    if (!made)
        return best;
    made->proved = (gs_proved){includes, includes_destination};
    made->kernel = kernel;
    made->prover = prover;
    made->work = (gs_work_item){compile, made, GS_WORK_COMPILATION, NULL};
    made->doubt_count = verdict->doubt_count;
    memcpy(made->doubts, verdict->doubts, verdict->obligation_count);
    return partials->items[partials->count++] = made;
}

static bool is_idle(gs_partial_twin *partial, const gs_launch *launch)
{
    const gs_context *context = partial->kernel->context;
    if (context->launches_begun == context->last_finished)
        return true;
    if (launch->node || partial->launches_passed_up++ % LAUNCHES_PER_QUERY)
        return false;
    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    CUresult result = gs_driver.cuStreamQuery(gs_stream_of(launch));
    gs_driver_scope_leave(scope);
    return result == CUDA_SUCCESS;
}

/* A launch never waits for a waiter just to load a partial twin. After a failure, only an occasional launch tries
 * again. */
static bool begin_loading(gs_partial_twin *partial)
{
    if (partial->loads_put_off % LAUNCHES_PER_QUERY == 0 && gs_waiters_exclude(partial->kernel->context, GS_WAIT_NEVER))
        return true;
    partial->loads_put_off++;
    return false;
}

/* A large kernel must run for longer to be worth a second compilation. */
static uint64_t at_least(const gs_partial_twin *partial, uint64_t running_ns)
{
    uint64_t share_ns = gs_kernel_is_large(partial->kernel) ? partial->kernel->compiling_ns / COMPILING_PER_RUNNING : 0;
    return share_ns > running_ns ? share_ns : running_ns;
}

static bool may_wait(const gs_partial_twin *partial, const gs_launch *launch, gs_urgency urgency)
{
    return gs_sender_settings()->forces_proofs || launch->node ||
           (urgency.is_first && urgency.launch_ns >= at_least(partial, SHORT_LAUNCH_NS)) ||
           (partial->stage == NOT_AHEAD ? partial->checked_ns : urgency.launch_ns) >= LONGER_THAN_COMPILING_NS;
}

/* Locks the kernel for writing. Returns false if another thread has changed the stage meanwhile. */
static bool take_charge(gs_partial_twin *partial, gs_variant variant, stage from)
{
    gs_lock_upgrade(&partial->kernel->lock);
    partial->variant = partial->stage == UNWANTED ? variant : partial->variant;
    return partial->stage == from;
}

static void load(gs_partial_twin *partial)
{
    gs_kernel *kernel = partial->kernel;
    gs_skip_reason skip;
    gs_compiling_begin(kernel->function->name);
    if (partial->draft.code.cubin.length ||
        gs_twin_draft_make(kernel->context, kernel->function, variant_of(partial), &partial->draft, &skip))
        partial->twin = gs_twin_load(kernel->context, kernel->function, &partial->draft, &skip);
    gs_compiling_end();
    partial->stage = partial->twin ? LOADED : FAILED;
}

static void advance(gs_partial_twin *partial, const gs_loaded_twin *full, const gs_launch *launch, gs_urgency urgency)
{
    const gs_kernel *kernel = partial->kernel;
    stage now = partial->stage;
    uint64_t checked_ns = atomic_fetch_add(&partial->checked_ns, urgency.launch_ns) + urgency.launch_ns;
    bool is_due = may_wait(partial, launch, urgency) || (now == COMPILED && checked_ns >= WORTH_EMPTYING_QUEUE_NS);
    if (now == COMPILING)
        return;
    bool is_wanted_now = is_due || (now == COMPILED && is_idle(partial, launch));
    if ((is_wanted_now || (now == UNWANTED && urgency.is_first)) && begin_loading(partial)) {
        if (take_charge(partial, full->variant, now) &&
            (is_wanted_now ||
             gs_twin_draft_ahead(kernel->context, kernel->function, variant_of(partial), false, &partial->draft)))
            load(partial);
        gs_waiters_admit(kernel->context);
    } else if (now == UNWANTED && checked_ns >= at_least(partial, WORTH_COMPILING_NS) &&
               take_charge(partial, full->variant, now)) {
        partial->stage = COMPILING;
        if (full->plan.sites.count > MOST_SITES_IN_BACKGROUND || !gs_work_post(&partial->work))
            partial->stage = NOT_AHEAD;
    }
}

static bool will_do(gs_partial_twin *partial, const gs_variant *variant, const gs_launch_needs *needs)
{
    return partial->stage == LOADED && gs_is_same_variant(&partial->variant, variant) &&
           gs_variants_also_fits(partial->kernel, partial->twin, needs);
}

gs_loaded_twin *gs_partial_twin_choose(gs_partial_twin *partial, gs_loaded_twin *full, const gs_launch *launch,
                                       const gs_launch_needs *needs, gs_urgency urgency)
{
    if (partial->stage < LOADED)
        advance(partial, full, launch, urgency);
    return will_do(partial, &full->variant, needs) ? partial->twin : full;
}

static bool is_far_smaller(const gs_partial_twin *partial)
{
    return gs_kernel_is_large(partial->kernel) && 2 * partial->doubt_count < partial->prover->obligations.count;
}

/* One that does not fit is made again later, with the variant of a full twin that does. */
static void load_if_it_fits(gs_partial_twin *partial, const gs_launch_needs *needs)
{
    load(partial);
    if (partial->twin && !gs_variants_also_fits(partial->kernel, partial->twin, needs)) {
        gs_twin_release(partial->twin, partial->kernel->context);
        partial->twin = NULL;
        partial->stage = UNWANTED;
    }
}

gs_loaded_twin *gs_partial_twin_alone(gs_partial_twin *partial, const gs_launch *launch, const gs_launch_needs *needs,
                                      gs_urgency urgency)
{
    gs_kernel *kernel = partial->kernel;
    gs_variant variant;
    if (!gs_variants_foresee(kernel, needs, &variant))
        return NULL;
    if (kernel->outline->plan.polls)
        variant = gs_kernel_compact_variant(kernel, variant);
    /* Earlier launches may have been proved, or have had a stand-in. */
    urgency.is_first |= !kernel->function->has_ptx_twin && !gs_kernel_deferred_draft(kernel)->code.cubin.length;
    if (urgency.is_first && (may_wait(partial, launch, urgency) || is_far_smaller(partial)) &&
        gs_waiters_exclude(kernel->context, gs_waiters_first_patience(kernel->context, NULL))) {
        if (take_charge(partial, variant, UNWANTED))
            load_if_it_fits(partial, needs);
        gs_waiters_admit(kernel->context);
    }
    return will_do(partial, &variant, needs) ? partial->twin : NULL;
}

void gs_partial_twins_release(gs_partial_twins *partials, gs_context *context)
{
    for (size_t i = 0; i < partials->count; i++) {
        gs_partial_twin *partial = partials->items[i];
        gs_work_cancel(&partial->work);
        gs_twin_draft_release(&partial->draft);
        if (partial->twin)
            gs_twin_release(partial->twin, context);
        free(partial);
    }
    partials->count = 0;
}

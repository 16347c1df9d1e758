#include "cuda/kernels/partial_twin.h"

#include <stdlib.h>
#include <string.h>

#include "events/sender.h"
#include "runtime/work_queue.h"

enum {
    SHORT_LAUNCH_NS = 4000,
    WORTH_COMPILING_NS = 100000,
    WORTH_EMPTYING_QUEUE_NS = 20000000,
    LONGER_THAN_COMPILING_NS = 200000000,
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
    const gs_loaded_twin *full; /* the full twin that it replaces; set once it is wanted */
    gs_work_item chore;
    gs_twin_draft draft;
    gs_loaded_twin *twin;
    size_t doubt_count;
    uint8_t doubts[];
};

static bool includes(const gs_proved *proved, const char *function, size_t statement)
{
    const gs_partial_twin *lighter = (const gs_partial_twin *)proved;
    return gs_is_proved(lighter->prover, lighter->doubts, function, statement);
}

static gs_variant variant_of(const gs_partial_twin *lighter)
{
    gs_variant variant = lighter->full->variant;
    variant.proved = &lighter->proved;
    return variant;
}

static void compile(void *subject)
{
    gs_partial_twin *lighter = subject;
    const gs_kernel *kernel = lighter->kernel;
    bool is_drafted =
        gs_twin_draft_ahead(kernel->context, kernel->function, variant_of(lighter), true, &lighter->draft);
    lighter->stage = is_drafted ? COMPILED : NOT_AHEAD;
}

static bool checks_enough(const gs_partial_twin *lighter, const gs_verdict *verdict)
{
    for (size_t i = 0; i < verdict->obligation_count; i++)
        if (verdict->doubts[i] && !lighter->doubts[i])
            return false;
    return true;
}

gs_partial_twin *gs_partial_twin_for(gs_partial_twins *lighters, gs_kernel *kernel, const gs_prover *prover,
                                     const gs_verdict *verdict)
{
    gs_partial_twin *best = NULL;
    for (size_t i = 0; i < lighters->count; i++)
        if ((!best || lighters->items[i]->doubt_count < best->doubt_count) &&
            checks_enough(lighters->items[i], verdict))
            best = lighters->items[i];
    bool is_new = verdict->doubt_count < (best ? best->doubt_count : verdict->obligation_count);
    gs_partial_twin *made =
        is_new && lighters->count < GS_MAX_PARTIAL_TWINS ? calloc(1, sizeof *made + verdict->obligation_count) : NULL;
    if (!made)
        return best;
    made->proved.includes = includes;
    made->kernel = kernel;
    made->prover = prover;
    made->chore = (gs_work_item){compile, made, GS_WORK_COMPILATION, NULL};
    made->doubt_count = verdict->doubt_count;
    memcpy(made->doubts, verdict->doubts, verdict->obligation_count);
    return lighters->items[lighters->count++] = made;
}

static bool is_idle(gs_partial_twin *lighter, const gs_launch *launch)
{
    const gs_context *context = lighter->kernel->context;
    if (context->launches_begun == context->last_finished)
        return true;
    if (launch->node || lighter->launches_passed_up++ % LAUNCHES_PER_QUERY)
        return false;
    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    CUresult result = gs_driver.cuStreamQuery(gs_stream_of(launch));
    gs_driver_scope_leave(scope);
    return result == CUDA_SUCCESS;
}

/* A launch never waits for a waiter just to load a partial twin. After a failure, only an occasional launch tries
 * again. */
static bool begin_loading(gs_partial_twin *lighter)
{
    if (lighter->loads_put_off % LAUNCHES_PER_QUERY == 0 && gs_waiters_exclude(lighter->kernel->context, GS_WAIT_NEVER))
        return true;
    lighter->loads_put_off++;
    return false;
}

static bool may_wait(const gs_partial_twin *lighter, const gs_launch *launch, gs_urgency urgency)
{
    return gs_sender_settings()->forces_proofs || launch->node ||
           (urgency.is_first && urgency.launch_ns >= SHORT_LAUNCH_NS) ||
           (lighter->stage == NOT_AHEAD ? lighter->checked_ns : urgency.launch_ns) >= LONGER_THAN_COMPILING_NS;
}

/* Locks the kernel for writing. Returns false if another thread has changed the stage meanwhile. */
static bool take_charge(gs_partial_twin *lighter, const gs_loaded_twin *full, stage from)
{
    gs_lock_upgrade(&lighter->kernel->lock);
    lighter->full = lighter->stage == UNWANTED ? full : lighter->full;
    return lighter->stage == from;
}

static void load(gs_partial_twin *lighter)
{
    gs_kernel *kernel = lighter->kernel;
    gs_skip_reason obstacle;
    if (lighter->draft.code.cubin.length ||
        gs_twin_draft_make(kernel->context, kernel->function, variant_of(lighter), &lighter->draft, &obstacle))
        lighter->twin = gs_twin_load(kernel->context, kernel->function, &lighter->draft, &obstacle);
    lighter->stage = lighter->twin ? LOADED : FAILED;
}

static void advance(gs_partial_twin *lighter, const gs_loaded_twin *full, const gs_launch *launch, gs_urgency urgency)
{
    const gs_kernel *kernel = lighter->kernel;
    stage now = lighter->stage;
    uint64_t checked_ns = atomic_fetch_add(&lighter->checked_ns, urgency.launch_ns) + urgency.launch_ns;
    bool is_due = may_wait(lighter, launch, urgency) || (now == COMPILED && checked_ns >= WORTH_EMPTYING_QUEUE_NS);
    if (now == COMPILING)
        return;
    bool is_wanted_now = is_due || (now == COMPILED && is_idle(lighter, launch));
    if ((is_wanted_now || (now == UNWANTED && urgency.is_first)) && begin_loading(lighter)) {
        if (take_charge(lighter, full, now) &&
            (is_wanted_now ||
             gs_twin_draft_ahead(kernel->context, kernel->function, variant_of(lighter), false, &lighter->draft)))
            load(lighter);
        gs_waiters_admit(kernel->context);
    } else if (now == UNWANTED && checked_ns >= WORTH_COMPILING_NS && take_charge(lighter, full, now)) {
        lighter->stage = COMPILING;
        if (full->plan.sites.count > MOST_SITES_IN_BACKGROUND || !gs_work_post(&lighter->chore))
            lighter->stage = NOT_AHEAD;
    }
}

gs_loaded_twin *gs_partial_twin_choose(gs_partial_twin *lighter, gs_loaded_twin *full, const gs_launch *launch,
                                       const gs_launch_needs *needs, gs_urgency urgency)
{
    if (lighter->stage < LOADED)
        advance(lighter, full, launch, urgency);
    bool will_do = lighter->stage == LOADED && lighter->full == full &&
                   gs_variants_also_fits(lighter->kernel, lighter->twin, needs);
    return will_do ? lighter->twin : full;
}

void gs_partial_twins_release(gs_partial_twins *lighters, gs_context *context)
{
    for (size_t i = 0; i < lighters->count; i++) {
        gs_partial_twin *lighter = lighters->items[i];
        gs_work_cancel(&lighter->chore);
        gs_twin_draft_release(&lighter->draft);
        if (lighter->twin)
            gs_twin_release(lighter->twin, context);
        free(lighter);
    }
    lighters->count = 0;
}

#include "cuda/kernels/stand_ins.h"

#include <errno.h>
#include <stdlib.h>

#include "cuda/kernels/cubins.h"
#include "cuda/kernels/jit.h"
#include "cuda/kernels/twin_resources.h"
#include "events/sender.h"
#include "plan/stand_in.h"
#include "runtime/selection.h"
#include "runtime/work_queue.h"

enum {
    PATIENCE_WITH_SMALL_TWINS_NS = 500000000,
    LAUNCHES_OF_HOT_KERNEL = 8,
};

typedef struct {
    const gs_proved *proved; /* or NULL */
    gs_loaded_twin *twin;    /* NULL if there can be none */
} stand_in;

struct gs_stand_ins {
    const gs_context *context;
    stand_in items[GS_MAX_PARTIAL_TWINS + 1];
    size_t count;
    uint64_t launches, first_launch_us;
    _Atomic enum { UNWANTED, COMPILING, COMPILED } stage;
    gs_work_item work;
    gs_twin_code code; /* a copy of the deferred twin's, for the background thread */
};

static void compile(void *subject)
{
    gs_stand_ins *self = subject;
    gs_driver_scope scope = gs_driver_scope_enter(self->context->handle);
    gs_jit_compile(&self->code, self->context->device.capability);
    gs_driver_scope_leave(scope);
    gs_text_release(&self->code.ptx);
    self->stage = COMPILED;
}

static bool is_worth_trying(gs_kernel *kernel)
{
    gs_twin_code *code = gs_kernel_deferred_code(kernel);
    const gs_plan *plan = &kernel->outline->plan;
    if (!plan->model || gs_may_abort(plan))
        return false;
    bool is_slow = gs_kernel_is_large(kernel) || gs_jit_waited_ns() >= PATIENCE_WITH_SMALL_TWINS_NS;
    return gs_sender_settings()->stand_ins == GS_STAND_INS_ALWAYS ||
           (is_slow && !gs_jit_find(code, kernel->context->device.capability));
}

/* Suppressions and --cross-object=allow have rules of their own in each rewriter. */
static bool needs_only_usual_twin(const gs_kernel *kernel, const gs_launch_needs *needs)
{
    const gs_settings *settings = gs_sender_settings();
    gs_variant variant = {.by_address = needs->by_address | needs->maybe_in_heap,
                          .checks_tensors = needs->checks_tensors};
    gs_twin_resources_widen(kernel->context, &kernel->outline->plan, &variant);
    return gs_is_same_variant(&variant, &(gs_variant){0}) && settings->stand_ins != GS_STAND_INS_NEVER &&
           !settings->allows_cross_object && !gs_process_suppressions();
}

static gs_stand_ins *start(const gs_kernel *kernel)
{
    gs_stand_ins *self = calloc(1, sizeof *self);
    if (self) {
        self->context = kernel->context;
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
    const gs_twin_code *deferred = gs_kernel_deferred_code(kernel);
    self->code = *deferred;
    self->code.ptx = self->code.cubin = (gs_text){0};
    gs_text_append(&self->code.ptx, deferred->ptx.bytes, deferred->ptx.length);
    self->stage = COMPILING;
    if (self->code.ptx.failed || !gs_work_post(&self->work))
        self->stage = COMPILED;
}

/* Whether the deferred twin should take over now. One that cannot be compiled ahead is compiled as it is loaded. */
static bool is_relieved(gs_stand_ins *self, gs_kernel *kernel)
{
    self->launches++;
    compile_if_hot(self, kernel);
    if (self->stage != COMPILED || !gs_waiters_have_ended(kernel->context, GS_WAIT_NEVER))
        return false;
    gs_twin_code *deferred = gs_kernel_deferred_code(kernel);
    if (!deferred->cubin.length) {
        deferred->cubin = self->code.cubin;
        self->code.cubin = (gs_text){0};
    }
    return true;
}

static gs_loaded_twin *build(gs_kernel *kernel, const gs_proved *proved, CUstream stream)
{
    gs_context *context = kernel->context;
    gs_skip_reason skip;
    gs_twin_draft draft = {0};
    gs_stand_in_request request = {&kernel->outline->plan, proved};
    if (gs_cubins_add_checks(kernel->function, context->device.capability, (gs_variant){.stand_in = &request},
                             &draft.code, &draft.plan, &skip) != GS_REWRITE_MADE)
        return NULL;
    /* A twin of machine code reads __constant__ variables from a copy, which not every launch can refresh. */
    if (draft.code.bindings->constants.variable ||
        !gs_waiters_exclude(context, gs_waiters_first_patience(context, stream))) {
        gs_twin_draft_release(&draft);
        return NULL;
    }
    gs_loaded_twin *twin = gs_twin_load(context, kernel->function, &draft, &skip);
    gs_waiters_admit(context);
    return twin;
}

static gs_loaded_twin *find_or_build(gs_stand_ins *self, gs_kernel *kernel, const gs_proved *proved, CUstream stream)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].proved == proved)
            return self->items[i].twin;
    int saved_errno = errno;
    self->items[self->count] = (stand_in){proved, build(kernel, proved, stream)};
    errno = saved_errno;
    kernel->has_full_stand_in |= !proved && self->items[self->count].twin;
    return self->items[self->count++].twin;
}

gs_loaded_twin *gs_stand_in_choose(gs_kernel *kernel, const gs_launch *launch, const gs_launch_needs *needs,
                                   const gs_partial_twin *partial)
{
    if (!kernel->deferred_ns || !needs_only_usual_twin(kernel, needs))
        return NULL;
    gs_lock_upgrade(&kernel->lock);
    if (!kernel->deferred_ns)
        return NULL;
    if (!kernel->stand_ins && is_worth_trying(kernel))
        kernel->stand_ins = start(kernel);
    gs_stand_ins *self = kernel->stand_ins;
    if (!self || (gs_sender_settings()->stand_ins != GS_STAND_INS_ALWAYS && is_relieved(self, kernel)))
        return NULL;
    gs_loaded_twin *twin = find_or_build(self, kernel, gs_partial_twin_proved(partial), gs_stream_of(launch));
    return twin && gs_variants_also_fits(kernel, twin, needs) ? twin : NULL;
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
    gs_text_release(&self->code.ptx);
    gs_text_release(&self->code.cubin);
    free(self);
}

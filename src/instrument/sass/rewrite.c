#include "instrument/sass/rewrite.h"

#include <string.h>

#include "instrument/sass/analysis/passes.h"
#include "instrument/sass/emit/patch.h"

#define MAX_WORKING_BYTES ((size_t)1 << 30)

typedef struct {
    gs_sass_state state;
    gs_kernel_code kernel;
    gs_arena scratch;
    const gs_cubin_index *original;
    const char *name;
    gs_text *cubin;
    const gs_cubin_bindings **bindings;
    gs_problem *problem;
} rewrite_job;

static void describe_kernel(const gs_kernel_code *kernel, gs_plan *plan)
{
    plan->is_machine_code = true;
    plan->block_offset = kernel->block_offset;
    plan->reserved_shared_bytes = kernel->reserved_shared_bytes;
    GS_EACH (const gs_code_parameter, parameter, kernel->parameters)
        *GS_PUSH(&plan->arena, plan->parameters) = (gs_plan_parameter){parameter->offset, parameter->size_bytes};
    GS_EACH (const gs_code_reference, reference, kernel->references)
        plan->frees_unseen |= reference->kind == GS_REFERS_TO_OTHER && reference->name &&
                              (strcmp(reference->name, "malloc") == 0 || strcmp(reference->name, "free") == 0);
    if (kernel->calls_original_code)
        gs_plan_note_gap(plan, "separately compiled functions that it calls through pointers are not checked");
    plan->frees_unseen |= kernel->calls_original_code;
    if (plan->frees_unseen && !kernel->calls_original_code)
        gs_plan_note_gap(plan, "blocks from malloc in machine code are not checked");
}

/* The pass must leave nothing that points into its arena. The next one then finds that memory in the cache. */
static void run_with_scratch(gs_sass_state *state, gs_arena *scratch, void (*pass)(gs_sass_state *))
{
    gs_arena *lasting = state->arena;
    state->arena = scratch;
    pass(state);
    state->arena = lasting;
    gs_arena_release(scratch);
}

static bool analyse(gs_sass_state *state, gs_arena *scratch, gs_problem *problem)
{
    state->steps = GS_NEW_UNZEROED(state->arena, gs_sass_step, state->flow.count);
    /* C does not allow even zero to be added to a null pointer, so empty lists point somewhere. */
    gs_sass_step empty = {.writes = GS_NEW(state->arena, gs_pointer_write, 1),
                          .checks = GS_NEW(state->arena, gs_sass_check, 1)};
    for (size_t i = 0; i < state->flow.count; i++)
        state->steps[i] = empty;
    if (!gs_sass_find_frames(state, problem) || !gs_sass_find_liveness(state, problem))
        return false;
    state->shared =
        (gs_shared_extent){.static_bytes = state->flow.kernel->static_shared_bytes, .has_dynamic_part = true};
    if (!state->variant->has_no_checks)
        gs_sass_list_checks(state);
    gs_sass_find_inputs(state);
    run_with_scratch(state, scratch, gs_sass_find_origins);
    if (!state->variant->stand_in)
        run_with_scratch(state, scratch, gs_sass_find_dependence);
    else if (!gs_sass_match_model(state, problem))
        return false;
    gs_sass_assign_slots(state);
    if (state->variant->stand_in && !gs_sass_match_roots(state, problem))
        return false;
    gs_sass_assign_sites(state);
    gs_sass_find_aborts(state);
    gs_sass_find_live_at_patches(state);
    run_with_scratch(state, scratch, gs_sass_find_pending);
    run_with_scratch(state, scratch, gs_sass_find_polling);
    return true;
}

/* This is a function of its own because a longjmp leaves the locals of setjmp's caller undefined. */
static bool try_rewrite(rewrite_job *job)
{
    gs_sass_state *state = &job->state;
    if (setjmp(*state->arena->on_exhausted))
        return gs_fail(job->problem, "there is not enough memory to rewrite it");
    if (!gs_kernel_code_read(state->arena, job->original, job->name, &job->kernel, job->problem) ||
        !gs_sass_flow_read(state->arena, &job->kernel, &state->flow, job->problem))
        return false;
    describe_kernel(&job->kernel, state->plan);
    gs_kernel_edit edit;
    return analyse(state, &job->scratch, job->problem) && gs_sass_patch(state, &edit, job->problem) &&
           gs_cubin_write(&state->plan->arena, &job->kernel, &edit, job->cubin, job->bindings, job->problem);
}

bool gs_rewrite_machine_code(const gs_cubin_index *original, const char *kernel, const gs_variant *variant,
                             gs_text *cubin, const gs_cubin_bindings **bindings, gs_plan *plan, gs_problem *problem)
{
    jmp_buf on_exhausted;
    gs_arena arena = {.limit_bytes = MAX_WORKING_BYTES, .on_exhausted = &on_exhausted};
    *plan = (gs_plan){.arena.on_exhausted = &on_exhausted};
    rewrite_job job = {{.arena = &arena, variant, plan}, .scratch = arena, original, kernel, cubin, bindings, problem};
    bool is_made = try_rewrite(&job);
    gs_arena_release(&job.scratch);
    gs_arena_release(&arena);
    plan->arena.on_exhausted = NULL;
    if (!is_made)
        gs_plan_release(plan);
    return is_made;
}

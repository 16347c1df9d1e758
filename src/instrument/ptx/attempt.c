#include "instrument/ptx/attempt.h"

#include <string.h>

#include "instrument/ptx/analysis/dispatch.h"

#define MAX_WORKING_BYTES ((size_t)2 << 30)

const gs_ptx_function *gs_kernel_named(const gs_ptx_module *module, const char *name, gs_problem *problem)
{
    const gs_ptx_function *function = gs_string_map_get(&module->function_by_name, name, strlen(name));
    if (function && function->is_kernel && function->has_body)
        return function;
    gs_fail(problem, "its module's PTX does not define it");
    return NULL;
}

uint32_t gs_version_to_write(const gs_ptx_module *module, uint32_t wanted, uint32_t least)
{
    if (wanted)
        return wanted;
    return module->version > least ? module->version : least;
}

/* This is a function of its own because a longjmp leaves the locals of setjmp's caller undefined. */
static bool try_twin(gs_rewrite_state *twin, const gs_ptx_function *kernel, gs_text *out, gs_twin_writer *write,
                     void *context)
{
    static const char no_memory[] = "there is not enough memory to rewrite it";
    if (setjmp(twin->on_refusal))
        return false;
    if (setjmp(*twin->arena->on_exhausted))
        return gs_fail(twin->problem, no_memory);
    write(twin, kernel, out, context);
    return !out->failed || gs_fail(twin->problem, no_memory);
}

bool gs_attempt_twin(gs_rewrite_state *twin, const gs_ptx_function *kernel, gs_text *out, gs_twin_writer *write,
                     void *context)
{
    jmp_buf on_exhausted;
    gs_arena arena = {.limit_bytes = MAX_WORKING_BYTES, .on_exhausted = &on_exhausted};
    *twin->plan = (gs_plan){.arena.on_exhausted = &on_exhausted};
    twin->arena = &arena;
    bool made = try_twin(twin, kernel, out, write, context);
    gs_release_dispatchers(twin);
    gs_arena_release(&arena);
    twin->arena = NULL;
    twin->plan->arena.on_exhausted = NULL;
    if (!made)
        gs_plan_release(twin->plan);
    return made;
}

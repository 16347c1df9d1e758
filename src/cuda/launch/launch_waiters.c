#include "cuda/launch/launch_waiters.h"

#include "cuda/allocator/slots.h"
#include "cuda/kernels/kernel_table.h"
#include "cuda/kernels/rewriters.h"
#include "cuda/launch/kernel_families.h"
#include "cuda/objects/objects.h"
#include "events/sender.h"

static bool points_to_host_memory(const gs_plan *plan, const gs_bounds *bounds)
{
    for (size_t i = 0; bounds && i < plan->inputs.count; i++) {
        gs_object object;
        if (!plan->inputs.items[i].is_in_table && !gs_is_tagged(bounds[i].pointer) &&
            gs_objects_find(bounds[i].pointer, &object) &&
            (object.kind == GS_OBJECT_PINNED || object.kind == GS_OBJECT_REGISTERED ||
             object.kind == GS_OBJECT_MANAGED))
            return true;
    }
    return false;
}

static bool reaches_only_arguments(const gs_plan *plan)
{
    GS_EACH (const gs_plan_input, input, plan->inputs)
        if (input->variable && !input->is_constant)
            return false;
    return !plan->uses_table;
}

/* A polling grid that leaves most of the device empty is probably there to wait, and not to compute. */
gs_waiter gs_waiter_of_kernel(const gs_device *device, const CUlaunchConfig *config, const gs_plan *plan,
                              const gs_bounds *bounds, uint32_t registers)
{
    gs_waiter waiter = {GS_WAITER_OPAQUE,
                        .blocks = gs_waiter_blocks(device, gs_block_count(config), gs_threads_per_block(config)),
                        .is_register_bound = true};
    if (plan) {
        waiter.kind = GS_WAITER_POLLING;
        bool sees_host = points_to_host_memory(plan, bounds);
        waiter.may_wait_for_host = !gs_blocks_crowd(device, gs_block_count(config)) || sees_host;
        waiter.is_self_contained = bounds && !sees_host && reaches_only_arguments(plan);
        waiter.is_register_bound = gs_is_register_bound(device, registers);
    }
    return waiter;
}

bool gs_launch_is_waiter(const gs_launch *launch, gs_waiter *waiter)
{
    bool is_kernel_handle;
    gs_function *function = gs_modules_find_function(launch->function, &is_kernel_handle);
    gs_context *context = gs_context_current();
    if (!context)
        return false;
    bool may_have_twin = function && gs_sender_settings()->rewrite_kernels &&
                         gs_rewriters_may_apply(function->module, context->device.capability);
    gs_kernel *kernel = may_have_twin ? gs_kernel_lock(context, function, launch->function, is_kernel_handle) : NULL;
    const gs_plan *plan = NULL;
    uint32_t registers = 0;
    if (kernel) {
        const gs_loaded_twin *usual =
            kernel->outline ? kernel->outline : gs_kernel_loaded_twin(kernel, (gs_variant){0});
        plan = usual ? &usual->plan : NULL;
        registers = kernel->resources.registers;
        gs_kernel_unlock(kernel);
    }
    *waiter = gs_waiter_of_kernel(&context->device, &launch->config, plan, NULL, registers);
    waiter->is_programs_own = !function || !function->module->is_vendors;
    waiter->ends_by_itself = gs_ends_by_itself(function);
    return gs_kernel_may_wait(plan);
}

/* A launch can wait for a waiter that ends by itself, and then compile only its own twin. */
static bool justifies_compiling(const gs_context *context, const gs_waiter *waiter, CUstream stream)
{
    enum { LITTLE_COMPILING_NS = 200000000 };
    if (waiter->ends_by_itself || gs_ends_by_itself(waiter->function))
        return false;
    if (!waiter->is_self_contained || !waiter->function)
        return true;
    if (gs_keeps_to_itself(waiter->function->name))
        return false;
    /* With no stream beside it, nothing but its own blocks should set its flags. */
    return gs_stream_may_be_joined(stream) || context->visited.deferred_ns <= LITTLE_COMPILING_NS;
}

gs_waiter_queue *gs_launch_begin_waiter(gs_context *context, CUstream stream, gs_waiter waiter)
{
    if (!context)
        return NULL;
    gs_driver_scope scope = waiter.home ? gs_driver_scope_enter(context->handle) : (gs_driver_scope){0};
    if (waiter.kind == GS_WAITER_POLLING && !gs_is_legacy_stream(stream) &&
        gs_blocks_crowd(&context->device, waiter.blocks))
        gs_kernels_expect_crowd(context);
    if (waiter.kind == GS_WAITER_OPAQUE)
        gs_kernels_note_unread(context);
    /* Frameworks preload many kernels, and launch library kernels in between. Those do not justify compiling every
     * preloaded kernel. */
    gs_kernels_load_ahead(context, waiter.kind != GS_WAITER_OPAQUE || !gs_is_legacy_stream(stream),
                          gs_kernels_are_deferred(context) && justifies_compiling(context, &waiter, stream));
    gs_waiter_queue *queue = gs_waiter_begin(context, stream, waiter);
    if (waiter.home)
        gs_driver_scope_leave(scope);
    return queue;
}

gs_waiter_queue *gs_launch_begin_unread(CUstream stream, const CUlaunchConfig *config)
{
    gs_waiter waiter = {.kind = GS_WAITER_OPAQUE, .is_register_bound = true};
    gs_context *context = gs_context_of_stream(stream, &waiter.home);
    if (context)
        waiter.blocks = config
                            ? gs_waiter_blocks(&context->device, gs_block_count(config), gs_threads_per_block(config))
                            : context->device.multiprocessors;
    return gs_launch_begin_waiter(context, stream, waiter);
}

gs_waiter_queue *gs_launch_begin_host_function(CUstream stream, const void *function)
{
    if (gs_captures_may_exist && gs_driver_is_capturing(stream))
        return NULL;
    gs_waiter waiter = {GS_WAITER_STREAM_WAIT, .may_wait_for_host = true};
    gs_context *context = gs_context_of_stream(stream, &waiter.home);
    waiter.ends_by_itself =
        function && context && gs_kernels_are_deferred(context) && gs_host_function_ends_by_itself(function);
    return gs_launch_begin_waiter(context, stream, waiter);
}

gs_waiter_queue *gs_launch_begin_stream_wait(CUstream stream)
{
    return gs_launch_begin_host_function(stream, NULL);
}

#include "cuda/kernels/kernel_table.h"

#include "cuda/guard/guard.h"
#include "cuda/kernels/proofs.h"
#include "cuda/kernels/rewriters.h"
#include "cuda/kernels/stand_ins.h"
#include "events/sender.h"
#include "runtime/hot_memory.h"
#include "runtime/memo.h"
#include "runtime/selection.h"

enum { FEW_KERNELS = 16 };

static gs_striped_lock lock = {.rank = GS_RANK_KERNEL_TABLE}; /* for each context's map */

static gs_kernel *find_or_add(gs_context *context, gs_function *function)
{
    gs_map *map = &context->visited.kernels;
    gs_kernel *kernel = gs_map_get(map, (uintptr_t)function);
    if (!kernel)
        gs_lock_upgrade(&lock);
    kernel = kernel ? kernel : gs_map_get(map, (uintptr_t)function);
    if (kernel)
        return kernel;
    kernel = gs_hot_alloc(sizeof *kernel);
    if (!kernel || !gs_map_put(map, (uintptr_t)function, kernel)) {
        gs_hot_free(kernel, sizeof *kernel);
        return NULL;
    }
    *kernel = (gs_kernel){.lock.rank = GS_RANK_ONE_KERNEL, .context = context, .function = function};
    return kernel;
}

gs_kernel *gs_kernel_lock(gs_context *context, gs_function *function, void *handle, bool is_kernel_handle)
{
    gs_kernel *kernel = (gs_kernel *)gs_memo_get(&context->visited.kernels, handle);
    if (!kernel) {
        gs_lock_to_read(&lock);
        kernel = find_or_add(context, function);
        gs_memo_put(&context->visited.kernels, handle, (uintptr_t)kernel);
        gs_unlock(&lock);
    }
    if (!kernel)
        return NULL;
    gs_prefetch(kernel, offsetof(gs_kernel, variants[1]));
    gs_lock_to_read(&kernel->lock);
    if (gs_kernel_read_original(kernel, handle, is_kernel_handle))
        return kernel;
    gs_kernel_unlock(kernel);
    return NULL;
}

void gs_kernel_preload(void *handle)
{
    bool is_kernel_handle;
    gs_function *function = gs_modules_find_function(handle, &is_kernel_handle);
    const gs_settings *settings = gs_sender_settings();
    gs_context *context =
        function && !settings->records && gs_is_selected_kernel(function->name) ? gs_context_current() : NULL;
    bool may_have_twin =
        context && settings->rewrite_kernels && gs_rewriters_may_apply(function->module, context->device.capability);
    gs_kernel *kernel = may_have_twin ? gs_kernel_lock(context, function, handle, is_kernel_handle) : NULL;
    bool has_twin = false;
    if (kernel) {
        has_twin = gs_kernel_preload_twin(kernel);
        gs_kernel_unlock(kernel);
    }
    if (context && !kernel)
        gs_kernels_note_unread(context);
    if (context && !has_twin)
        gs_guard_prepare(context, GS_WAIT_NEVER);
}

void gs_kernels_expect_crowd(gs_context *context)
{
    gs_lock_to_read(&lock);
    const gs_map *map = &context->visited.kernels;
    bool is_due =
        map->count <= FEW_KERNELS && atomic_exchange(&context->state.kernels_at_last_crowd, map->count) != map->count;
    for (size_t i = 0; is_due && i < map->capacity; i++) {
        gs_kernel *kernel = map->entries[i].value;
        if (kernel)
            gs_kernel_expect_crowd(kernel);
    }
    gs_unlock(&lock);
}

static void load_ahead(gs_kernel *kernel, bool prepares, bool loads_deferred)
{
    if (kernel->deferred_ns && !loads_deferred)
        gs_kernel_put_off_preparing(kernel);
    else if (kernel->deferred_ns && gs_stand_in_prepare(kernel))
        return;
    else if (prepares && (kernel->is_unprepared || kernel->preparing_is_put_off))
        gs_kernel_prepare(kernel);
    else if (kernel->deferred_ns)
        gs_kernel_load_deferred(kernel);
}

void gs_kernels_load_ahead(gs_context *context, bool prepares, bool loads_deferred)
{
    if (!(loads_deferred || (prepares && context->visited.unprepared_kernels)) ||
        !gs_waiters_exclude(context, GS_WAIT_BRIEFLY))
        return;
    gs_lock_to_read(&lock);
    const gs_map *map = &context->visited.kernels;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            load_ahead(map->entries[i].value, prepares, loads_deferred);
    gs_unlock(&lock);
    gs_waiters_admit(context);
}

static void release(gs_kernel *kernel, gs_context *context)
{
    gs_stand_ins_release(kernel, context);
    gs_proofs_release(kernel, context);
    gs_kernel_release_twins(kernel, context);
    gs_hot_free(kernel, sizeof *kernel);
}

void gs_kernels_drop_module(const gs_module *module)
{
    for (gs_context *context = gs_context_next(NULL); context; context = gs_context_next(context)) {
        for (size_t i = 0; i < module->functions.capacity; i++) {
            const gs_function *function = module->functions.entries[i].value;
            gs_lock_to_write(&lock);
            gs_memo_forget();
            gs_kernel *kernel = gs_map_remove(&context->visited.kernels, (uintptr_t)function);
            gs_unlock(&lock);
            if (kernel)
                release(kernel, context);
        }
    }
}

static bool take_orphan(void *kernel, void *unused)
{
    (void)unused;
    release(kernel, NULL);
    return true;
}

void gs_kernels_drop_context(gs_context *context)
{
    gs_lock_to_write(&lock);
    gs_memo_forget();
    gs_map orphans = context->visited.kernels;
    context->visited.kernels = (gs_map){0};
    gs_unlock(&lock);
    gs_map_sweep(&orphans, take_orphan, NULL);
    gs_map_release(&orphans);
}

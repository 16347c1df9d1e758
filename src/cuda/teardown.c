#include "cuda/teardown.h"

#include "cuda/bounds/snapshots.h"
#include "cuda/context/shared_maps.h"
#include "cuda/faults/faults.h"
#include "cuda/graphs/graphs.h"
#include "cuda/guard/guard.h"
#include "cuda/kernels/kernel_table.h"
#include "cuda/launch/async_free_races.h"
#include "cuda/memory/ipc.h"
#include "cuda/memory/memory.h"
#include "cuda/objects/leaks.h"
#include "cuda/recorder/recorder.h"
#include "events/sender.h"
#include "runtime/work_queue.h"

void gs_teardown_module(const void *handle)
{
    gs_module *module = gs_modules_detach(handle);
    if (module) {
        gs_objects_forget_owned(handle);
        gs_uses_detach(module);
        gs_graphs_forget_plans();
        gs_kernels_drop_module(module);
        gs_module_release(module);
    }
}

void gs_teardown_prepare(CUcontext handle)
{
    gs_context *context = gs_context_find(handle);
    if (context) {
        gs_work_finish(GS_WORK_COMPILATION);
        gs_faults_before_end(context, "cuCtxDestroy");
        gs_memory_release_pooled();
        if (gs_sender_settings()->records)
            gs_recorder_leave_context(context);
    }
}

void gs_teardown_context(CUcontext handle)
{
    if (handle)
        gs_order_forget_context(handle);
    gs_context *context = gs_context_find(handle);
    if (context) {
        context->is_gone = true;
        gs_uses_detach(NULL);
        gs_graphs_forget_plans();
        gs_kernels_drop_context(context);
        gs_waiters_drop_context(context);
        gs_faults_drop_context(context);
        gs_objects_forget_owned(context);
        gs_shared_map_drop(context);
        gs_snapshots_drop_context(context);
        gs_guard_drop_context(context);
        gs_leaks_report(context);
        gs_ipc_drop_context(context);
        gs_memory_drop_context(context);
        gs_context_vacate(context);
    }
    if (handle)
        gs_modules_drop_context(handle);
}

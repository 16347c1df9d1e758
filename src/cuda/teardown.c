#include "cuda/teardown.h"

#include "cuda/faults.h"
#include "cuda/kernels.h"
#include "cuda/leaks.h"
#include "cuda/memory.h"

void gs_teardown_module(const void *handle)
{
    gs_module *module = gs_modules_detach(handle);
    if (module) {
        gs_objects_forget_owned(handle);
        gs_kernels_drop_module(module);
        gs_module_release(module);
    }
}

void gs_teardown_prepare(CUcontext handle)
{
    gs_context *context = gs_context_find(handle);
    if (context)
        gs_faults_before_end(context, "cuCtxDestroy");
}

void gs_teardown_context(CUcontext handle)
{
    gs_context *context = gs_context_find(handle);
    if (context) {
        context->is_gone = true;
        gs_kernels_drop_context(context);
        gs_faults_drop_context(context);
        gs_leaks_report(context);
        gs_memory_drop_context(context);
        gs_context_vacate(context);
    }
    if (handle)
        gs_modules_drop_context(handle);
}

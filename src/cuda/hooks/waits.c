/* Calls after which the program may know that a kernel has finished. Its faults are reported before they return. */
#include "cuda/context/happens_before.h"
#include "cuda/faults/faults.h"
#include "cuda/guard/guard.h"
#include "cuda/hooks/hook.h"
#include "cuda/kernels/stack_room.h"
#include "cuda/memory/async_frees.h"
#include "cuda/memory/memory.h"

static CUresult after_wait(const char *call, CUresult result)
{
    gs_faults_after_wait(call, result);
    if (result == CUDA_SUCCESS) {
        gs_async_frees_finish();
        gs_memory_note_wait(true);
    }
    return gs_outcome_of(call, result);
}

#define WAIT_HOOK(name, parameters, arguments, passing)                                                                \
    GS_EXPORT CUresult name parameters                                                                                 \
    {                                                                                                                  \
        if (!gs_checking())                                                                                            \
            return gs_driver.name arguments;                                                                           \
        CUresult result = gs_driver.name arguments;                                                                    \
        if (result == CUDA_SUCCESS)                                                                                    \
            passing;                                                                                                   \
        return after_wait(#name, result);                                                                              \
    }

static void pass_event(CUevent event)
{
    gs_order_pass_event(event);
    gs_guard_pass_event(event);
}

static void pass_events(CUevent first, CUevent second)
{
    pass_event(first);
    pass_event(second);
}

static void pass_stream(CUstream stream)
{
    gs_order_pass_stream(stream);
    gs_guard_pass_stream(stream);
}

WAIT_HOOK(cuEventQuery, (CUevent event), (event), pass_event(event))
WAIT_HOOK(cuEventSynchronize, (CUevent event), (event), pass_event(event))
WAIT_HOOK(cuEventElapsedTime, (float *ms, CUevent start, CUevent end), (ms, start, end), pass_events(start, end))
WAIT_HOOK(cuEventElapsedTime_v2, (float *ms, CUevent start, CUevent end), (ms, start, end), pass_events(start, end))
WAIT_HOOK(cuStreamQuery, (CUstream stream), (stream), pass_stream(stream))
WAIT_HOOK(cuStreamQuery_ptsz, (CUstream stream), (stream), pass_stream(gs_per_thread(stream)))
WAIT_HOOK(cuStreamSynchronize, (CUstream stream), (stream), pass_stream(stream))
WAIT_HOOK(cuStreamSynchronize_ptsz, (CUstream stream), (stream), pass_stream(gs_per_thread(stream)))

static CUresult call_synchronize(const CUcontext *named)
{
    return named ? gs_driver.cuCtxSynchronize_v2(*named) : gs_driver.cuCtxSynchronize();
}

static CUresult synchronize(const CUcontext *named)
{
    if (!gs_checking())
        return call_synchronize(named);
    CUcontext handle = named ? *named : NULL;
    if (!handle)
        gs_driver.cuCtxGetCurrent(&handle);
    gs_context *context = gs_context_find(handle);
    uint64_t ticket = context ? gs_context_before_wait(context) : 0;
    CUresult result = call_synchronize(named);
    if (context && result == CUDA_SUCCESS) {
        gs_context_after_wait(context, ticket);
        gs_guard_pass_all(context);
        gs_stack_note_wait(context);
    }
    if (result == CUDA_SUCCESS)
        gs_order_pass_all();
    return after_wait("cuCtxSynchronize", result);
}

GS_EXPORT CUresult cuCtxSynchronize(void)
{
    return synchronize(NULL);
}

GS_EXPORT CUresult cuCtxSynchronize_v2(CUcontext context)
{
    return synchronize(&context);
}

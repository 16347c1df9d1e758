/* Calls after which the program may know that a kernel has finished. Its faults are reported before they return. */
#include "cuda/faults.h"
#include "cuda/hooks/hook.h"
#include "cuda/late_frees.h"

static CUresult after_wait(const char *call, CUresult result)
{
    gs_faults_after_wait(call, result);
    if (result == CUDA_SUCCESS)
        gs_late_frees_finish();
    return result;
}

#define WAIT_HOOK(name, type)                                                                                          \
    GS_EXPORT CUresult name(type subject)                                                                              \
    {                                                                                                                  \
        return gs_checking() ? after_wait(#name, gs_driver.name(subject)) : gs_driver.name(subject);                   \
    }

WAIT_HOOK(cuEventQuery, CUevent)
WAIT_HOOK(cuEventSynchronize, CUevent)
WAIT_HOOK(cuStreamQuery, CUstream)
WAIT_HOOK(cuStreamQuery_ptsz, CUstream)
WAIT_HOOK(cuStreamSynchronize, CUstream)
WAIT_HOOK(cuStreamSynchronize_ptsz, CUstream)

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
    if (context && result == CUDA_SUCCESS)
        gs_context_after_wait(context, ticket);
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

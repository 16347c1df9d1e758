#include "driver/streams.h"

#include <stdlib.h>

struct CUstream_st {
    CUgraph captured;
    unsigned flags;
    CUcontext context;
    unsigned long long id;
};

static _Atomic unsigned long long last_id;

static bool is_built_in(CUstream stream)
{
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

CUcontext context_of(CUstream stream)
{
    return is_built_in(stream) ? current_context() : stream->context;
}

CUgraph captured_graph(CUstream stream)
{
    return is_built_in(stream) ? NULL : stream->captured;
}

void set_captured_graph(CUstream stream, CUgraph graph)
{
    if (is_built_in(stream))
        vm_stop("capturing a default stream is not modelled");
    stream->captured = graph;
}

void stop_if_capturing(CUstream stream, const char *call)
{
    if (captured_graph(stream))
        vm_stop("capturing %s is not modelled", call);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    IN_CONTEXT();
    *stream = vm_zeroed(1, sizeof **stream);
    (*stream)->flags = flags;
    (*stream)->id = ++last_id;
    (*stream)->context = current_context();
    return CUDA_SUCCESS;
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags)
{
    stop_if_capturing(stream, "cuStreamGetFlags");
    *flags = is_built_in(stream) ? CU_STREAM_DEFAULT : stream->flags;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
    static _Thread_local unsigned long long own_id;
    stop_if_capturing(stream, "cuStreamGetId");
    own_id = own_id ? own_id : ++last_id;
    *id = !is_built_in(stream) ? stream->id : stream == CU_STREAM_PER_THREAD ? own_id : 0;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream)
{
    IN_STREAM(stream);
    if (is_built_in(stream))
        return CUDA_ERROR_INVALID_HANDLE;
    free(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    *context = context_of(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    IN_CONTEXT();
    *status = captured_graph(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    static _Thread_local CUstreamCaptureMode current = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CUstreamCaptureMode previous = current;
    current = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

static unsigned wait_count;

/* Nothing is ever queued, so this is how a test sees that a wait was made. */
__attribute__((visibility("default"))) unsigned emulator_stream_waits(void);
unsigned emulator_stream_waits(void)
{
    LOCKED();
    return wait_count;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    IN_STREAM(stream);
    wait_count++;
    return context_of(stream)->fatal_error;
}

CUresult cuStreamQuery(CUstream stream)
{
    return cuStreamSynchronize(stream);
}

/* An event has always happened, so it is only a handle. */
CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    IN_CONTEXT();
    (void)flags;
    *event = vm_zeroed(1, 1);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    free(event);
    return event ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    IN_STREAM(stream);
    return event ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuEventQuery(CUevent event)
{
    return cuEventRecord(event, NULL);
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    return is_context(context) ? cuEventRecord(event, NULL) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    (void)flags;
    return cuEventRecord(event, stream);
}

CUresult cuEventSynchronize(CUevent event)
{
    return cuEventQuery(event);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data)
{
    IN_STREAM(stream);
    function(data);
    return CUDA_SUCCESS;
}

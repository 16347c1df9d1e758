/* Calls that put the work of streams in order, and those whose order cannot be followed. */
#include "cuda/context/happens_before.h"
#include "cuda/context/waiters.h"
#include "cuda/guard/guard.h"
#include "cuda/hooks/hook.h"
#include "cuda/launch/foreign_events.h"
#include "cuda/launch/launch_waiters.h"
#include "cuda/launch/pool_races.h"
#include "cuda/memory/async_frees.h"
#include "cuda/objects/objects.h"

/* `effect` runs before the driver's call, since afterwards another thread could already depend on it. */
#define ORDER_HOOK(name, parameters, arguments, effect)                                                                \
    GS_EXPORT CUresult name parameters                                                                                 \
    {                                                                                                                  \
        if (gs_checking())                                                                                             \
            effect;                                                                                                    \
        return gs_driver.name arguments;                                                                               \
    }

/* The same, for a call that has a `stream` and a variant for per-thread streams. */
#define STREAM_HOOK(name, per_thread_name, parameters, arguments, effect)                                              \
    ORDER_HOOK(name, parameters, arguments, effect)                                                                    \
    ORDER_HOOK(per_thread_name, parameters, arguments, (stream = gs_per_thread(stream), effect))

/* The same, for a call after which the stream may be blocked until the program does something more. */
#define WAITING_HOOK(name, parameters, arguments, is_per_thread, effect, begin)                                        \
    GS_EXPORT CUresult name parameters                                                                                 \
    {                                                                                                                  \
        if (!gs_checking())                                                                                            \
            return gs_driver.name arguments;                                                                           \
        stream = is_per_thread ? gs_per_thread(stream) : stream;                                                       \
        effect;                                                                                                        \
        gs_waiter_queue *queue = begin;                                                                                \
        CUresult result = gs_driver.name arguments;                                                                    \
        gs_waiter_end(queue);                                                                                          \
        return result;                                                                                                 \
    }

#define STREAM_WAIT_HOOK(name, per_thread_name, parameters, arguments, effect)                                         \
    WAITING_HOOK(name, parameters, arguments, false, effect, gs_launch_begin_stream_wait(stream))                      \
    WAITING_HOOK(per_thread_name, parameters, arguments, true, effect, gs_launch_begin_stream_wait(stream))

#define HOST_FUNCTION_HOOK(name, per_thread_name, parameters, arguments)                                               \
    WAITING_HOOK(name, parameters, arguments, false, signal_and_wait(stream),                                          \
                 gs_launch_begin_host_function(stream, (const void *)function))                                        \
    WAITING_HOOK(per_thread_name, parameters, arguments, true, signal_and_wait(stream),                                \
                 gs_launch_begin_host_function(stream, (const void *)function))

/* An external record only adds a node to a capture, and leaves the event as it was. */
static void record(CUevent event, CUstream stream, unsigned flags)
{
    if (!(flags & CU_EVENT_RECORD_EXTERNAL)) {
        gs_async_frees_close(stream);
        gs_order_record(event, stream);
        gs_event_note_record(event, stream);
    }
    gs_guard_record_event(event, stream);
}

static void forget_event(CUevent event)
{
    gs_order_forget_event(event);
    gs_event_forget(event);
}

static void share_event(CUevent event)
{
    gs_order_give_up();
    gs_event_note_shared(event);
}

static void note_new_stream(unsigned flags)
{
    gs_waiters_note_new_stream(flags);
    gs_pool_races_note_new_stream();
}

/* clang-format off */
ORDER_HOOK(cuStreamCreate, (CUstream *stream, unsigned flags), (stream, flags), note_new_stream(flags))
ORDER_HOOK(cuStreamCreateWithPriority, (CUstream *stream, unsigned flags, int priority), (stream, flags, priority),
           note_new_stream(flags))
/* clang-format on */

GS_EXPORT CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    bool is_checking = gs_checking();
    CUresult result = gs_driver.cuEventCreate(event, flags);
    if (is_checking && result == CUDA_SUCCESS)
        gs_event_note_made(*event);
    return result;
}

GS_EXPORT CUresult cuIpcOpenEventHandle(CUevent *event, CUipcEventHandle handle)
{
    bool is_checking = gs_checking();
    CUresult result = gs_driver.cuIpcOpenEventHandle(event, handle);
    if (is_checking && result == CUDA_SUCCESS)
        share_event(*event);
    return result;
}

GS_EXPORT CUresult cuCtxWaitEvent(CUcontext context, CUevent event)
{
    if (!gs_checking())
        return gs_driver.cuCtxWaitEvent(context, event);
    gs_order_give_up();
    gs_waiter_queue *queue = gs_event_begin_context_wait(context, event);
    CUresult result = gs_driver.cuCtxWaitEvent(context, event);
    gs_waiter_end(queue);
    return result;
}

GS_EXPORT CUresult cuGreenCtxWaitEvent(CUgreenCtx green, CUevent event)
{
    CUcontext context;
    if (!gs_checking() || cuCtxFromGreenCtx(&context, green) != CUDA_SUCCESS)
        return gs_driver.cuGreenCtxWaitEvent(green, event);
    gs_order_give_up();
    gs_green_wait wait = gs_event_begin_green_wait(context, event);
    CUresult result = gs_driver.cuGreenCtxWaitEvent(green, event);
    gs_event_end_green_wait(wait);
    return result;
}

static void forget_stream(CUstream stream)
{
    gs_async_frees_close(stream);
    gs_waiters_release_stream(stream);
    gs_order_forget_stream(stream);
}

static void signal_and_wait(CUstream stream)
{
    gs_order_signal_unseen(stream);
    gs_order_wait_unseen(stream);
}

/* The driver attaches only whole allocations, and knows this one with its padding. */
static size_t attach(CUstream stream, CUdeviceptr address, size_t size_bytes)
{
    gs_object object;
    gs_order_enqueue(stream);
    bool is_whole = gs_objects_find(address, &object) && object.base == address && object.size_bytes == size_bytes;
    return is_whole ? size_bytes + object.padding_bytes : size_bytes;
}

#define PREFETCH_BATCH_HOOK(name)                                                                                      \
    STREAM_HOOK(name, name##_ptsz,                                                                                     \
                (CUdeviceptr * addresses, size_t * bytes, size_t count, CUmemLocation * places, size_t * place_starts, \
                 size_t place_count, unsigned long long flags, CUstream stream),                                       \
                (addresses, bytes, count, places, place_starts, place_count, flags, stream), gs_order_enqueue(stream))

/* clang-format off */
#define VALUE_HOOKS(hook, name, type, effect)                                                                          \
    hook(name, name##_ptsz, (CUstream stream, CUdeviceptr address, type value, unsigned flags),                        \
         (stream, address, value, flags), effect)                                                                      \
    hook(name##_v2, name##_v2_ptsz, (CUstream stream, CUdeviceptr address, type value, unsigned flags),                \
         (stream, address, value, flags), effect)

ORDER_HOOK(cuStreamDestroy_v2, (CUstream stream), (stream), forget_stream(stream))
ORDER_HOOK(cuEventDestroy_v2, (CUevent event), (event), forget_event(event))

STREAM_HOOK(cuEventRecord, cuEventRecord_ptsz,
            (CUevent event, CUstream stream), (event, stream), record(event, stream, 0))
STREAM_HOOK(cuEventRecordWithFlags, cuEventRecordWithFlags_ptsz,
            (CUevent event, CUstream stream, unsigned flags), (event, stream, flags), record(event, stream, flags))
WAITING_HOOK(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags), (stream, event, flags), false,
             gs_order_wait(stream, event), gs_event_begin_stream_wait(stream, event))
WAITING_HOOK(cuStreamWaitEvent_ptsz, (CUstream stream, CUevent event, unsigned flags), (stream, event, flags), true,
             gs_order_wait(stream, event), gs_event_begin_stream_wait(stream, event))

STREAM_HOOK(cuMemPrefetchAsync, cuMemPrefetchAsync_ptsz,
            (CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream),
            (address, bytes, device, stream), gs_order_enqueue(stream))
STREAM_HOOK(cuMemPrefetchAsync_v2, cuMemPrefetchAsync_v2_ptsz,
            (CUdeviceptr address, size_t bytes, CUmemLocation place, unsigned flags, CUstream stream),
            (address, bytes, place, flags, stream), gs_order_enqueue(stream))
STREAM_HOOK(cuMemDiscardBatchAsync, cuMemDiscardBatchAsync_ptsz,
            (CUdeviceptr *addresses, size_t *bytes, size_t count, unsigned long long flags, CUstream stream),
            (addresses, bytes, count, flags, stream), gs_order_enqueue(stream))
PREFETCH_BATCH_HOOK(cuMemPrefetchBatchAsync)
PREFETCH_BATCH_HOOK(cuMemDiscardAndPrefetchBatchAsync)
STREAM_HOOK(cuStreamAttachMemAsync, cuStreamAttachMemAsync_ptsz,
            (CUstream stream, CUdeviceptr address, size_t bytes, unsigned flags),
            (stream, address, bytes, flags), bytes = attach(stream, address, bytes))

HOST_FUNCTION_HOOK(cuLaunchHostFunc, cuLaunchHostFunc_ptsz,
                   (CUstream stream, CUhostFn function, void *data), (stream, function, data))
HOST_FUNCTION_HOOK(cuLaunchHostFunc_v2, cuLaunchHostFunc_v2_ptsz,
                   (CUstream stream, CUhostFn function, void *data, unsigned mode),
                   (stream, function, data, mode))
HOST_FUNCTION_HOOK(cuStreamAddCallback, cuStreamAddCallback_ptsz,
                   (CUstream stream, CUstreamCallback function, void *data, unsigned flags),
                   (stream, function, data, flags))

VALUE_HOOKS(STREAM_HOOK, cuStreamWriteValue32, cuuint32_t, gs_order_signal_unseen(stream))
VALUE_HOOKS(STREAM_HOOK, cuStreamWriteValue64, cuuint64_t, gs_order_signal_unseen(stream))
VALUE_HOOKS(STREAM_WAIT_HOOK, cuStreamWaitValue32, cuuint32_t, gs_order_wait_unseen(stream))
VALUE_HOOKS(STREAM_WAIT_HOOK, cuStreamWaitValue64, cuuint64_t, gs_order_wait_unseen(stream))
STREAM_WAIT_HOOK(cuStreamBatchMemOp, cuStreamBatchMemOp_ptsz,
                 (CUstream stream, unsigned count, CUstreamBatchMemOpParams *operations, unsigned flags),
                 (stream, count, operations, flags), signal_and_wait(stream))
STREAM_WAIT_HOOK(cuStreamBatchMemOp_v2, cuStreamBatchMemOp_v2_ptsz,
                 (CUstream stream, unsigned count, CUstreamBatchMemOpParams *operations, unsigned flags),
                 (stream, count, operations, flags), signal_and_wait(stream))

STREAM_HOOK(cuSignalExternalSemaphoresAsync, cuSignalExternalSemaphoresAsync_ptsz,
            (const CUexternalSemaphore *semaphores, const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS *values, unsigned count,
             CUstream stream),
            (semaphores, values, count, stream), gs_order_signal_unseen(stream))
STREAM_WAIT_HOOK(cuWaitExternalSemaphoresAsync, cuWaitExternalSemaphoresAsync_ptsz,
                 (const CUexternalSemaphore *semaphores, const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS *values,
                  unsigned count, CUstream stream),
                 (semaphores, values, count, stream), gs_order_wait_unseen(stream))

ORDER_HOOK(cuIpcGetEventHandle, (CUipcEventHandle *handle, CUevent event), (handle, event), share_event(event))
ORDER_HOOK(cuCtxRecordEvent, (CUcontext context, CUevent event), (context, event), gs_order_give_up())
ORDER_HOOK(cuGreenCtxRecordEvent, (CUgreenCtx context, CUevent event), (context, event), gs_order_give_up())
/* clang-format on */

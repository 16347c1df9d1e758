/* The beginning and end of a stream capture. In between, a pool's suballocations belong to the graph. */
#include "cuda/context/happens_before.h"
#include "cuda/context/waiters.h"
#include "cuda/faults/checkpoint.h"
#include "cuda/hooks/hook.h"
#include "cuda/launch/captured_calls.h"
#include "cuda/memory/async_frees.h"
#include "cuda/objects/suballocations.h"
#include "runtime/send_error.h"

static void count_capture(int change)
{
    if (!gs_checking())
        return;
    gs_checkpoint_count_capture(change);
    gs_async_frees_count_capture(change);
}

static void expect_capture(CUstream stream)
{
    gs_driver_open();
    gs_driver_expect_capture();
    count_capture(1);
    if (gs_checking())
        gs_waiters_release_stream(stream);
}

static CUresult note_beginning(CUresult result)
{
    if (result == CUDA_SUCCESS) {
        gs_captured_blocks_note_capture();
        gs_suballocations_note_capture(true);
    } else {
        count_capture(-1);
    }
    return result;
}

/* The work runs when a graphics API submits it, which cannot be seen. */
static CUresult note_graphics_capture(CUresult result)
{
    static atomic_bool gap_is_sent;
    if (result != CUDA_SUCCESS)
        count_capture(-1);
    if (result == CUDA_SUCCESS && gs_checking()) {
        gs_order_give_up();
        gs_send_gap_once(
            &gap_is_sent,
            (gs_gap_event){.reason =
                               "work was captured into a command list of a graphics API, where gpusan cannot follow it",
                           .way = GS_WAY_UNCHECKED});
    }
    return result;
}

/* The capture also ends if the call fails, so ask the driver whether it has. */
static CUresult end_capture(__typeof__(cuStreamEndCapture) *end, CUstream stream, CUstream meant, CUgraph *graph)
{
    bool was_capturing = gs_driver_is_capturing(meant);
    uint64_t capture = gs_captured_calls_before_end(meant);
    CUresult result = end(stream, graph);
    if (was_capturing && !gs_driver_is_capturing(meant)) {
        gs_captured_calls_end(capture, result == CUDA_SUCCESS && graph ? *graph : NULL);
        gs_suballocations_note_capture(false);
        count_capture(-1);
    }
    return result;
}

#define BEGINNING_HOOKS(suffix)                                                                                        \
    GS_EXPORT CUresult cuStreamBeginCapture##suffix(CUstream stream)                                                   \
    {                                                                                                                  \
        expect_capture(stream);                                                                                        \
        return note_beginning(gs_driver.cuStreamBeginCapture##suffix(stream));                                         \
    }                                                                                                                  \
    GS_EXPORT CUresult cuStreamBeginCapture_v2##suffix(CUstream stream, CUstreamCaptureMode mode)                      \
    {                                                                                                                  \
        expect_capture(stream);                                                                                        \
        return note_beginning(gs_driver.cuStreamBeginCapture_v2##suffix(stream, mode));                                \
    }                                                                                                                  \
    GS_EXPORT CUresult cuStreamBeginCaptureToGraph##suffix(CUstream stream, CUgraph graph, const CUgraphNode *nodes,   \
                                                           const CUgraphEdgeData *edges, size_t count,                 \
                                                           CUstreamCaptureMode mode)                                   \
    {                                                                                                                  \
        expect_capture(stream);                                                                                        \
        return note_beginning(                                                                                         \
            gs_driver.cuStreamBeginCaptureToGraph##suffix(stream, graph, nodes, edges, count, mode));                  \
    }                                                                                                                  \
    GS_EXPORT CUresult cuStreamBeginRecaptureToGraph##suffix(CUstream stream, CUstreamCaptureMode mode, CUgraph graph, \
                                                             CUgraphRecaptureCallback callback, void *data)            \
    {                                                                                                                  \
        expect_capture(stream);                                                                                        \
        return note_beginning(gs_driver.cuStreamBeginRecaptureToGraph##suffix(stream, mode, graph, callback, data));   \
    }                                                                                                                  \
    GS_EXPORT CUresult cuStreamBeginCaptureToCig##suffix(CUstream stream, struct CUstreamCigCaptureParams_st *target)  \
    {                                                                                                                  \
        expect_capture(stream);                                                                                        \
        return note_graphics_capture(gs_driver.cuStreamBeginCaptureToCig##suffix(stream, target));                     \
    }

BEGINNING_HOOKS()
BEGINNING_HOOKS(_ptsz)

GS_EXPORT CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    gs_driver_open();
    return end_capture(gs_driver.cuStreamEndCapture, stream, stream, graph);
}

GS_EXPORT CUresult cuStreamEndCapture_ptsz(CUstream stream, CUgraph *graph)
{
    gs_driver_open();
    return end_capture(gs_driver.cuStreamEndCapture_ptsz, stream, gs_per_thread(stream), graph);
}

/* captured_calls.h: the ranges of pools' blocks that calls of NVIDIA's libraries were given during a capture. The
 * graph's nodes do not show them, since those kernels cannot be read. Thread-safe. */
#ifndef GS_CUDA_LAUNCH_CAPTURED_CALLS_H
#define GS_CUDA_LAUNCH_CAPTURED_CALLS_H
#include "cuda/launch/races.h"
#include "cuda/objects/captured_blocks.h"

/* A list of these is a gs_text, and holds a reference to each block. */
typedef struct {
    const char *call;
    gs_access access;
    gs_stack_id stack;
    uint64_t address, size_bytes;
    gs_captured_block *block;
} gs_captured_call;

static inline size_t gs_captured_call_count(const gs_text *calls)
{
    return calls->length / sizeof(gs_captured_call);
}

static inline const gs_captured_call *gs_captured_call_at(const gs_text *calls, size_t index)
{
    return (const gs_captured_call *)(const void *)calls->bytes + index;
}

/* The stream must be capturing. */
void gs_captured_calls_add(CUstream stream, const gs_use *use);
/* Call the first before the stream's capture ends, and give its result to the second. `graph` is NULL if it failed. */
uint64_t gs_captured_calls_before_end(CUstream stream);
void gs_captured_calls_end(uint64_t capture, CUgraph graph);
void gs_captured_calls_forget(CUgraph graph);

/* Returns a new list, which is empty if the graph has gained or lost nodes since its capture. */
gs_text gs_captured_calls_of(CUgraph graph);
void gs_captured_calls_release(gs_text *calls);
#endif

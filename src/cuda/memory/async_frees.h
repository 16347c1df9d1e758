/* async_frees.h: cuMemFreeAsync. Later work may not use the object, but its memory and its entry in the bounds table
 * stay until its stream has reached the free. Thread-safe. */
#ifndef GS_CUDA_MEMORY_ASYNC_FREES_H
#define GS_CUDA_MEMORY_ASYNC_FREES_H
#include "cuda/context/context.h"
#include "cuda/objects/objects.h"

/* The stream must not be capturing. Returns the driver's answer. */
CUresult gs_async_frees_add(const gs_object *object, CUstream stream);
/* Marks the end of the frees in the stream so far. Call it just before the program records an event there or destroys
 * the stream, and when the stream needs their memory. */
void gs_async_frees_close(CUstream stream);
/* Call it with 1 before a capture begins, and with -1 when that has ended. */
void gs_async_frees_count_capture(int change);
/* Completes some frees that their streams have reached, without waiting. Returns whether there were any. */
bool gs_async_frees_finish(void);
/* Completes all the frees that it can, and hands the remaining untagged ones to the driver. */
bool gs_async_frees_release(void);

void gs_async_frees_drop_context(const gs_context *context);
#endif

/* recorder.h: what the hooks call under `gpusan trace`, and only then. Thread-safe. */
#ifndef GS_CUDA_RECORDER_RECORDER_H
#define GS_CUDA_RECORDER_RECORDER_H
#include "cuda/launch/launch.h"
#include "cuda/memory/copies.h"
#include "cuda/objects/objects.h"

/* Replaces the program's launch. */
CUresult gs_recorder_launch(const gs_launch *launch);

/* Call these two after the driver's call has succeeded, even during a capture. A per-thread stream must be passed as
 * CU_STREAM_PER_THREAD. */
void gs_recorder_note_graph(CUstream stream);
void gs_recorder_note_transfer(const gs_transfer *transfer);

/* Records that the object was allocated (`has_come`) or freed. The caller may hold the objects' lock. */
void gs_recorder_note_object(const gs_object *object, bool has_come);

/* Call before the context is destroyed. */
void gs_recorder_leave_context(const struct gs_context *context);
#endif

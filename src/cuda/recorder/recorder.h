/* recorder.h: what the hooks call under `gpusan trace`, and only then. Thread-safe. */
#ifndef GS_CUDA_RECORDER_RECORDER_H
#define GS_CUDA_RECORDER_RECORDER_H
#include "cuda/launch/launch.h"
#include "cuda/memory/copies.h"
#include "cuda/objects/objects.h"

/* Stands in for the program's launch. */
CUresult gs_recorder_launch(const gs_launch *launch);

/* These two follow a call that has succeeded, even during a capture. A per-thread stream is spelled out. */
void gs_recorder_note_graph(CUstream stream);
void gs_recorder_note_transfer(const gs_transfer *transfer);

/* The object has come or gone. The objects may be locked. */
void gs_recorder_note_object(const gs_object *object, bool has_come);

/* For when the context is about to go. */
void gs_recorder_leave_context(const struct gs_context *context);
#endif

/* subject.h: which process and GPU are traced, and how trace items are sent. A trace covers the first process that
 * uses a GPU, and the first GPU that it uses. Thread-safe. */
#ifndef GS_CUDA_RECORDER_SUBJECT_H
#define GS_CUDA_RECORDER_SUBJECT_H
#include "cuda/context/context.h"
#include "cuda/objects/objects.h"
#include "trace/trace.h"

/* The first call decides. `context` is NULL if none is current. */
bool gs_is_traced_process(const gs_context *context);
bool gs_is_traced_device(const gs_context *context);
/* False for the host's memory, and another GPU's. */
bool gs_is_traced_memory(const gs_object *object);

void gs_send_item(const gs_trace_item *item);
/* Marks the place of an item that could not be made. */
void gs_send_loss(void);
#endif

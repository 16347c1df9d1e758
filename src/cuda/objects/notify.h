/* notify.h: turns an error and its CUDA object into an event. Thread-safe, and leaves errno alone. */
#ifndef GS_CUDA_OBJECTS_NOTIFY_H
#define GS_CUDA_OBJECTS_NOTIFY_H
#include "cuda/objects/objects.h"
#include "runtime/send_error.h"

/* As reports spell it, or NULL. */
const char *gs_pool_name(const gs_object *object);

/* Adds the host stack, and the object unless that is NULL. A driver's `call` may have its suffixes. */
void gs_send_object_error(gs_error_event error, const gs_object *object, gs_stack_id stack);
/* The same with more stacks. */
void gs_send_object_error_with(gs_error_event error, const gs_object *object, gs_error_stacks stacks);
#endif

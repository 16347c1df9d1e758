/* notify.h: turns what this library knows into events. Thread-safe, and leaves errno alone. */
#ifndef GS_NOTIFY_H
#define GS_NOTIFY_H
#include <stdatomic.h>

#include "cuda/objects.h"

/* Adds the host stack, and the object unless that is NULL. `call` may be an exported name, with its suffixes. */
void gs_notify_error(gs_error_event error, const gs_object *object, gs_stack_id stack);

void gs_notify_gap(gs_gap_event gap);
void gs_notify_gap_once(atomic_bool *is_sent, gs_gap_event gap);
#endif

/* checks.h: a check compares the red zones of some objects with their pattern, repairs them, and reads the queue's
 * report buffer. It is enqueued behind the kernels. Its results are collected by a callback or by a wait, whichever
 * comes first. Only gs_cl_checks_await blocks on the program's commands. */
#ifndef GS_OPENCL_GUARD_CHECKS_H
#define GS_OPENCL_GUARD_CHECKS_H
#include "opencl/objects/objects.h"
#include "opencl/objects/queues.h"

typedef struct {
    gs_cl_object *object;
    gs_cl_suspect suspect; /* under the lock */
    bool is_pinned;
    unsigned char *slot; /* on the device, only the first of a batch has one */
    size_t freed_bytes;  /* if not 0, the slot holds this much of a freed block in place of its zones */
    size_t freed_offset;
} gs_cl_item;

typedef struct gs_cl_check {
    gs_cl_queue *queue;
    gs_cl_context *context;
    cl_event done;
    cl_event follows;       /* the event of the last launch before it, or NULL; only ever compared */
    bool is_adjacent;       /* no other command lies between that launch and the check */
    bool was_idle;          /* every launch before it had finished */
    size_t items_on_device; /* the device compares this many items from the start, and the host the rest */
    gs_cl_tally launches;
    gs_cl_key_list keys;
    uint64_t enqueued_us;

    /* Under the lock. */
    unsigned references;
    bool is_awaited;
    struct gs_cl_check *next;

    bool has_report; /* the last item is the queue's report buffer */
    size_t count;
    gs_cl_item items[];
} gs_cl_check;

/* Returns NULL if too many objects are waiting to be collected. */
gs_cl_check *gs_cl_check_new_locked(gs_cl_queue *queue, size_t capacity);
/* Takes over one of the object's pins. The result holds until the next call. */
gs_cl_item *gs_cl_check_add_locked(gs_cl_check *check, gs_cl_object *object, gs_cl_suspect suspect);
void gs_cl_check_unrefer(gs_cl_check *check);

/* Both take ownership of the check. The second compares at once on the host, so the zones must be visible and no kernel
 * may be using the objects. */
void gs_cl_check_enqueue(gs_cl_check *check, gs_cl_chain *chain);
void gs_cl_check_directly(gs_cl_check *check);

/* Reports what the queue's finished checks found, and sees to it that a callback will do so for the others. */
void gs_cl_checks_collect(gs_cl_queue *queue);
/* Collects only if no callback is pending, or if staging slots are running out. */
void gs_cl_checks_watch(gs_cl_queue *queue);
/* Collects until no check that is marked as awaited is left, or the time is up. */
void gs_cl_checks_await(gs_cl_queue *queue, unsigned limit_ms);

/* From now on no kernel is compiled or launched for a check, and gpusan's own thread keeps out of the driver, which is
 * being torn down. */
void gs_cl_checks_prepare_for_exit(void);
#endif

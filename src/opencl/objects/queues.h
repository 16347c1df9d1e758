/* queues.h: the records of command queues. */
#ifndef GS_OPENCL_OBJECTS_QUEUES_H
#define GS_OPENCL_OBJECTS_QUEUES_H
#include "opencl/objects/clean_launches.h"
#include "opencl/objects/contexts.h"
#include "runtime/checkpoint.h"

/* Numbers of launches that count as unchecked until their check has been collected. */
typedef struct {
    uint64_t guarded, exact;
} gs_cl_tally;

typedef struct gs_cl_queue {
    cl_command_queue handle;
    uint64_t serial; /* from 1; handles are used again */
    gs_cl_context *context;
    cl_device_id device;
    bool is_in_order;
    _Atomic(struct gs_cl_object *) report; /* pinned; NULL until a checked kernel runs, and once the queue is retired */
    gs_checkpoint_state checkpoint;

    /* Under the lock. */
    unsigned program_references; /* never more than the program has */
    unsigned holds;
    unsigned borrowers; /* threads that use the handle although it was not passed to them */
    uint64_t launches, finished_launches;
    uint64_t polling_launches; /* `launches` as of the last one that polls */
    cl_event last_event;       /* of the last launch, if it has one; only ever compared */

    struct gs_cl_object *deferred;        /* objects whose check has not been enqueued */
    size_t deferred_count, visible_count; /* of those, and of the ones whose zones the host can see */
    gs_cl_tally deferred_launches;
    gs_cl_key_list deferred_keys;
    bool has_new_launch; /* one of the deferred launches is no repeat of an earlier launch */
    uint64_t next_check_us;

    struct gs_cl_check *oldest_check, *newest_check; /* enqueued, but not collected */
    bool has_callback, has_timer, is_collecting, must_collect_again, must_collect_all;
    bool is_listed_as_busy;
    unsigned visitors; /* of that list, who stand at this queue */
    struct gs_cl_queue *next, *next_busy;
} gs_cl_queue;

/* Returns the record, which is made on first sight and lasts while the program has the queue; NULL if it is invalid. */
gs_cl_queue *gs_cl_queue_of(cl_command_queue handle);
gs_cl_queue *gs_cl_queue_find_locked(cl_command_queue handle);
/* For the program's last release. Waits for the borrowers. */
void gs_cl_queue_retire(gs_cl_queue *queue);
void gs_cl_queue_drop_locked(gs_cl_queue *queue);

/* For a launch that needs no check. `event` may be NULL. */
void gs_cl_queue_note_launch(gs_cl_queue *queue, cl_event event);

/* Call after a kernel that polls has been launched. */
void gs_cl_queue_note_polling(gs_cl_queue *queue);
/* Whether such a kernel may still run, and may wait for this queue's next launch or for a later one of another. */
bool gs_cl_queue_may_be_awaited(const gs_cl_queue *queue);

/* Visits every queue, also retired ones that are still held. The visitor runs without the lock. */
void gs_cl_queues_visit(void (*visit)(gs_cl_queue *queue, void *context), void *context);
/* Leaves out those with no launch that may be running, and nothing to check or collect. A queue that gets any of these
 * must be noted. */
void gs_cl_queue_note_busy_locked(gs_cl_queue *queue);
void gs_cl_busy_queues_visit(void (*visit)(gs_cl_queue *queue, void *context), void *context);

static inline bool gs_cl_queue_is_idle_locked(const gs_cl_queue *queue)
{
    return queue->finished_launches == queue->launches;
}
#endif

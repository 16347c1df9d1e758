/* work_queue.h: work that no launch should wait for, done in order on a background thread. Thread-safe. Not for a
 * forked child. */
#ifndef GS_RUNTIME_WORK_QUEUE_H
#define GS_RUNTIME_WORK_QUEUE_H
#include <stdbool.h>

/* Each has its own thread, so that a proof does not wait behind a compilation. */
typedef enum { GS_WORK_PROOF, GS_WORK_COMPILATION, GS_WORK_KINDS } gs_work_kind;

typedef struct gs_work_item {
    void (*run)(void *subject);
    void *subject;
    gs_work_kind kind;
    struct gs_work_item *next;
} gs_work_item;

/* The item must not be queued already. Returns false if it will never run, for example once the process is exiting. */
bool gs_work_post(gs_work_item *work);
/* Removes the item from the queue, and waits for it if it is running. */
void gs_work_cancel(gs_work_item *work);
/* Waits until no item of that kind is queued or running. */
void gs_work_finish(gs_work_kind kind);
#endif

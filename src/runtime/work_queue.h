/* work_queue.h: work that no launch should wait for, done in order on a thread of gpusan's. Thread-safe.
 * Not for a forked child. */
#ifndef GS_RUNTIME_WORK_QUEUE_H
#define GS_RUNTIME_WORK_QUEUE_H
#include <stdbool.h>

/* Each has its own thread, so that a proof does not wait behind a compilation. */
typedef enum { GS_CHORE_PROOF, GS_CHORE_COMPILATION, GS_CHORE_KINDS } gs_chore_kind;

typedef struct gs_chore {
    void (*run)(void *subject);
    void *subject;
    gs_chore_kind kind;
    struct gs_chore *next;
} gs_chore;

/* The chore must not be waiting already. Returns false if it will never run, as once the process is exiting. */
bool gs_chore_post(gs_chore *chore);
/* Returns when the chore is neither waiting nor running. */
void gs_chore_cancel(gs_chore *chore);
/* Returns when no chore of that kind is waiting or running. */
void gs_chores_finish(gs_chore_kind kind);
#endif

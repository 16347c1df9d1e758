/* striped_lock.h: a reader-writer lock for data that every launch reads and few change. Each thread reads under a
 * mutex of its own, as long as there are no more threads than stripes, so readers do not wait for each other. Valid
 * when all but its rank is zero. */
#ifndef GS_RUNTIME_STRIPED_LOCK_H
#define GS_RUNTIME_STRIPED_LOCK_H
#include <stdatomic.h>

#include "runtime/lock.h"

/* For thread-local variables that each launch reads. With one of these, all of the library's must fit
 * into the 1,600 bytes or so that the loader keeps for a late dlopen. */
#define GS_QUICK_TLS __attribute__((tls_model("initial-exec")))

enum { GS_STRIPES = 16, GS_STRIPE_BYTES = 128 };

typedef struct {
    pthread_mutex_t gate;   /* for writers, and for the first reader of a stripe */
    atomic_uint used_count; /* a writer takes only that many stripes */
    bool is_exclusive;
    gs_lock_rank rank;
    union {
        pthread_mutex_t mutex;
        char apart[GS_STRIPE_BYTES];
    } stripes[GS_STRIPES];
} gs_striped_lock;

void gs_lock_to_read(gs_striped_lock *lock);
void gs_lock_to_write(gs_striped_lock *lock);
/* Takes the lock for writing, in a thread that holds it either way. Others may write in between, so the caller must
 * read its data again. */
void gs_lock_upgrade(gs_striped_lock *lock);
void gs_unlock(gs_striped_lock *lock);
#endif

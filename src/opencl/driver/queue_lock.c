#include "opencl/driver/queue_lock.h"

#include "base/hash.h"
#include "runtime/lock.h"

enum { LOCK_COUNT = 64, CACHE_LINE_BYTES = 64 };

/* glibc's initialiser is all zeros. */
static struct {
    _Alignas(CACHE_LINE_BYTES) pthread_rwlock_t lock;
} locks[LOCK_COUNT];

static pthread_rwlock_t *lock_of(cl_command_queue queue)
{
    return &locks[gs_hash_word(gs_cl_key(queue)) % LOCK_COUNT].lock;
}

gs_cl_queue_lock gs_cl_share_queue(cl_command_queue queue)
{
    if (!gs_cl_is_checking())
        return NULL;
    pthread_rwlock_t *lock = lock_of(queue);
    GS_NOTE_LOCK(lock, GS_RANK_CL_QUEUE_LOCK, GS_TAKE_RECURSIVE);
    /* Locking fails in a callback that the driver makes while this thread holds the lock exclusively. */
    if (pthread_rwlock_rdlock(lock) == 0)
        return lock;
    GS_NOTE_UNLOCK(lock);
    return NULL;
}

gs_cl_queue_lock gs_cl_try_lock_queue(cl_command_queue queue)
{
    pthread_rwlock_t *lock = lock_of(queue);
    if (pthread_rwlock_trywrlock(lock) != 0)
        return NULL;
    GS_NOTE_LOCK(lock, GS_RANK_CL_QUEUE_LOCK, GS_TAKE_TRYING);
    return lock;
}

void gs_cl_unlock_queue(const gs_cl_queue_lock *queue_lock)
{
    if (!*queue_lock)
        return;
    GS_NOTE_UNLOCK(*queue_lock);
    pthread_rwlock_unlock(*queue_lock);
}

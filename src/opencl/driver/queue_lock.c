#include "opencl/driver/queue_lock.h"

#include "base/hash.h"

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
    /* Locking fails in a callback that the driver makes while this thread holds the lock exclusively. */
    return gs_cl_is_checking() && pthread_rwlock_rdlock(lock_of(queue)) == 0 ? lock_of(queue) : NULL;
}

gs_cl_queue_lock gs_cl_try_lock_queue(cl_command_queue queue)
{
    return pthread_rwlock_trywrlock(lock_of(queue)) == 0 ? lock_of(queue) : NULL;
}

void gs_cl_unlock_queue(const gs_cl_queue_lock *queue_lock)
{
    if (*queue_lock)
        pthread_rwlock_unlock(*queue_lock);
}

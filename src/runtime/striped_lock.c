#include "runtime/striped_lock.h"

#include <stdatomic.h>

static pthread_mutex_t *own_stripe(gs_striped_lock *lock)
{
    static atomic_uint thread_count;
    static _Thread_local unsigned number GS_QUICK_TLS;
    if (!number)
        number = ++thread_count;
    return &lock->stripes[number % GS_STRIPES].mutex;
}

void gs_lock_to_read(gs_striped_lock *lock)
{
    GS_NOTE_LOCK(lock, lock->rank, GS_TAKE_WAITING);
    pthread_mutex_lock(own_stripe(lock));
}

void gs_lock_to_write(gs_striped_lock *lock)
{
    GS_NOTE_LOCK(lock, lock->rank, GS_TAKE_WAITING);
    for (int i = 0; i < GS_STRIPES; i++)
        pthread_mutex_lock(&lock->stripes[i].mutex);
    lock->is_exclusive = true;
}

void gs_lock_upgrade(gs_striped_lock *lock)
{
    if (lock->is_exclusive)
        return;
    gs_unlock(lock);
    gs_lock_to_write(lock);
}

void gs_unlock(gs_striped_lock *lock)
{
    GS_NOTE_UNLOCK(lock);
    if (!lock->is_exclusive) {
        pthread_mutex_unlock(own_stripe(lock));
        return;
    }
    lock->is_exclusive = false;
    for (int i = GS_STRIPES; i-- > 0;)
        pthread_mutex_unlock(&lock->stripes[i].mutex);
}

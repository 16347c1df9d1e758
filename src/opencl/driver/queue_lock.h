/* queue_lock.h: a launch on a bounce buffer is several commands, and no other thread's write or launch may come between
 * them. Thread-safe. */
#ifndef GS_OPENCL_DRIVER_QUEUE_LOCK_H
#define GS_OPENCL_DRIVER_QUEUE_LOCK_H
#include <pthread.h>

#include "opencl/driver/driver.h"

typedef pthread_rwlock_t *gs_cl_queue_lock;

/* Waits while another thread has the queue to itself, which is never for longer than it takes to enqueue. */
gs_cl_queue_lock gs_cl_share_queue(cl_command_queue queue);
/* Returns NULL if another thread is in a call that shares the queue: that one may block for any time. */
gs_cl_queue_lock gs_cl_try_lock_queue(cl_command_queue queue);
/* Takes a turn that is NULL, too. */
void gs_cl_unlock_queue(const gs_cl_queue_lock *queue_lock);

/* Shares the queue until the end of the enclosing block. */
#define GS_CL_SHARE_QUEUE(queue)                                                                                       \
    __attribute__((cleanup(gs_cl_unlock_queue), unused)) gs_cl_queue_lock shared_queue_lock = gs_cl_share_queue(queue)
#endif

/* queue_lock.h: a reader-writer lock for each command queue. A launch with bounce buffers is several commands, and no
 * other thread's write or launch may come between them. Thread-safe. */
#ifndef GS_OPENCL_DRIVER_QUEUE_LOCK_H
#define GS_OPENCL_DRIVER_QUEUE_LOCK_H
#include <pthread.h>

#include "opencl/driver/driver.h"

typedef pthread_rwlock_t *gs_cl_queue_lock;

/* Takes the lock shared. Waits while another thread has it exclusively, which lasts only while that one enqueues. */
gs_cl_queue_lock gs_cl_share_queue(cl_command_queue queue);
/* Takes the lock exclusively. Returns NULL if another thread holds it, since that thread may block for any time. */
gs_cl_queue_lock gs_cl_try_lock_queue(cl_command_queue queue);
/* Does nothing if the lock is NULL. */
void gs_cl_unlock_queue(const gs_cl_queue_lock *queue_lock);

/* Shares the queue until the end of the enclosing block. */
#define GS_CL_SHARE_QUEUE(queue)                                                                                       \
    __attribute__((cleanup(gs_cl_unlock_queue), unused)) gs_cl_queue_lock shared_queue_lock = gs_cl_share_queue(queue)
#endif

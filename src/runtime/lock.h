/* lock.h: the locks inside the program's process, and the order in which a thread may take them.
 * A thread may wait only for a lock whose rank comes after those of all the locks that it holds. It may release them in
 * any order. Builds with GS_CHECK_LOCK_ORDER, as the sanitized ones are, abort on a breach; in others these are
 * pthread's calls and nothing more. */
#ifndef GS_RUNTIME_LOCK_H
#define GS_RUNTIME_LOCK_H
#include <pthread.h>
#include <stdbool.h>

/* Outermost first. Unless it says otherwise, each is the lock of the file that it is named after. The channel's
 * writer, which all processes share, comes after them all: events/sender.c takes nothing inside it. */
typedef enum {
    GS_RANK_NONE, /* a lock that was never initialised */

    /* Held throughout one of the program's calls. */
    GS_RANK_CONTEXT_LIFE, /* gs_context_life_lock */
    GS_RANK_GRAPHS,
    GS_RANK_ONE_GRAPH,
    GS_RANK_STACK_HOLDERS,    /* stack_room.c */
    GS_RANK_ONE_WAITER_QUEUE, /* waiters.c */
    GS_RANK_KERNEL_TABLE,
    GS_RANK_ONE_KERNEL,

    /* The program's memory, and the races for it. */
    GS_RANK_PEERS,
    GS_RANK_IPC,
    GS_RANK_ASYNC_FREES,
    GS_RANK_ASYNC_FREE_RACES,
    GS_RANK_POOL_RACES,
    GS_RANK_CAPTURED_CALLS,
    GS_RANK_LAUNCH_COPY,
    GS_RANK_WATCH_POLICY,
    GS_RANK_GRAPH_NODES,
    GS_RANK_CAPTURED_NODES,
    GS_RANK_GRAPH_MEMORY,
    GS_RANK_QUARANTINE,
    GS_RANK_TENSOR_MAPS,
    GS_RANK_FOREIGN_EVENTS,

    /* What twins and guarded kernels need, and what they report. */
    GS_RANK_SOURCES,
    GS_RANK_CUBINS,
    GS_RANK_SELF_TEST,
    GS_RANK_STACK_ROOM,
    GS_RANK_CONSTANT_BANK,
    GS_RANK_TWIN_RESOURCES,
    GS_RANK_DEVICE_HEAP,
    GS_RANK_FAULTS_DRIVER_WORK,
    GS_RANK_SCANS_LOADING,
    GS_RANK_FAULTS,
    GS_RANK_WATCHPOINTS,
    GS_RANK_SAMPLES,
    GS_RANK_DEVICE_HEAP_CALLS,
    GS_RANK_CROSSINGS,
    GS_RANK_GUARD_LOADING,
    GS_RANK_ONE_GUARD,
    GS_RANK_GUARD_SETUP,
    GS_RANK_SIGNATURES,
    GS_RANK_SCANS, /* a guard reads them before it blames a launch */

    /* Contexts, the allocator and objects. */
    GS_RANK_WAITERS, /* those of one context */
    GS_RANK_UNSEEN_MODULES,
    GS_RANK_MODULES,
    GS_RANK_SHARED_MAPS,
    GS_RANK_TAGGED_ALLOCATOR,
    GS_RANK_HAPPENS_BEFORE,
    GS_RANK_CONTEXT,
    GS_RANK_SNAPSHOTS,
    GS_RANK_SNAPSHOT_NUMBERS,
    GS_RANK_SLOTS,
    GS_RANK_POOLS,
    GS_RANK_OBJECTS,
    GS_RANK_IMPORTED,
    GS_RANK_EXPORTED,
    GS_RANK_SUBALLOCATIONS,
    GS_RANK_BLOCK_USES,
    GS_RANK_CAPTURED_BLOCKS,
    GS_RANK_RESERVATIONS,
    GS_RANK_CHANGES,
    GS_RANK_TABLE,

    /* The recorder, which is told of objects while they are locked. */
    GS_RANK_SERIALISE,
    GS_RANK_RING,
    GS_RANK_RING_ANNOUNCING,
    GS_RANK_SUBJECT,

    /* OpenCL. */
    GS_RANK_CL_BOUNCE_BUFFERS,
    GS_RANK_CL_ONE_KERNEL,
    GS_RANK_CL_TABLE_UPLOAD,
    GS_RANK_CL_QUEUE_LOCK,
    GS_RANK_CL_ONE_CHECKED_PROGRAM,
    GS_RANK_CL_RECORDS, /* gs_cl_lock */

    /* What any part may call. */
    GS_RANK_NVTX,
    GS_RANK_TORCH,
    GS_RANK_LIBRARY_HANDLES,
    GS_RANK_SPARSE_INDICES,
    GS_RANK_FD_PASSING,
    GS_RANK_WORK_QUEUE,
    GS_RANK_LAST_CHECKS,
    GS_RANK_PYTHON_FRAMES,
    GS_RANK_STACKS,
    GS_RANK_DRIVER,
    GS_RANK_ASSERT_MESSAGES,
    GS_RANK_HOT_MEMORY,
} gs_lock_rank;

typedef enum {
    GS_TAKE_WAITING,
    GS_TAKE_RECURSIVE, /* waits only if the thread does not hold it yet */
    GS_TAKE_NESTING,   /* may be held with others of its rank; their owner says why that is safe */
    GS_TAKE_TRYING,    /* gives up in time, and so cannot deadlock in any order */
} gs_taking;

/* For locks of other kinds. The first goes before the wait, or after a try that has succeeded. */
#ifdef GS_CHECK_LOCK_ORDER
#define GS_NOTE_LOCK(lock, rank, taking) gs_lock_order_enter(lock, rank, taking)
#define GS_NOTE_UNLOCK(lock) gs_lock_order_leave(lock)
#else
#define GS_NOTE_LOCK(lock, rank, taking) ((void)0)
#define GS_NOTE_UNLOCK(lock) ((void)0)
#endif
void gs_lock_order_enter(const void *lock, gs_lock_rank rank, gs_taking taking);
void gs_lock_order_leave(const void *lock);

typedef struct {
    pthread_mutex_t plain;
    gs_lock_rank rank;
    gs_taking taking;
} gs_mutex;

#define GS_MUTEX(rank)                                                                                                 \
    {                                                                                                                  \
        PTHREAD_MUTEX_INITIALIZER, rank, GS_TAKE_WAITING                                                               \
    }
#define GS_NESTING_MUTEX(rank)                                                                                         \
    {                                                                                                                  \
        PTHREAD_MUTEX_INITIALIZER, rank, GS_TAKE_NESTING                                                               \
    }
#define GS_RECURSIVE_MUTEX(rank)                                                                                       \
    {                                                                                                                  \
        PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, rank, GS_TAKE_RECURSIVE                                                \
    }

static inline void gs_mutex_lock(gs_mutex *mutex)
{
    GS_NOTE_LOCK(mutex, mutex->rank, mutex->taking);
    pthread_mutex_lock(&mutex->plain);
}

static inline bool gs_mutex_try(gs_mutex *mutex)
{
    if (pthread_mutex_trylock(&mutex->plain) != 0)
        return false;
    GS_NOTE_LOCK(mutex, mutex->rank, GS_TAKE_TRYING);
    return true;
}

static inline void gs_mutex_unlock(gs_mutex *mutex)
{
    GS_NOTE_UNLOCK(mutex);
    pthread_mutex_unlock(&mutex->plain);
}

/* The wait takes the mutex again, so that must be the innermost lock that the thread holds. */
static inline void gs_mutex_wait(gs_mutex *mutex, pthread_cond_t *condition)
{
    GS_NOTE_UNLOCK(mutex);
    GS_NOTE_LOCK(mutex, mutex->rank, mutex->taking);
    pthread_cond_wait(condition, &mutex->plain);
}
#endif

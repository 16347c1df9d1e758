/* waiters.h: queued work that may not end until the program does something more: a kernel that polls, a kernel whose
 * code gpusan cannot read, a host function, or a stream's wait for a value. Thread-safe; the context must be current.
 *
 * Such a waiter deadlocks if gpusan waits for the device, as it does when it loads a module or changes the stack limit.
 * It also deadlocks if the kernel that it waits for does not fit beside it. */
#ifndef GS_CUDA_CONTEXT_WAITERS_H
#define GS_CUDA_CONTEXT_WAITERS_H
#include "cuda/context/context.h"
#include "cuda/context/modules.h"

typedef struct {
    gs_waiter_kind kind;
    uint32_t blocks;             /* from gs_waiter_blocks */
    bool may_wait_for_host;      /* something suggests that it may be waiting for the host */
    bool is_register_bound;      /* it may use up a multiprocessor's registers before its threads */
    bool is_programs_own;        /* it is not NVIDIA's, and so is likelier to wait with a large grid */
    bool is_self_contained;      /* it polls, but reaches only the device memory that its arguments point to */
    bool ends_by_itself;         /* known of a host function, or of all a graph's waiters */
    const gs_function *function; /* of a kernel that is launched by itself; else NULL */
    CUcontext home;              /* its stream's context if that is green, another one, or not current; else NULL */
} gs_waiter;

/* Returns the grid's block count, or 0 if the grid fills the device, so that no other kernel can run beside it. */
uint32_t gs_waiter_blocks(const gs_device *device, uint64_t blocks, uint64_t threads_per_block);
/* Whether so many blocks may leave too few multiprocessors empty. */
bool gs_blocks_crowd(const gs_device *device, uint64_t blocks);
bool gs_is_register_bound(const gs_device *device, uint32_t registers_per_thread);

/* These two go around the call that queues a waiter, outside any capture. The second accepts NULL. */
typedef struct gs_waiter_queue gs_waiter_queue;
gs_waiter_queue *gs_waiter_begin(gs_context *context, CUstream stream, gs_waiter waiter);
void gs_waiter_end(gs_waiter_queue *queue);

/* How long to wait for waiters to end. Most, such as scans, end by themselves. One that keeps running is assumed to
 * be waiting for the program. */
typedef enum {
    GS_WAIT_NEVER,
    GS_WAIT_BRIEFLY,
    /* For when the program's own call would hold up later kernels anyway, as a kernel's lazy load does. Then only
     * the host could end a wait, so the limit is brief only for waiters that seem to wait for the host. */
    GS_WAIT_LONG,
} gs_patience;

/* These two go around calls that wait for the device, and may nest. The first returns false if a waiter has not ended.
 * Otherwise no thread can queue one until the second. */
bool gs_waiters_exclude(gs_context *context, gs_patience patience);
void gs_waiters_admit(gs_context *context);
/* gs_waiters_exclude, followed at once by gs_waiters_admit. */
bool gs_waiters_have_ended(gs_context *context, gs_patience patience);
/* How long a kernel's first launch may wait in order to load its twin. The original may have been loaded without
 * gpusan seeing it, so the wait is brief if a kernel that polls in another stream could be waiting for this one. */
gs_patience gs_waiters_first_patience(gs_context *context, CUstream stream);
/* Whether the context has a waiter now. It need not be current. */
bool gs_waiters_exist(gs_context *context, bool *may_wait_for_host);
/* Counts the waits for waiters that have timed out. */
uint64_t gs_waiters_timeouts(const gs_context *context);

/* How much room a launch may find on the device when it starts. */
typedef enum {
    GS_ROOM_AMPLE,
    GS_ROOM_UNKNOWN,             /* its stream is held up, so waiters that are launched later can start first */
    GS_ROOM_SCARCE,              /* waiters of other streams may have left just what the original needs */
    GS_ROOM_SCARCE_IN_REGISTERS, /* and only a compact twin is sure to fit until they have ended */
    GS_ROOM_EXACT,               /* the same, for a node beside such waiters in its own graph */
} gs_room;
gs_room gs_waiters_room(gs_context *context, CUstream stream);

/* Call after launching a twin that takes more room than its original. A later kernel that may poll and crowds the
 * device first waits for such twins in other streams to end, since it could be waiting for one that has not started.
 * If it is the program's own, room then counts as scarce from there on. */
void gs_waiters_note_large_twin(gs_context *context, CUstream stream);

/* Only a non-blocking stream can run beside the legacy one. These need no context. */
void gs_waiters_note_new_stream(unsigned flags);
bool gs_stream_may_be_joined(CUstream stream);

/* Must come before a stream is destroyed or captured, after which it cannot be queried. Needs no current context. */
void gs_waiters_release_stream(CUstream stream);
/* Must come before a green context is destroyed. Needs no current context. */
void gs_waiters_drop_green_context(CUcontext handle);
/* For when the context is gone. */
void gs_waiters_drop_context(gs_context *context);
#endif

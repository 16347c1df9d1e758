/* happens_before.h: which work on the GPU is known to come before which, by vector clocks over streams. Thread-safe.
 *
 * Wherever it is unsure, it assumes that work is ordered, and says why. It does nothing until it is started, so only
 * programs with stream-ordered memory, or with a pool and streams, pay for it. The null stream is the current context's
 * legacy one. */
#ifndef GS_CUDA_CONTEXT_HAPPENS_BEFORE_H
#define GS_CUDA_CONTEXT_HAPPENS_BEFORE_H
#include <stdatomic.h>

#include "cuda/driver/driver.h"

enum { GS_MAX_FLAG_BYTES = 16 };

/* A point in a stream's sequence of work. */
typedef struct {
    uint64_t tick;
    uint64_t stream_number;
    CUstream stream;
    const struct gs_context_order *context;
} gs_moment;

/* The first function sets both flags, and the second only the first flag. */
extern atomic_bool gs_order_is_followed, gs_has_stream_ordered_memory;
void gs_order_start(void);
void gs_order_start_for_pools(void);

/* Call for work of every kind, since work in the legacy stream orders that of the others. Call it before noting
 * anything else about that work. */
void gs_order_enqueue(CUstream stream);
void gs_order_record(CUevent event, CUstream stream);
void gs_order_wait(CUstream stream, CUevent event);
/* The stream waits for something that cannot be followed, perhaps for work that is yet to be queued. */
void gs_order_wait_unseen(CUstream stream);
/* The stream signals in a way that cannot be followed, so any later work may be waiting for it. */
void gs_order_signal_unseen(CUstream stream);
/* The stream writes to memory that the host may be watching, so the host can learn that its latest work is about to
 * end. `size_bytes` is that of a copy or a fill, or 0. */
void gs_order_write_to_host(CUstream stream, uint64_t size_bytes);
/* The same for a kernel that may write at any time, and keep running. */
void gs_order_signal_host(CUstream stream);
/* The stream copies a few bytes, which may be a flag that another stream's kernel sets. */
void gs_order_read_flag(CUstream stream);
/* The stream runs a kernel whose code gpusan cannot read. Two of those, as in a collective, may wait for each other. */
void gs_order_run_opaque(CUstream stream);
/* From now on any stream may wait for anything. */
void gs_order_give_up(void);

/* The host has waited for the stream or the event, so all later work comes after it. */
void gs_order_pass_stream(CUstream stream);
void gs_order_pass_event(CUevent event);
/* The same for the current context. Other contexts' work is only assumed to be over. */
void gs_order_pass_all(void);
/* Puts all queued work, in every context, before all later work, though the host has not waited. */
void gs_order_pass_queued(void);

void gs_order_forget_stream(CUstream stream);
void gs_order_forget_event(CUevent event);
/* For when a context has been destroyed, with its streams and events. */
void gs_order_forget_context(CUcontext handle);

/* The moment of the work that has just been queued. */
gs_moment gs_order_now(CUstream stream);
uint64_t gs_order_stream_number(CUstream stream);
/* Whether the moment certainly comes before the stream's next work. The second asks that about all later work. */
bool gs_order_precedes(gs_moment moment, CUstream stream);
bool gs_order_is_past(gs_moment moment);

typedef enum {
    GS_UNORDERED,
    GS_ORDERED,
    /* The values below mean that the order is only assumed. */
    GS_ORDER_GIVEN_UP,
    GS_ORDER_UNSEEN,       /* by a wait or a signal that cannot be followed */
    GS_ORDER_THROUGH_HOST, /* the host could have seen in memory that the moment is over */
    GS_ORDER_OTHER_CONTEXT,
    GS_ORDER_AT_LIMIT, /* there are too many streams or events */
    GS_ORDERING_COUNT,
} gs_ordering;

/* How the moment is ordered before the stream's next work, or before the present if `stream` is NULL. May wait for a
 * few milliseconds. */
gs_ordering gs_order_of(gs_moment moment, const CUstream *stream);
/* The same, except that a copy to the host counts as a signal only if it is as small as a flag. A framework's results
 * leave by such copies all the time, and nobody watches those arrive. */
gs_ordering gs_order_of_reuse(gs_moment moment, CUstream stream);

bool gs_order_waits_unseen(CUstream stream);
/* Whether any stream has a pending wait that cannot be followed. Works before gs_order_start too. */
bool gs_order_has_unseen_waits(void);
#endif

/* happens_before.h: which work on the GPU is known to come before which, by vector clocks over streams. Thread-safe.
 *
 * Wherever it is unsure, it assumes that work is ordered, and says why. It does nothing until gs_order_start, so only
 * programs with stream-ordered memory pay for it. The null stream is the current context's legacy one. */
#ifndef GS_CUDA_CONTEXT_HAPPENS_BEFORE_H
#define GS_CUDA_CONTEXT_HAPPENS_BEFORE_H
#include <stdatomic.h>

#include "cuda/driver/driver.h"

/* A place in a stream. */
typedef struct {
    uint64_t tick;
    uint64_t stream_number;
    CUstream stream;
    const struct gs_context_order *context;
} gs_moment;

extern atomic_bool gs_order_is_followed;
void gs_order_start(void);

/* Any work at all, since the legacy stream's orders that of the others. Comes before what else is noted of it. */
void gs_order_enqueue(CUstream stream);
void gs_order_record(CUevent event, CUstream stream);
void gs_order_wait(CUstream stream, CUevent event);
/* The stream waits for something that cannot be followed, perhaps for work that is yet to be queued. */
void gs_order_wait_unseen(CUstream stream);
/* The stream signals in a way that cannot be followed, so any later work may be waiting for it. */
void gs_order_signal_unseen(CUstream stream);
/* The stream writes to memory that the host may be watching, and so shows that its latest work is about to end.
 * `size_bytes` is that of a copy or a fill, or 0. */
void gs_order_write_to_host(CUstream stream, uint64_t size_bytes);
/* The same for a kernel that may do so at any time, and run on. */
void gs_order_signal_host(CUstream stream);
/* The stream copies a few bytes, which may be a flag that another stream's kernel sets. */
void gs_order_read_flag(CUstream stream);
/* The stream runs a kernel that cannot be read. Two of those, as in a collective, may wait for each other. */
void gs_order_run_opaque(CUstream stream);
/* From now on any stream may wait for anything. */
void gs_order_give_up(void);

/* All later work comes after these. */
void gs_order_pass_stream(CUstream stream);
void gs_order_pass_event(CUevent event);
/* For the current context. Others' work is only assumed to be over. */
void gs_order_pass_all(void);
/* For all contexts, though nothing has been waited for. */
void gs_order_pass_queued(void);

void gs_order_forget_stream(CUstream stream);
void gs_order_forget_event(CUevent event);
/* For when a context has taken its streams and events along. */
void gs_order_forget_context(CUcontext handle);

/* The moment of the work that has just been queued. */
gs_moment gs_order_now(CUstream stream);
/* Whether the moment surely comes before the stream's next work; and before all later work. */
bool gs_order_precedes(gs_moment moment, CUstream stream);
bool gs_order_is_past(gs_moment moment);

typedef enum {
    GS_UNORDERED,
    GS_ORDERED,
    /* The rest are assumed to be ordered. */
    GS_ORDER_GIVEN_UP,
    GS_ORDER_UNSEEN,       /* by a wait or a signal that cannot be followed */
    GS_ORDER_THROUGH_HOST, /* which could have learnt from memory that the moment is over */
    GS_ORDER_OTHER_CONTEXT,
    GS_ORDER_AT_LIMIT, /* of streams or events */
    GS_ORDERING_COUNT,
} gs_ordering;

/* Of the moment and the stream's next work, or with no stream, the present. May wait for a few milliseconds. */
gs_ordering gs_order_of(gs_moment moment, const CUstream *stream);

bool gs_order_waits_unseen(CUstream stream);
/* Of any stream. Works before gs_order_start too. */
bool gs_order_has_unseen_waits(void);
#endif

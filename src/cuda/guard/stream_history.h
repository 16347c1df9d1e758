/* stream_history.h: the latest launches in each stream of a context, and how far each stream is known to have come.
 * They are the suspects when a red zone has changed or the GPU has faulted. Valid when zeroed. Not thread-safe. */
#ifndef GS_CUDA_GUARD_STREAM_HISTORY_H
#define GS_CUDA_GUARD_STREAM_HISTORY_H
#include "cuda/guard/signatures.h"
#include "runtime/stacks.h"

enum { GS_STREAM_HISTORIES = 32, GS_HISTORY_LAUNCHES = 4096, GS_NOTED_POINTERS = 8, GS_HISTORY_EVENTS = 64 };

typedef enum {
    GS_ROLE_GUARDED,
    GS_ROLE_TWIN,     /* or a kernel whose arguments are not known: a suspect only for a fault */
    GS_ROLE_LEFT_OUT, /* by the user, who does not want to hear of its overflows */
} gs_role;

typedef struct {
    uint64_t base;     /* of an object that has red zones, or that is freed */
    uint16_t argument; /* from 1 */
    bool is_freed;
    bool is_whole; /* the argument is nothing but the pointer; a struct may have anything in its padding */
} gs_noted_pointer;

typedef struct {
    const gs_signature *kernel; /* or NULL */
    gs_stack_id stack;
    uint8_t role;
    bool is_in_graph, has_more_pointers;
    bool has_bare_object; /* that could have had red zones, but for their cost */
    bool follows_check;   /* in its own stream */
    uint8_t pointer_count;
    gs_noted_pointer pointers[GS_NOTED_POINTERS];
} gs_noted_launch;

/* A place in a lane: how many launches come before it, and how many of those are guarded. */
typedef struct {
    uint64_t launches, guarded;
} gs_mark;

typedef struct {
    uint64_t key;
    gs_mark issued;
    gs_mark finished;
    gs_mark covered;             /* a check has been queued that comes after these */
    gs_mark cleared;             /* and its answer has been judged */
    bool wants_check;            /* its last launch is the first from its place */
    uint64_t last_with_pointers; /* the count of launches up to that one */
    bool has_had_left_out;
    gs_noted_launch *ring;
} gs_stream_history;

typedef struct {
    gs_stream_history all[GS_STREAM_HISTORIES];
    uint32_t count, last_used;
    struct {
        CUevent event;
        uint32_t lane;
        gs_mark mark;
    } events[GS_HISTORY_EVENTS];
} gs_stream_histories;

/* Once all lanes are busy, further streams share the last one, whose order means nothing. NULL if memory runs out. */
gs_stream_history *gs_stream_histories_open(gs_stream_histories *lanes, CUstream stream);
/* Returns NULL unless the stream has a lane to itself. */
gs_stream_history *gs_stream_histories_find(gs_stream_histories *lanes, CUstream stream);
bool gs_stream_history_is_shared(const gs_stream_histories *lanes, const gs_stream_history *lane);
void gs_stream_histories_finish(gs_stream_histories *lanes);
bool gs_stream_histories_are_finished(const gs_stream_histories *lanes);
void gs_stream_histories_release(gs_stream_histories *lanes);

void gs_stream_histories_record_event(gs_stream_histories *lanes, CUevent event, CUstream stream);
void gs_stream_histories_pass_event(gs_stream_histories *lanes, CUevent event);

void gs_stream_history_add(gs_stream_history *lane, const gs_noted_launch *launch);
/* The number of the first launch from the mark on that is still remembered. */
uint64_t gs_stream_history_first_kept(const gs_stream_history *lane, gs_mark from);

static inline const gs_noted_launch *gs_stream_history_launch(const gs_stream_history *lane, uint64_t number)
{
    return &lane->ring[number % GS_HISTORY_LAUNCHES];
}

static inline void gs_mark_advance(gs_mark *mark, gs_mark to)
{
    if (mark->launches < to.launches)
        *mark = to;
}
#endif

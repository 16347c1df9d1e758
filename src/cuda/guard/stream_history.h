/* stream_history.h: the latest launches in each stream of a context, and how far each stream is known to have come.
 * They are the suspects when a red zone has changed or the GPU has faulted. Valid when zeroed. Not thread-safe. */
#ifndef GS_CUDA_GUARD_STREAM_HISTORY_H
#define GS_CUDA_GUARD_STREAM_HISTORY_H
#include "cuda/guard/signatures.h"
#include "runtime/stacks.h"

enum { GS_STREAM_HISTORIES = 32, GS_HISTORY_LAUNCHES = 4096, GS_NOTED_POINTERS = 8, GS_HISTORY_EVENTS = 64 };

/* A node's tag is the stack that captured it, or else this. */
#define GS_UNCAPTURED_NODE UINT32_MAX

static inline gs_stack_id gs_capture_of(uint32_t node_tag)
{
    return node_tag == GS_UNCAPTURED_NODE ? 0 : node_tag;
}

typedef enum {
    GS_ROLE_GUARDED,
    GS_ROLE_TWIN,     /* also a kernel whose arguments are unknown; blamed only for faults */
    GS_ROLE_LEFT_OUT, /* excluded by the user, so its overflows are not reported */
} gs_role;

typedef struct {
    uint64_t base;     /* of an object that has red zones, or that is freed */
    uint16_t argument; /* from 1 */
    bool is_freed;
    bool is_whole; /* the argument is nothing but the pointer; a struct may have anything in its padding */
} gs_noted_pointer;

/* A word of host memory that a stream sets to `number` when it gets there. Later beacons reuse it. */
typedef struct {
    const uint32_t *word; /* NULL: none */
    uint32_t number;
} gs_beacon;

typedef struct {
    const gs_signature *kernel; /* or NULL */
    gs_beacon beacon;           /* just before it */
    gs_stack_id stack;
    uint32_t node_tag;     /* as in gs_launch_header */
    uint32_t library_call; /* see library_calls.h */
    uint8_t role;
    bool is_proved;    /* so it is a suspect only for a trap or an assertion */
    bool marks_aborts; /* so it is none for one that left no mark */
    bool is_in_graph, has_more_pointers;
    bool has_bare_object; /* an object that it was given has no red zones, to save memory */
    bool follows_check;   /* a check was queued just before it, in its stream */
    uint8_t pointer_count;
    gs_noted_pointer pointers[GS_NOTED_POINTERS];
} gs_noted_launch;

/* A position in a stream's history: how many launches come before it, and how many of those are guarded. */
typedef struct {
    uint64_t launches, guarded;
} gs_mark;

typedef struct {
    uint64_t key;
    gs_mark issued;
    gs_mark finished;
    gs_mark covered;             /* a check has been queued after the launches up to here */
    gs_mark cleared;             /* that check's answer has also been judged */
    bool wants_check;            /* its last launch was the first from its call site */
    uint64_t last_with_pointers; /* the launch count at the last launch that had pointers */
    bool has_had_left_out;
    gs_noted_launch *ring;
} gs_stream_history;

typedef struct {
    gs_stream_history all[GS_STREAM_HISTORIES];
    uint32_t count, last_used;
    struct {
        CUevent event;
        uint32_t history;
        gs_mark mark;
    } events[GS_HISTORY_EVENTS];
} gs_stream_histories;

/* Finds or creates the stream's history. Once all are busy, further streams share the last one, whose order means
 * nothing. Returns NULL if memory runs out. */
gs_stream_history *gs_stream_histories_open(gs_stream_histories *histories, CUstream stream);
/* Returns NULL unless the stream has a history to itself. */
gs_stream_history *gs_stream_histories_find(gs_stream_histories *histories, CUstream stream);
bool gs_stream_history_is_shared(const gs_stream_histories *histories, const gs_stream_history *history);
void gs_stream_histories_finish(gs_stream_histories *histories);
bool gs_stream_histories_are_finished(const gs_stream_histories *histories);
void gs_stream_histories_release(gs_stream_histories *histories);

void gs_stream_histories_record_event(gs_stream_histories *histories, CUevent event, CUstream stream);
void gs_stream_histories_pass_event(gs_stream_histories *histories, CUevent event);

void gs_stream_history_add(gs_stream_history *history, const gs_noted_launch *launch);
/* The number of the first launch from the mark on that is still remembered. */
uint64_t gs_stream_history_first_kept(const gs_stream_history *history, gs_mark from);

static inline const gs_noted_launch *gs_stream_history_launch(const gs_stream_history *history, uint64_t number)
{
    return &history->ring[number % GS_HISTORY_LAUNCHES];
}

static inline void gs_mark_advance(gs_mark *mark, gs_mark to)
{
    if (mark->launches < to.launches)
        *mark = to;
}
#endif

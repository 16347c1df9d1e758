/* call.h: one call of a library by the program, as the functions of its row see it. They run on the calling thread,
 * with no lock held. Calls that libraries make to each other are passed straight on. */
#ifndef GS_LIBRARIES_CALL_H
#define GS_LIBRARIES_CALL_H
#include "cuda/faults/scans.h"
#include "cuda/launch/pool_races.h"
#include "libraries/table.h"

enum { GS_MAX_CALL_NAME_BYTES = 48 };

/* One copy of a library in the process. Its address tells apart the handles of two versions. */
typedef struct {
    const gs_library *library;
    gs_any_function getters[GS_MAX_GETTERS]; /* the real ones, in the library's order; NULL if this version lacks one */
} gs_loaded_library;

/* One function of such a copy. */
typedef struct gs_bound_call {
    gs_any_function real;
    const gs_call_row *row;
    const gs_loaded_library *home;
    char letter;  /* the one from the row's list, or 0 */
    bool is_twin; /* its name has the library's twin_suffix */
    char name[GS_MAX_CALL_NAME_BYTES];
} gs_bound_call;

struct gs_call {
    const gs_bound_call *bound;
    const uint64_t *words;            /* the arguments. The upper half of a 32-bit one is junk. */
    CUstream stream;                  /* where the work goes. Set it before the first operand. */
    gs_queuing queuing;               /* shared by its operands */
    gs_scan_ticket ticket;            /* for its scans, which are concluded after the call */
    const char *omission;             /* see gs_call_skip */
    struct gs_operand_errors *errors; /* found so far, or NULL */
};

static inline void *gs_call_pointer(const gs_call *call, size_t index)
{
    return (void *)(uintptr_t)call->words[index];
}

static inline int32_t gs_call_int(const gs_call *call, size_t index)
{
    return (int32_t)call->words[index];
}

/* A size_t, as a count for an axis. */
static inline int64_t gs_call_size(const gs_call *call, size_t index)
{
    return call->words[index] < INT64_MAX ? (int64_t)call->words[index] : INT64_MAX;
}

static inline bool gs_call_is_captured(const gs_call *call)
{
    return gs_captures_may_exist && gs_driver_is_capturing(call->stream);
}

static inline gs_any_function gs_call_getter(const gs_call *call, size_t index)
{
    return call->bound->home->getters[index];
}

/* Says that some of what the call touches is not checked. The summary names the call with the reason, which must be a
 * literal such as "its data type is unknown to gpusan", and does not count it as checked. */
static inline void gs_call_skip(gs_call *call, const char *reason)
{
    call->omission = reason;
}
#endif

/* send_error.h: sends errors with their host stacks, and gaps. Thread-safe, and leaves errno alone. */
#ifndef GS_RUNTIME_SEND_ERROR_H
#define GS_RUNTIME_SEND_ERROR_H
#include <stdatomic.h>

#include "base/map.h"
#include "runtime/stacks.h"

typedef struct {
    gs_stack_id erred, allocated, freed, hit_allocated, captured;
    gs_stack_id reallocated, reused; /* for gs_event_reuse */
} gs_error_stacks;

void gs_send_error(gs_error_event error, gs_error_stacks stacks);

/* Call at the end of each call that --report-api-errors covers. Returns false if an error has already been reported
 * for this call. */
bool gs_is_api_failure_to_send(bool has_failed);
/* `error` names the call. `name` is that of its result, or NULL. */
void gs_send_api_failure(gs_error_event error, int result, const char *name);

/* Advice that starts with "build" is for users of nvcc. It is reworded or dropped if a framework made the launch. */
void gs_send_gap(gs_gap_event gap);
void gs_send_gap_once(atomic_bool *is_sent, gs_gap_event gap);
/* Once for each kernel and reason, which must be a literal. It hashes the kernel's name at each call. */
void gs_send_gap_about_kernel(gs_gap_event gap);
/* The same for a library's call that was not checked by its arguments, or not wholly. */
void gs_send_unchecked_call(const char *call, const char *reason);

/* Leaked objects, grouped by where they were allocated. Valid when zeroed, and for one thread. */
typedef struct {
    gs_arena arena;
    gs_map by_stack;
    struct gs_leak_group *groups;
} gs_leak_list;

/* The first object of a group represents it in the report. A `base` of 0 means unknown. */
void gs_leak_list_add(gs_leak_list *list, gs_stack_id allocated, gs_space space, uint64_t base, uint64_t size_bytes);
/* Sends an error for each group that `is_excused`, if given, does not excuse. Releases the list. */
void gs_leak_list_send(gs_leak_list *list, bool (*is_excused)(gs_host_stack allocated));
#endif

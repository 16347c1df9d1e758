/* omissions.h: what a recording lacks, gathered by reason for the user. Valid when zeroed. */
#ifndef GS_CLI_TRACE_OMISSIONS_H
#define GS_CLI_TRACE_OMISSIONS_H
#include <stdint.h>

#include "base/string_map.h"
#include "trace/trace.h"

typedef struct {
    gs_arena arena;
    gs_string_map by_reason;
    GS_VECTOR(struct gs_omission *) in_order;
    uint64_t launches;
} gs_omissions;

/* `kernel` and `advice` may be empty. `launches` is 0 if they were recorded in part, or cannot be counted. */
void gs_omissions_add(gs_omissions *omissions, gs_trace_bytes reason, gs_trace_bytes kernel, const char *advice,
                      uint64_t launches);
/* Warns of each, and releases them. */
void gs_omissions_tell(gs_omissions *omissions);
#endif

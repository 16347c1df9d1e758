/* output_names.h: the names of a report's files. No two gpusan processes that run at once get the same one. */
#ifndef GS_CLI_OUTPUT_NAMES_H
#define GS_CLI_OUTPUT_NAMES_H
#include "base/problem.h"
#include "base/text.h"
#include "events/rank.h"

/* Valid when zeroed. */
typedef struct {
    gs_text path;
    bool was_changed; /* by more than its % sequences */
    bool is_locked, is_new;
    int lock;
} gs_output_name;

/* Expands %p, %r, %q{VARIABLE} and %%. In a job of several ranks, a name that would be the same for all gets the rank.
 */
bool gs_output_name_make(gs_output_name *name, const char *pattern, gs_rank rank, gs_problem *problem);
/* Creates the file if need be, and locks it. If another process has it locked, this process's id is added to the
 * name. */
void gs_output_name_claim(gs_output_name *name);
/* Removes a file that the claim created, unless it was used. */
void gs_output_name_release(gs_output_name *name, bool was_used);
#endif

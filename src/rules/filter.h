/* filter.h: a choice of kernels or processes by name, written as compute-sanitizer's are. Thread-safe once made. */
#ifndef GS_RULES_FILTER_H
#define GS_RULES_FILTER_H
#include "base/message.h"
#include "base/problem.h"

/* Empty when zeroed. */
typedef struct {
    struct gs_filter_term *terms;
} gs_filter;

/* Gathers the values of one option of rules.h. Release the filter either way. */
bool gs_filter_read(gs_filter *filter, gs_bytes rules, const char *option, gs_problem *problem);
bool gs_filter_matches(const gs_filter *filter, const char *name);
void gs_filter_release(gs_filter *filter);
#endif

/* library_calls.h: the summary's account of the calls of NVIDIA's libraries. */
#ifndef GS_REPORT_LIBRARY_CALLS_H
#define GS_REPORT_LIBRARY_CALLS_H
#include <stdint.h>

#include "report/page.h"

void gs_summary_count_library_calls(json_t *summary, uint64_t checked);
void gs_summary_add_unchecked_call(json_t *summary, const char *call, const char *reason);
void gs_merge_library_calls(json_t *summary, const json_t *other);
/* One line. With `in_full`, each call that was not checked has another, with the reason. */
void gs_render_library_calls(gs_page *page, const json_t *summary, bool in_full);
#endif

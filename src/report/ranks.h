/* ranks.h: the ranks that a record is about. "rank" is the first, and "ranks" lists them all once there are several. */
#ifndef GS_REPORT_RANKS_H
#define GS_REPORT_RANKS_H
#include "report/page.h"

enum { GS_MAX_LISTED_RANKS = 65536 };

size_t gs_rank_count(const json_t *record);
void gs_merge_ranks(json_t *record, const json_t *other);
/* "rank 2", or "ranks 0-3, 7" */
void gs_page_ranks(gs_page *page, const json_t *record);
#endif

/* suppressing.h: matches error records against suppressions, and writes the suppression that would match a record. */
#ifndef GS_REPORT_SUPPRESSING_H
#define GS_REPORT_SUPPRESSING_H
#include <jansson.h>

#include "rules/suppressions.h"

/* The summary's "suppressions" for this list, with none used yet. Each has "file", "line" and "count". */
json_t *gs_suppression_uses(const gs_suppressions *list);
/* Returns whether any matches. Adds the record's count to the use of each one that does. */
bool gs_suppress(const gs_suppressions *list, json_t *uses, const json_t *record);
void gs_merge_suppression_uses(json_t *summary, const json_t *other);

/* One line, without its end. A file is named relative to `folder` if it is below it, else by its last part. */
void gs_append_suppression(gs_text *out, const json_t *record, const char *folder);
#endif

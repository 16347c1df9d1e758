/* schema.h: the fields that records may have, so that a report from a file is never silently misread. */
#ifndef GS_REPORT_SCHEMA_H
#define GS_REPORT_SCHEMA_H
#include <jansson.h>

#include "base/problem.h"

/* Unknown fields pass, and a null counts as absent. `problem` names the first field that is wrong. */
bool gs_check_error_record(const json_t *record, gs_problem *problem);
bool gs_check_summary_record(const json_t *record, gs_problem *problem);

bool gs_is_error_field(const char *key);
#endif

/* system_code.h: tells the code of CUDA, CCCL and the system from the user's own, which is where a report points. */
#ifndef GS_REPORT_SYSTEM_CODE_H
#define GS_REPORT_SYSTEM_CODE_H
#include <jansson.h>

#include "rules/system_sources.h"

/* Each takes NULL for "unknown", which is not system code. */
bool gs_is_system_module(const char *path);
bool gs_is_system_function(const char *mangled);

/* Whether the last part of the path starts with `prefix`. */
bool gs_file_name_starts(const char *path, const char *prefix);

/* The index of a stack's innermost frame that is not marked "system", or 0 if all are. */
size_t gs_user_frame_index(const json_t *stack);
#endif

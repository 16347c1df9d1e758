/* demangle.h: functions' names in records and on the page. */
#ifndef GS_REPORT_DEMANGLE_H
#define GS_REPORT_DEMANGLE_H
#include <jansson.h>

#include "base/text.h"
#include "rules/function_names.h"

/* A JSON string with the demangled name, or with the name itself if it is not mangled. NULL for NULL. */
json_t *gs_demangled_value(const char *name);

/* Appends the name, with its template arguments cut to "<...>" if it is too long to read. */
void gs_append_short_name(gs_text *out, const char *function);
#endif

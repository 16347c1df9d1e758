/* demangle.h: C++ names as their authors wrote them. */
#ifndef GS_DEMANGLE_H
#define GS_DEMANGLE_H
#include <jansson.h>

#include "base/text.h"

/* A JSON string with the demangled name, or with the name itself if it is not mangled. NULL for NULL. */
json_t *gs_demangled_value(const char *name);

typedef struct {
    const char *start;
    size_t length;
} gs_identifier;

/* A demangled function's own name: "fill" of "void ns::fill<int>(int*)". */
gs_identifier gs_function_identifier(const char *function);

/* Appends the name, with its template arguments cut to "<...>" if it is too long to read. */
void gs_append_short_name(gs_text *out, const char *function);
#endif

/* function_names.h: C++ names as their authors wrote them. Thread-safe. */
#ifndef GS_RULES_FUNCTION_NAMES_H
#define GS_RULES_FUNCTION_NAMES_H
#include <stddef.h>

/* Returns the name demangled, or a copy if it is not mangled; to be freed. NULL if memory ran out. */
char *gs_demangle(const char *name);

typedef struct {
    const char *start;
    size_t length;
} gs_identifier;

/* A demangled function's own name: "fill" of "void ns::fill<int>(int*)". */
gs_identifier gs_function_identifier(const char *function);
/* The same with its namespaces and classes: "ns::fill". */
gs_identifier gs_qualified_identifier(const char *function);
#endif

/* system_sources.h: tells the user's own source files from those of CUDA, CCCL and the system, by their paths. */
#ifndef GS_RULES_SYSTEM_SOURCES_H
#define GS_RULES_SYSTEM_SOURCES_H
#include <stdbool.h>
#include <stddef.h>

/* Both accept NULL. The patterns are fnmatch's. */
bool gs_is_system_source(const char *path);
bool gs_matches_any(const char *name, const char *const *patterns, size_t count);
#endif

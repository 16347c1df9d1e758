/* cache.h: values by key, in the folder gpusan of the user's cache. Any number of processes may use it at once.
 * An entry holds its whole key and a checksum, so one that is damaged or another's counts as absent. */
#ifndef GS_CACHE_CACHE_H
#define GS_CACHE_CACHE_H
#include <limits.h>

#include "base/message.h"

enum { GS_CACHE_BYTES = 256 << 20 };

/* The path of something else that is kept there. Makes no folder. */
bool gs_cache_folder(const char *name, char path[PATH_MAX]);

/* Appends the value. */
bool gs_cache_get(gs_bytes key, gs_text *value);
/* Does nothing where the folder cannot be written. Past `limit_bytes` in all, the entries used longest ago go. */
void gs_cache_put(gs_bytes key, gs_bytes value, size_t limit_bytes);
#endif

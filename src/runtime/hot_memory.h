/* hot_memory.h: memory for the small records that launches read. They lie together, in a huge page where the system has
 * those, since in the program's heap each would miss the TLB. Thread-safe, and leaves errno alone. */
#ifndef GS_RUNTIME_HOT_MEMORY_H
#define GS_RUNTIME_HOT_MEMORY_H
#include <stddef.h>

/* Returns zeroed memory at the start of a cache line, or NULL. */
void *gs_hot_alloc(size_t size_bytes);
/* Takes NULL, or what was allocated with that size. */
void gs_hot_free(void *memory, size_t size_bytes);
#endif

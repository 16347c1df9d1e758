/* prefetch.h: a framework runs so much code between two launches that our data has left the CPU's nearer caches. Misses
 * that are started together overlap. */
#ifndef GS_BASE_PREFETCH_H
#define GS_BASE_PREFETCH_H
#include <stddef.h>
#include <stdint.h>

enum { GS_CACHE_LINE_BYTES = 64 };

/* The memory need not be valid. */
static inline void gs_prefetch(const void *start, size_t size_bytes)
{
    for (size_t at = 0; at < size_bytes; at += GS_CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)((uintptr_t)start + at));
    __builtin_prefetch((const void *)((uintptr_t)start + size_bytes - 1));
}
#endif

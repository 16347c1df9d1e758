#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/prefetch.h"

enum { FIRST_CHUNK_BYTES = 4096, LARGEST_CHUNK_BYTES = 1 << 20, HUGE_PAGE_BYTES = 2 << 20 };

/* AddressSanitizer sees an overflow only if it leaves the chunk, so a build may give each allocation its own. */
#ifndef GS_ARENA_SHARES_CHUNKS
#define GS_ARENA_SHARES_CHUNKS 1
#endif

struct gs_arena_chunk {
    gs_arena_chunk *older;
    size_t used_bytes, size_bytes;
    alignas(max_align_t) unsigned char bytes[];
};

static void *exhausted(const gs_arena *arena)
{
    if (arena->on_exhausted)
        longjmp(*arena->on_exhausted, 1);
    return NULL;
}

/* Rounds the size up to whole pages. Its first item starts a cache line. */
static gs_arena_chunk *new_huge_chunk(size_t *size_bytes)
{
    size_t whole = (GS_CACHE_LINE_BYTES + *size_bytes + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    gs_arena_chunk *chunk = aligned_alloc(HUGE_PAGE_BYTES, whole);
    if (!chunk)
        return NULL;
    madvise(chunk, whole, MADV_HUGEPAGE);
    *size_bytes = whole - sizeof(gs_arena_chunk);
    memset(chunk, 0, whole);
    chunk->used_bytes = GS_CACHE_LINE_BYTES - sizeof *chunk;
    return chunk;
}

static bool has_room(const gs_arena *arena, size_t size_bytes)
{
    return !arena->limit_bytes || arena->total_bytes + size_bytes <= arena->limit_bytes;
}

static bool multiply(size_t count, size_t item_bytes, size_t *bytes)
{
    return !__builtin_mul_overflow(count, item_bytes, bytes) && *bytes <= SIZE_MAX / 4;
}

static gs_arena_chunk *add_chunk(gs_arena *arena, size_t wanted_bytes)
{
    size_t size = arena->total_bytes + FIRST_CHUNK_BYTES;
    if (size > LARGEST_CHUNK_BYTES)
        size = LARGEST_CHUNK_BYTES;
    if (size < wanted_bytes || !GS_ARENA_SHARES_CHUNKS)
        size = wanted_bytes;
    if (!has_room(arena, size))
        return NULL;
    gs_arena_chunk *chunk = arena->wants_huge_pages ? new_huge_chunk(&size) : calloc(1, sizeof *chunk + size);
    if (!chunk)
        return NULL;
    chunk->older = arena->newest;
    chunk->size_bytes = size;
    arena->newest = chunk;
    arena->total_bytes += size;
    return chunk;
}

void *gs_arena_alloc(gs_arena *arena, size_t count, size_t item_bytes)
{
    size_t bytes = 0;
    if (!multiply(count, item_bytes, &bytes))
        return exhausted(arena);
    if (GS_ARENA_SHARES_CHUNKS || arena->wants_huge_pages)
        bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    gs_arena_chunk *chunk = arena->newest;
    if (!chunk || chunk->size_bytes - chunk->used_bytes < bytes)
        chunk = add_chunk(arena, bytes);
    if (!chunk)
        return exhausted(arena);
    void *memory = chunk->bytes + chunk->used_bytes;
    chunk->used_bytes += bytes;
    return memory;
}

/* It gets a chunk of its own, behind the one that is being filled. */
void *gs_arena_alloc_unzeroed(gs_arena *arena, size_t count, size_t item_bytes)
{
    size_t bytes = 0;
    if (!multiply(count, item_bytes, &bytes) || !has_room(arena, bytes))
        return exhausted(arena);
    gs_arena_chunk *chunk = malloc(sizeof *chunk + bytes);
    if (!chunk)
        return exhausted(arena);
    gs_arena_chunk **link = arena->newest ? &arena->newest->older : &arena->newest;
    chunk->older = *link;
    chunk->used_bytes = chunk->size_bytes = bytes;
    *link = chunk;
    arena->total_bytes += bytes;
    return chunk->bytes;
}

char *gs_arena_strndup(gs_arena *arena, const char *text, size_t length)
{
    char *copy = gs_arena_alloc(arena, length + 1, 1);
    if (copy && length)
        memcpy(copy, text, length);
    return copy;
}

char *gs_arena_printf(gs_arena *arena, const char *format, ...)
{
    char line[256]; /* most texts fit, and are then formatted only once */
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? exhausted(arena) : gs_arena_alloc(arena, (size_t)length + 1, 1);
    if (!text)
        return NULL;
    if ((size_t)length < sizeof line)
        return memcpy(text, line, (size_t)length + 1);
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void *gs_arena_make_room(gs_arena *arena, void *items, size_t count, size_t *capacity, size_t item_bytes)
{
    if (count < *capacity) {
        memset((char *)items + count * item_bytes, 0, item_bytes);
        return items;
    }
    size_t larger = count ? 2 * count : 4;
    void *grown = gs_arena_alloc(arena, larger, item_bytes);
    if (grown && count)
        memcpy(grown, items, count * item_bytes);
    *capacity = larger;
    return grown;
}

void gs_arena_release(gs_arena *arena)
{
    while (arena->newest) {
        gs_arena_chunk *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    arena->total_bytes = 0;
}

/* pages.h: what is true of each page of memory, whatever the caches hold. Only pages that were written have a record.
 */
#ifndef GS_SIM_ENGINE_PAGES_H
#define GS_SIM_ENGINE_PAGES_H
#include "sim/parts/counters.h"
#include "sim/parts/index.h"

typedef struct {
    uint64_t words[GS_PAGE_LINES / 64];
} gs_line_set;

typedef struct {
    gs_keyed keyed;
    gs_page_counters counters;
    gs_delta_summary summary;
    bool is_written, is_read_only;
    uint8_t announced_lines; /* that the host copy under way has yet to write */
    uint64_t stale_chunks;   /* whose chunk MAC is older than a line */
    gs_line_set compressible, stored_inline;
} gs_sim_page;

/* Zero it, and set `arena`. */
typedef struct {
    gs_arena *arena;
    gs_index index;
} gs_pages;

static inline uint64_t gs_page_key(gs_sim_place place)
{
    return (uint64_t)place.domain << 32 | place.line / GS_PAGE_LINES;
}

static inline const gs_sim_page *gs_page_to_read(const gs_pages *pages, gs_sim_place place)
{
    static const gs_sim_page untouched;
    const gs_sim_page *page = gs_index_find(&pages->index, gs_page_key(place));
    return page ? page : &untouched;
}

static inline gs_sim_page *gs_page_to_write(gs_pages *pages, gs_sim_place place)
{
    return gs_index_get(&pages->index, pages->arena, gs_page_key(place), sizeof(gs_sim_page));
}

static inline bool gs_has_line(const gs_line_set *set, uint32_t line)
{
    return set->words[line % GS_PAGE_LINES / 64] >> line % 64 & 1;
}

static inline void gs_mark_line(gs_line_set *set, uint32_t line, bool is_member)
{
    uint64_t *word = &set->words[line % GS_PAGE_LINES / 64];
    *word = (*word & ~((uint64_t)1 << line % 64)) | (uint64_t)is_member << line % 64;
}
#endif

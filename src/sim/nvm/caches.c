#include "sim/nvm/caches.h"

void gs_nvm_caches_init(gs_nvm_caches *caches, const gs_sim_settings *settings, uint64_t range_bytes, gs_arena *arena,
                        gs_sim_tally *tally)
{
    *caches =
        (gs_nvm_caches){.tally = tally, .arity_shift = (unsigned)__builtin_ctzll(settings->nvm_arity), .levels = 1};
    for (uint64_t last = range_bytes / GS_NVM_LINE_BYTES / GS_NVM_PAGE_LINES - 1; last; last >>= caches->arity_shift)
        caches->levels++;
    for (size_t i = 0; i < GS_COUNT_OF(caches->tags); i++)
        gs_tags_init(&caches->tags[i], arena, settings->nvm_cache_bytes, GS_NVM_LINE_BYTES,
                     (unsigned)settings->cache_ways);
}

void gs_nvm_count_line(gs_sim_tally *tally, gs_traffic_class traffic, bool is_write)
{
    (is_write ? tally->written_bytes : tally->read_bytes)[traffic] += GS_NVM_LINE_BYTES;
    tally->memory_bytes += GS_NVM_LINE_BYTES;
}

static bool use_line(gs_nvm_caches *caches, gs_metadata_cache cache, uint64_t key, bool dirties, gs_tag *evicted)
{
    static const gs_traffic_class classes[] = {GS_TRAFFIC_COUNTER, GS_TRAFFIC_MAC, GS_TRAFFIC_TREE};
    gs_lookups *counts = &caches->tally->lookups[cache];
    bool missed = !gs_tags_find(&caches->tags[cache], key);
    *(missed ? &counts->primary_misses : &counts->hits) += 1;
    if (missed)
        gs_nvm_count_line(caches->tally, classes[cache], false);
    *evicted = gs_tags_fill(&caches->tags[cache], gs_make_tag(key, 1, dirties));
    if (gs_tag_dirty(*evicted))
        gs_nvm_count_line(caches->tally, classes[cache], true);
    return missed;
}

bool gs_nvm_use_node(gs_nvm_caches *caches, unsigned level, uint32_t number, bool dirties)
{
    gs_tag evicted = 0;
    bool missed =
        use_line(caches, level ? GS_TREE_CACHE : GS_COUNTER_CACHE, (uint64_t)level << 32 | number, dirties, &evicted);
    /* A line that leaves dirty dirties its parent, which may push out another. Dirt only rises, so this ends. */
    while (gs_tag_dirty(evicted) && (gs_tag_key(evicted) >> 32) + 1 < caches->levels) {
        uint64_t key = gs_tag_key(evicted);
        use_line(caches, GS_TREE_CACHE, ((key >> 32) + 1) << 32 | (uint32_t)key >> caches->arity_shift, true, &evicted);
    }
    return missed;
}

bool gs_nvm_use_mac(gs_nvm_caches *caches, uint32_t line, bool dirties)
{
    gs_tag evicted = 0;
    return use_line(caches, GS_MAC_CACHE, line / GS_NVM_MACS_PER_LINE, dirties, &evicted);
}

bool gs_nvm_verify_node(gs_nvm_caches *caches, unsigned level, uint32_t number, bool dirties)
{
    bool missed = gs_nvm_use_node(caches, level, number, dirties);
    if (missed && level + 1 < caches->levels)
        gs_nvm_verify_node(caches, level + 1, number >> caches->arity_shift, false);
    return missed;
}

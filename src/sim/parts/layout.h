/* layout.h: where a line of data lives, and where its metadata does.
 *
 * Metadata is indexed within a domain: the whole memory with physical addresses, or one partition with local ones.
 * A key names one 128-byte line of metadata in a domain. */
#ifndef GS_SIM_PARTS_LAYOUT_H
#define GS_SIM_PARTS_LAYOUT_H
#include "sim/config/settings.h"

enum {
    GS_PAGE_LINES = 128, /* a page is what one counter line covers */
    GS_SUMMARIES_PER_LINE = 64,
    GS_MAX_CHUNK_LINES = 64,
    GS_MAX_TREE_LEVELS = 16,
};

typedef enum {
    GS_KEY_DATA,
    GS_KEY_COUNTERS,
    GS_KEY_MACS,
    GS_KEY_CHUNK_MACS,
    GS_KEY_SUMMARIES,
    GS_KEY_NODE,
    GS_KEY_SUMMARY_NODE,
} gs_key_kind;

static inline uint64_t gs_make_key(gs_key_kind kind, unsigned level, uint64_t number)
{
    return (uint64_t)kind << 36 | (uint64_t)level << 32 | number;
}

static inline gs_key_kind gs_kind_of_key(uint64_t key)
{
    return (gs_key_kind)(key >> 36);
}

static inline unsigned gs_level_of_key(uint64_t key)
{
    return key >> 32 & 0xf;
}

static inline uint32_t gs_number_of_key(uint64_t key)
{
    return (uint32_t)key;
}

/* A line of data in DRAM. */
typedef struct {
    uint32_t partition, local_line;
} gs_location;

/* A line of data, as its metadata knows it. */
typedef struct {
    uint32_t domain, line;
} gs_sim_place;

/* Some bytes of a line of metadata. */
typedef struct {
    uint64_t key;
    unsigned offset;
} gs_slot;

typedef struct {
    unsigned top_level; /* its one node stays on chip; 0: there is no tree */
    uint64_t node_count;
} gs_tree_shape;

typedef struct {
    const gs_sim_settings *settings;
    uint32_t partitions, domains;
    unsigned interleave_shift, arity_shift, chunk_shift;
    unsigned line_mac_bytes, major_lines;
    bool has_counters, has_sector_macs;
    uint64_t pages, mac_lines, chunk_mac_lines, summary_lines; /* in each domain */
    gs_tree_shape tree, summary_tree;
} gs_sim_layout;

gs_sim_layout gs_make_layout(const gs_sim_settings *settings, uint64_t protected_bytes);

gs_location gs_locate(const gs_sim_layout *layout, uint32_t physical_line);
uint32_t gs_physical_line(const gs_sim_layout *layout, gs_location location);
gs_sim_place gs_to_place(const gs_sim_layout *layout, gs_location location);
gs_location gs_to_location(const gs_sim_layout *layout, gs_sim_place place);

gs_slot gs_mac_slot(const gs_sim_layout *layout, uint32_t line);
gs_slot gs_chunk_mac_slot(const gs_sim_layout *layout, uint32_t chunk);
gs_slot gs_summary_slot(uint32_t line);

static inline uint64_t gs_counter_key(uint32_t line)
{
    return gs_make_key(GS_KEY_COUNTERS, 0, line / GS_PAGE_LINES);
}

/* Where the line's hash is kept. The key is 0 if no tree covers it. */
gs_slot gs_hash_slot(const gs_sim_layout *layout, uint64_t key);
bool gs_is_top_node(const gs_sim_layout *layout, uint64_t key);
#endif

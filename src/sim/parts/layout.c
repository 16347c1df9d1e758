#include "sim/parts/layout.h"

#include "trace/trace.h"

static uint64_t divide_up(uint64_t dividend, uint64_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

static gs_tree_shape tree_over(uint64_t leaves, uint64_t arity)
{
    gs_tree_shape shape = {0};
    do {
        leaves = divide_up(leaves, arity);
        shape.node_count += leaves;
        shape.top_level++;
    } while (leaves > 1);
    return shape;
}

gs_sim_layout gs_make_layout(const gs_sim_settings *settings, uint64_t protected_bytes)
{
    bool is_sectored = settings->counters != GS_COUNTERS_SPLIT && settings->counters != GS_COUNTERS_COMMON;
    gs_sim_layout layout = {
        .settings = settings,
        .partitions = (uint32_t)settings->partitions,
        .domains = settings->address == GS_ADDRESS_LOCAL ? (uint32_t)settings->partitions : 1,
        .interleave_shift = (unsigned)__builtin_ctzll(settings->interleave_bytes / GS_LINE_BYTES),
        .arity_shift = (unsigned)__builtin_ctzll(settings->tree_arity),
        .chunk_shift = (unsigned)__builtin_ctzll(settings->chunk_bytes / GS_LINE_BYTES),
        .major_lines = is_sectored ? GS_PAGE_LINES / GS_LINE_SECTORS : GS_PAGE_LINES,
        .has_counters = settings->cipher == GS_CIPHER_COUNTER,
        .has_sector_macs = settings->mac == GS_MAC_SECTOR || settings->mac == GS_MAC_ECC,
    };
    layout.line_mac_bytes = (unsigned)settings->mac_bytes * (layout.has_sector_macs ? GS_LINE_SECTORS : 1);
    uint64_t lines = divide_up(protected_bytes / settings->interleave_bytes, layout.domains) << layout.interleave_shift;
    layout.pages = divide_up(lines, GS_PAGE_LINES);
    layout.mac_lines = divide_up(lines * layout.line_mac_bytes, GS_LINE_BYTES);
    layout.chunk_mac_lines = divide_up((lines >> layout.chunk_shift) * settings->mac_bytes, GS_LINE_BYTES);
    layout.summary_lines = divide_up(layout.pages, GS_SUMMARIES_PER_LINE);
    if (settings->tree)
        layout.tree = tree_over(settings->tree == GS_TREE_MACS ? layout.mac_lines : layout.pages, settings->tree_arity);
    if (settings->tree == GS_TREE_COUNTERS && settings->counters == GS_COUNTERS_DELTA)
        layout.summary_tree = tree_over(layout.summary_lines, settings->tree_arity);
    return layout;
}

/* A round is one piece in each partition. Every round starts at another partition, so that strides spread out. */
static uint32_t rotation(uint32_t round)
{
    return round ^ round >> 5 ^ round >> 10;
}

static uint32_t within_piece(const gs_sim_layout *layout, uint32_t line)
{
    return line & ((1U << layout->interleave_shift) - 1);
}

gs_location gs_locate(const gs_sim_layout *layout, uint32_t physical_line)
{
    uint32_t piece = physical_line >> layout->interleave_shift;
    uint32_t round = piece / layout->partitions;
    return (gs_location){(piece + rotation(round)) % layout->partitions,
                         round << layout->interleave_shift | within_piece(layout, physical_line)};
}

uint32_t gs_physical_line(const gs_sim_layout *layout, gs_location location)
{
    uint32_t count = layout->partitions;
    uint32_t round = location.local_line >> layout->interleave_shift;
    uint32_t piece = round * count + (location.partition + count - rotation(round) % count) % count;
    return piece << layout->interleave_shift | within_piece(layout, location.local_line);
}

gs_sim_place gs_to_place(const gs_sim_layout *layout, gs_location location)
{
    if (layout->settings->address == GS_ADDRESS_LOCAL)
        return (gs_sim_place){location.partition, location.local_line};
    return (gs_sim_place){0, gs_physical_line(layout, location)};
}

gs_location gs_to_location(const gs_sim_layout *layout, gs_sim_place place)
{
    if (layout->settings->address == GS_ADDRESS_LOCAL)
        return (gs_location){place.domain, place.line};
    return gs_locate(layout, place.line);
}

static gs_slot slot_at(gs_key_kind kind, uint64_t byte)
{
    return (gs_slot){gs_make_key(kind, 0, byte / GS_LINE_BYTES), byte % GS_LINE_BYTES};
}

gs_slot gs_mac_slot(const gs_sim_layout *layout, uint32_t line)
{
    return slot_at(GS_KEY_MACS, (uint64_t)line * layout->line_mac_bytes);
}

gs_slot gs_chunk_mac_slot(const gs_sim_layout *layout, uint32_t chunk)
{
    return slot_at(GS_KEY_CHUNK_MACS, chunk * layout->settings->mac_bytes);
}

gs_slot gs_summary_slot(uint32_t line)
{
    return slot_at(GS_KEY_SUMMARIES, (uint64_t)(line / GS_PAGE_LINES) * (GS_LINE_BYTES / GS_SUMMARIES_PER_LINE));
}

gs_slot gs_hash_slot(const gs_sim_layout *layout, uint64_t key)
{
    gs_key_kind kind = gs_kind_of_key(key);
    bool in_summary_tree = kind == GS_KEY_SUMMARIES || kind == GS_KEY_SUMMARY_NODE;
    gs_key_kind leaf_kind = layout->settings->tree == GS_TREE_MACS ? GS_KEY_MACS : GS_KEY_COUNTERS;
    const gs_tree_shape *tree = in_summary_tree ? &layout->summary_tree : &layout->tree;
    if ((!in_summary_tree && kind != GS_KEY_NODE && kind != leaf_kind) || gs_level_of_key(key) == tree->top_level)
        return (gs_slot){0};
    uint32_t number = gs_number_of_key(key);
    return (gs_slot){gs_make_key(in_summary_tree ? GS_KEY_SUMMARY_NODE : GS_KEY_NODE, gs_level_of_key(key) + 1,
                                 number >> layout->arity_shift),
                     number * (GS_LINE_BYTES >> layout->arity_shift) % GS_LINE_BYTES};
}

bool gs_is_top_node(const gs_sim_layout *layout, uint64_t key)
{
    gs_key_kind kind = gs_kind_of_key(key);
    return kind >= GS_KEY_NODE &&
           gs_level_of_key(key) == (kind == GS_KEY_NODE ? &layout->tree : &layout->summary_tree)->top_level;
}

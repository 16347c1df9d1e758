#include "sim/functional/image.h"

#include <string.h>

enum { DOMAIN_SHIFT = 40 };

static uint64_t qualified(uint32_t domain, uint64_t key)
{
    return (uint64_t)domain << DOMAIN_SHIFT | key;
}

void gs_apply_cipher(gs_dram_image *image, gs_sim_place place, gs_counter counter, bool encrypts, uint8_t *bytes)
{
    if (image->layout->has_counters)
        gs_apply_pad(image->crypto, place, counter, bytes, GS_LINE_BYTES);
    else if (image->layout->settings->cipher != GS_CIPHER_NONE)
        gs_apply_xts(image->crypto, place, encrypts, bytes);
}

uint64_t gs_data_mac(gs_dram_image *image, gs_sim_place place, gs_counter counter, const uint8_t *line, unsigned sector)
{
    size_t kept_bytes = image->layout->settings->mac_bytes;
    if (image->layout->has_sector_macs)
        return gs_compute_mac(image->crypto, (gs_mac_context){sector, place, counter}, line + sector * GS_SECTOR_BYTES,
                              GS_SECTOR_BYTES, kept_bytes);
    return gs_compute_mac(image->crypto, (gs_mac_context){GS_MAC_OF_LINE, place, counter}, line, GS_LINE_BYTES,
                          kept_bytes);
}

uint64_t gs_chunk_mac(gs_dram_image *image, gs_sim_place first, const uint64_t *line_macs)
{
    return gs_compute_mac(image->crypto, (gs_mac_context){GS_MAC_OF_CHUNK, first, 0}, line_macs,
                          sizeof *line_macs << image->layout->chunk_shift, image->layout->settings->mac_bytes);
}

static void make_untouched_macs(gs_dram_image *image, gs_sim_place place, void *macs)
{
    uint8_t line[GS_LINE_BYTES] = {0};
    gs_apply_cipher(image, place, 0, true, line);
    size_t size = image->layout->settings->mac_bytes;
    for (unsigned i = 0; i * size < image->layout->line_mac_bytes; i++) {
        uint64_t mac = gs_data_mac(image, place, 0, line, i);
        memcpy((uint8_t *)macs + i * size, &mac, size);
    }
}

static void make_untouched_chunk_mac(gs_dram_image *image, gs_sim_place first, void *mac)
{
    uint64_t line_macs[GS_MAX_CHUNK_LINES] = {0};
    for (uint32_t i = 0; i < 1U << image->layout->chunk_shift; i++)
        make_untouched_macs(image, (gs_sim_place){first.domain, first.line + i}, &line_macs[i]);
    uint64_t whole = gs_chunk_mac(image, first, line_macs);
    memcpy(mac, &whole, image->layout->settings->mac_bytes);
}

static void make_untouched(gs_dram_image *image, uint32_t domain, uint64_t key, uint8_t *bytes)
{
    const gs_sim_layout *layout = image->layout;
    memset(bytes, 0, GS_LINE_BYTES);
    bool of_chunks = gs_kind_of_key(key) == GS_KEY_CHUNK_MACS;
    if (!of_chunks && gs_kind_of_key(key) != GS_KEY_MACS)
        return;
    unsigned size = of_chunks ? (unsigned)layout->settings->mac_bytes : layout->line_mac_bytes;
    for (unsigned i = 0; i < GS_LINE_BYTES / size; i++) {
        uint32_t number = gs_number_of_key(key) * (GS_LINE_BYTES / size) + i;
        if (of_chunks)
            make_untouched_chunk_mac(image, (gs_sim_place){domain, number << layout->chunk_shift}, bytes + i * size);
        else
            make_untouched_macs(image, (gs_sim_place){domain, number}, bytes + i * size);
    }
}

gs_data_line *gs_data_at(gs_dram_image *image, gs_sim_place place)
{
    size_t count = image->data.count;
    gs_data_line *line = gs_index_get(&image->data, image->arena, qualified(place.domain, place.line), sizeof *line);
    if (image->data.count != count) {
        gs_apply_cipher(image, place, 0, true, line->dram);
        if (image->layout->settings->mac == GS_MAC_ECC)
            make_untouched_macs(image, place, line->ecc);
    }
    return line;
}

gs_metadata_line *gs_metadata_at(gs_dram_image *image, uint32_t domain, uint64_t key)
{
    size_t count = image->metadata.count;
    gs_metadata_line *line = gs_index_get(&image->metadata, image->arena, qualified(domain, key), sizeof *line);
    if (image->metadata.count != count) {
        make_untouched(image, domain, key, line->dram);
        line->is_on_chip = gs_is_top_node(image->layout, key);
    }
    return line;
}

static size_t hash_bytes(const gs_dram_image *image)
{
    return GS_LINE_BYTES >> image->layout->arity_shift;
}

static bool matches_hash(gs_dram_image *image, uint32_t domain, uint64_t key, const uint8_t *bytes, const uint8_t *hash)
{
    uint8_t expected[GS_LINE_BYTES] = {0};
    if (memcmp(hash, expected, hash_bytes(image)) == 0) {
        make_untouched(image, domain, key, expected);
        return memcmp(bytes, expected, GS_LINE_BYTES) == 0;
    }
    gs_compute_hash(image->crypto, qualified(domain, key), bytes, GS_LINE_BYTES, expected, hash_bytes(image));
    return memcmp(hash, expected, hash_bytes(image)) == 0;
}

uint8_t *gs_trusted_bytes(gs_dram_image *image, uint32_t domain, gs_slot slot, bool will_write)
{
    gs_metadata_line *line = gs_metadata_at(image, domain, slot.key);
    if (!line->is_on_chip) {
        memcpy(line->chip, line->dram, GS_LINE_BYTES);
        line->is_on_chip = true;
        gs_slot parent = gs_hash_slot(image->layout, slot.key);
        if (parent.key)
            image->alarms +=
                !matches_hash(image, domain, slot.key, line->chip, gs_trusted_bytes(image, domain, parent, false));
    }
    line->is_dirty |= will_write;
    return line->chip + slot.offset;
}

void gs_evict_trusted(gs_dram_image *image, uint32_t domain, uint64_t key)
{
    gs_metadata_line *line = gs_index_find(&image->metadata, qualified(domain, key));
    if (!line || gs_is_top_node(image->layout, key))
        return;
    if (line->is_dirty) {
        memcpy(line->dram, line->chip, GS_LINE_BYTES);
        gs_slot parent = gs_hash_slot(image->layout, key);
        if (parent.key)
            gs_compute_hash(image->crypto, line->keyed.key, line->dram, GS_LINE_BYTES,
                            gs_trusted_bytes(image, domain, parent, true), hash_bytes(image));
    }
    line->is_on_chip = line->is_dirty = false;
}

/* Children go before their parents. A line's ancestors exist since it was checked, so the index does not change. */
void gs_evict_all_trusted(gs_dram_image *image)
{
    for (unsigned level = 0; level < GS_MAX_TREE_LEVELS; level++)
        for (gs_keyed *line = NULL; (line = gs_index_after(&image->metadata, line));)
            if (gs_level_of_key(line->key) == level)
                gs_evict_trusted(image, (uint32_t)(line->key >> DOMAIN_SHIFT), line->key % qualified(1, 0));
}

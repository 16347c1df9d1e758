#include "sim/functional/sealing.h"

#include <string.h>

#include "base/hash.h"

static size_t mac_size(const gs_dram_image *image)
{
    return image->layout->settings->mac_bytes;
}

static bool equals_mac(const gs_dram_image *image, uint64_t mac, const uint8_t *stored)
{
    return memcmp(&mac, stored, mac_size(image)) == 0;
}

static uint8_t *stored_macs(gs_dram_image *image, gs_sim_place place, gs_data_line *line, bool will_write)
{
    if (image->layout->settings->mac == GS_MAC_ECC)
        return line->ecc;
    return gs_trusted_bytes(image, place.domain, gs_mac_slot(image->layout, place.line), will_write);
}

/* An inline MAC ends its line. */
static size_t inline_offset(const gs_dram_image *image)
{
    return GS_LINE_BYTES - mac_size(image);
}

static uint64_t inline_mac(gs_dram_image *image, gs_sim_place place, gs_counter counter, const uint8_t *bytes)
{
    return gs_compute_mac(image->crypto, (gs_mac_context){GS_MAC_OF_INLINE, place, counter}, bytes,
                          inline_offset(image), mac_size(image));
}

typedef enum { FORGED, AUTHENTIC, AUTHENTIC_INLINE } verdict;

static verdict authenticate(gs_dram_image *image, gs_sim_place place, gs_data_line *line, unsigned sectors,
                            gs_counter counter)
{
    const gs_sim_layout *layout = image->layout;
    if (layout->settings->mac == GS_MAC_NONE)
        return AUTHENTIC;
    if (layout->settings->mac == GS_MAC_INLINE &&
        equals_mac(image, inline_mac(image, place, counter, line->dram), line->dram + inline_offset(image)))
        return AUTHENTIC_INLINE;
    const uint8_t *macs = stored_macs(image, place, line, false);
    for (unsigned left = layout->has_sector_macs ? sectors : 1; left; left &= left - 1) {
        unsigned sector = (unsigned)__builtin_ctz(left);
        line->tracked_mac = gs_data_mac(image, place, counter, line->dram, sector);
        if (!equals_mac(image, line->tracked_mac, macs + sector * mac_size(image)))
            return FORGED;
    }
    return AUTHENTIC;
}

static gs_counter stored_counter(gs_dram_image *image, gs_sim_place place)
{
    if (!image->layout->has_counters)
        return 0;
    const uint8_t *bytes = gs_trusted_bytes(image, place.domain, (gs_slot){gs_counter_key(place.line), 0}, false);
    return gs_unpack_counter(image->layout, bytes, place.line);
}

/* Tries each counter that the summary allows, and leaves the one that fits in `how`. */
static verdict guess_counter(gs_dram_image *image, gs_sim_place place, gs_data_line *line, unsigned sectors,
                             gs_unsealing *how)
{
    uint16_t bits = 0;
    memcpy(&bits, gs_trusted_bytes(image, place.domain, gs_summary_slot(place.line), false), sizeof bits);
    gs_delta_summary summary = gs_unpack_summary(bits);
    for (unsigned attempt = 0; !summary.is_invalid && attempt <= summary.max; attempt++) {
        how->counter =
            gs_make_counter((uint32_t)how->major_registers[summary.major_register], gs_trial_minor(summary, attempt));
        verdict found = authenticate(image, place, line, sectors, how->counter);
        if (found == FORGED)
            continue;
        if (image->layout->settings->strict && summary.max)
            image->alarms += how->counter != stored_counter(image, place);
        return found;
    }
    return FORGED;
}

void gs_unseal(gs_dram_image *image, gs_sim_place place, unsigned sectors, gs_unsealing how)
{
    if (!image)
        return;
    gs_data_line *line = gs_data_at(image, place);
    verdict found = how.major_registers ? guess_counter(image, place, line, sectors, &how) : FORGED;
    if (found == FORGED) {
        if (!how.has_counter)
            how.counter = stored_counter(image, place);
        if (how.defers_check)
            line->tracked_mac = gs_data_mac(image, place, how.counter, line->dram, 0);
        else
            image->alarms += (found = authenticate(image, place, line, sectors, how.counter)) == FORGED;
    }

    uint8_t plain[GS_LINE_BYTES];
    memcpy(plain, line->dram, sizeof plain);
    gs_apply_cipher(image, place, how.counter, false, plain);
    if (found == AUTHENTIC_INLINE)
        memset(plain + inline_offset(image), 0, mac_size(image));
    bool is_wrong = false;
    for (unsigned at = 0; at < GS_LINE_BYTES; at += GS_SECTOR_BYTES)
        is_wrong |= sectors >> at / GS_SECTOR_BYTES & 1 && memcmp(plain + at, line->shadow + at, GS_SECTOR_BYTES) != 0;
    image->wrong_reads += is_wrong;
}

static void invent_contents(gs_data_line *line, unsigned sectors)
{
    uint64_t seed = gs_hash_word(gs_hash_word(line->keyed.key) + ++line->write_count);
    for (unsigned at = 0; at < GS_LINE_BYTES; at += sizeof seed) {
        uint64_t word = gs_hash_word(seed + at);
        if (sectors >> at / GS_SECTOR_BYTES & 1)
            memcpy(line->shadow + at, &word, sizeof word);
    }
}

static void store_macs(gs_dram_image *image, gs_sim_place place, gs_data_line *line, gs_sealing how)
{
    uint8_t *macs = stored_macs(image, place, line, true);
    for (unsigned left = image->layout->has_sector_macs ? how.stored_sectors : 1; left; left &= left - 1) {
        unsigned sector = (unsigned)__builtin_ctz(left);
        line->tracked_mac = gs_data_mac(image, place, how.counter, line->dram, sector);
        memcpy(macs + sector * mac_size(image), &line->tracked_mac, mac_size(image));
    }
}

void gs_seal(gs_dram_image *image, gs_sim_place place, gs_sealing how)
{
    if (!image)
        return;
    gs_data_line *line = gs_data_at(image, place);
    invent_contents(line, how.new_sectors);
    /* A compressible line is one that ends in zeros, and compressing it leaves them out. */
    if (how.is_inline)
        memset(line->shadow + inline_offset(image), 0, mac_size(image));
    uint8_t sealed[GS_LINE_BYTES];
    memcpy(sealed, line->shadow, sizeof sealed);
    gs_apply_cipher(image, place, how.counter, true, sealed);
    for (unsigned at = 0; at < GS_LINE_BYTES; at += GS_SECTOR_BYTES)
        if (how.stored_sectors >> at / GS_SECTOR_BYTES & 1)
            memcpy(line->dram + at, sealed + at, GS_SECTOR_BYTES);

    if (how.is_inline) {
        uint64_t mac = inline_mac(image, place, how.counter, line->dram);
        memcpy(line->dram + inline_offset(image), &mac, mac_size(image));
    } else if (image->layout->settings->mac) {
        store_macs(image, place, line, how);
    }
}

void gs_store_counter(gs_dram_image *image, gs_sim_place place, gs_counter counter)
{
    if (image)
        gs_pack_counter(image->layout,
                        gs_trusted_bytes(image, place.domain, (gs_slot){gs_counter_key(place.line), 0}, true),
                        place.line, counter);
}

void gs_store_summary(gs_dram_image *image, gs_sim_place place, gs_delta_summary summary)
{
    uint16_t bits = gs_pack_summary(summary);
    if (image)
        memcpy(gs_trusted_bytes(image, place.domain, gs_summary_slot(place.line), true), &bits, sizeof bits);
}

static uint64_t tracked_chunk_mac(gs_dram_image *image, gs_sim_place first)
{
    uint64_t line_macs[GS_MAX_CHUNK_LINES];
    for (uint32_t i = 0; i < 1U << image->layout->chunk_shift; i++)
        line_macs[i] = gs_data_at(image, (gs_sim_place){first.domain, first.line + i})->tracked_mac;
    return gs_chunk_mac(image, first, line_macs);
}

static uint8_t *stored_chunk_mac(gs_dram_image *image, gs_sim_place first, bool will_write)
{
    gs_slot slot = gs_chunk_mac_slot(image->layout, first.line >> image->layout->chunk_shift);
    return gs_trusted_bytes(image, first.domain, slot, will_write);
}

bool gs_chunk_matches(gs_dram_image *image, gs_sim_place first)
{
    return !image || equals_mac(image, tracked_chunk_mac(image, first), stored_chunk_mac(image, first, false));
}

void gs_check_tracked_line(gs_dram_image *image, gs_sim_place place)
{
    if (!image)
        return;
    gs_data_line *line = gs_data_at(image, place);
    image->alarms += !equals_mac(image, line->tracked_mac, stored_macs(image, place, line, false));
}

void gs_store_chunk_mac(gs_dram_image *image, gs_sim_place first)
{
    if (!image)
        return;
    uint64_t mac = tracked_chunk_mac(image, first);
    memcpy(stored_chunk_mac(image, first, true), &mac, mac_size(image));
}

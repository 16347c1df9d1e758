#include "sim/parts/counters.h"

#include <string.h>

/* Each group of lines has its major, then its minors: a whole counter line if split, else one sector. */
static unsigned major_offset(const gs_sim_layout *layout, uint32_t line)
{
    return line % GS_PAGE_LINES / layout->major_lines * layout->major_lines;
}

static unsigned minor_bit(const gs_sim_layout *layout, uint32_t line)
{
    return major_offset(layout, line) * 8 + layout->major_lines + line % layout->major_lines * GS_MINOR_BITS;
}

void gs_pack_counter(const gs_sim_layout *layout, uint8_t bytes[GS_LINE_BYTES], uint32_t line, gs_counter counter)
{
    uint32_t major = (uint32_t)(counter >> GS_MINOR_BITS);
    memcpy(bytes + major_offset(layout, line), &major, sizeof major);
    for (unsigned i = 0, bit = minor_bit(layout, line); i < GS_MINOR_BITS; i++, bit++)
        bytes[bit / 8] = (uint8_t)((bytes[bit / 8] & ~(1U << bit % 8)) | (counter >> i & 1) << bit % 8);
}

gs_counter gs_unpack_counter(const gs_sim_layout *layout, const uint8_t bytes[GS_LINE_BYTES], uint32_t line)
{
    uint32_t major = 0;
    memcpy(&major, bytes + major_offset(layout, line), sizeof major);
    unsigned minor = 0;
    for (unsigned i = 0, bit = minor_bit(layout, line); i < GS_MINOR_BITS; i++, bit++)
        minor |= (bytes[bit / 8] >> bit % 8 & 1U) << i;
    return gs_make_counter(major, minor);
}

gs_delta_summary gs_summarise(const gs_page_counters *page, unsigned max_delta)
{
    uint8_t lowest = UINT8_MAX;
    uint8_t highest = 0;
    for (unsigned i = 0; i < GS_PAGE_LINES; i++) {
        lowest = page->minors[i] < lowest ? page->minors[i] : lowest;
        highest = page->minors[i] > highest ? page->minors[i] : highest;
    }
    bool majors_differ = memcmp(page->majors, page->majors + 1, sizeof page->majors - sizeof page->majors[0]) != 0;
    if (majors_differ || highest > lowest + max_delta)
        return (gs_delta_summary){.is_invalid = true};

    gs_delta_summary summary = {.base = lowest, .max = (uint8_t)(highest - lowest)};
    uint8_t most = 0;
    for (unsigned delta = 0; delta <= summary.max; delta++) {
        uint8_t count = 0;
        for (unsigned i = 0; i < GS_PAGE_LINES; i++)
            count += page->minors[i] == (uint8_t)(lowest + delta);
        if (count > most) {
            most = count;
            summary.frequent = (uint8_t)delta;
        }
    }
    return summary;
}

unsigned gs_trial_minor(gs_delta_summary summary, unsigned attempt)
{
    if (!attempt)
        return summary.base + summary.frequent;
    return summary.base + attempt - (attempt <= summary.frequent);
}

uint16_t gs_pack_summary(gs_delta_summary summary)
{
    return (uint16_t)(summary.is_invalid << 13 | summary.major_register << 11 | summary.base << 4 |
                      summary.frequent << 2 | summary.max);
}

gs_delta_summary gs_unpack_summary(uint16_t bits)
{
    return (gs_delta_summary){bits >> 13 & 1, bits >> 11 & 3, bits >> 4 & 0x7f, bits >> 2 & 3, bits & 3};
}

/* counters.h: the counters of one page, and their forms in DRAM. */
#ifndef GS_SIM_PARTS_COUNTERS_H
#define GS_SIM_PARTS_COUNTERS_H
#include "sim/parts/layout.h"
#include "trace/trace.h"

enum { GS_MINOR_BITS = 7 };

/* A major and a minor as one number. */
typedef uint64_t gs_counter;

static inline gs_counter gs_make_counter(uint32_t major, unsigned minor)
{
    return (uint64_t)major << GS_MINOR_BITS | minor;
}

/* Of every line in a read-only page. */
#define GS_READ_ONLY_COUNTER gs_make_counter(1, 0)

typedef struct {
    uint32_t majors[GS_LINE_SECTORS]; /* split counters use the first */
    uint8_t minors[GS_PAGE_LINES];
} gs_page_counters;

static inline gs_counter gs_counter_in(const gs_page_counters *page, const gs_sim_layout *layout, uint32_t line)
{
    return gs_make_counter(page->majors[line % GS_PAGE_LINES / layout->major_lines],
                           page->minors[line % GS_PAGE_LINES]);
}

/* Writes the line's minor and major into its page's counter line, or reads them from it. */
void gs_pack_counter(const gs_sim_layout *layout, uint8_t bytes[GS_LINE_BYTES], uint32_t line, gs_counter counter);
gs_counter gs_unpack_counter(const gs_sim_layout *layout, const uint8_t bytes[GS_LINE_BYTES], uint32_t line);

/* A page's delta summary. When zeroed, it describes an untouched page. */
typedef struct {
    bool is_invalid;
    uint8_t major_register, base, frequent, max;
} gs_delta_summary;

/* Leaves the register to the caller. */
gs_delta_summary gs_summarise(const gs_page_counters *page, unsigned max_delta);
/* The minor that a read tries at its nth attempt, counted from 0 to `max`. */
unsigned gs_trial_minor(gs_delta_summary summary, unsigned attempt);
uint16_t gs_pack_summary(gs_delta_summary summary);
gs_delta_summary gs_unpack_summary(uint16_t bits);
#endif

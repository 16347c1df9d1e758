/* ranges.h: address ranges in order of their bases, with searches in logarithmic time.
 * The caller owns the nodes, so nothing here allocates or fails. Valid when zeroed. Not thread-safe. */
#ifndef GS_BASE_RANGES_H
#define GS_BASE_RANGES_H
#include <stdint.h>

typedef struct gs_range {
    uint64_t base, size_bytes;
    struct gs_range *lower, *higher;
} gs_range;

typedef struct {
    gs_range *root;
} gs_ranges;

/* No range in the tree may have the same base. Later, the base may change as long as the order stays. */
void gs_ranges_insert(gs_ranges *ranges, gs_range *range);
/* The range must be in the tree. */
void gs_ranges_remove(gs_ranges *ranges, gs_range *range);

/* Each returns NULL if there is no such range. The first two compare bases only. */
gs_range *gs_ranges_at_or_below(const gs_ranges *ranges, uint64_t address);
gs_range *gs_ranges_above(const gs_ranges *ranges, uint64_t address);
/* Some range that shares a byte with the given one, provided that the tree's own ranges share none. */
gs_range *gs_ranges_overlapping(const gs_ranges *ranges, uint64_t base, uint64_t size_bytes);
#endif

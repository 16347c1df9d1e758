/* A treap whose priorities are hashes of the nodes' addresses, so that it stays balanced in any order of insertion. */
#include "base/ranges.h"

#include <stddef.h>

#include "base/hash.h"

static uint64_t priority(const gs_range *range)
{
    return gs_hash_word((uintptr_t)range);
}

void gs_ranges_insert(gs_ranges *ranges, gs_range *range)
{
    gs_range **link = &ranges->root;
    while (*link && priority(*link) > priority(range))
        link = range->base < (*link)->base ? &(*link)->lower : &(*link)->higher;

    gs_range *rest = *link;
    gs_range **lower = &range->lower;
    gs_range **higher = &range->higher;
    while (rest) {
        if (rest->base < range->base) {
            *lower = rest;
            lower = &rest->higher;
            rest = rest->higher;
        } else {
            *higher = rest;
            higher = &rest->lower;
            rest = rest->lower;
        }
    }
    *lower = *higher = NULL;
    *link = range;
}

void gs_ranges_remove(gs_ranges *ranges, gs_range *range)
{
    gs_range **link = &ranges->root;
    while (*link != range)
        link = range->base < (*link)->base ? &(*link)->lower : &(*link)->higher;

    gs_range *lower = range->lower;
    gs_range *higher = range->higher;
    while (lower && higher) {
        if (priority(lower) > priority(higher)) {
            *link = lower;
            link = &lower->higher;
            lower = lower->higher;
        } else {
            *link = higher;
            link = &higher->lower;
            higher = higher->lower;
        }
    }
    *link = lower ? lower : higher;
}

gs_range *gs_ranges_at_or_below(const gs_ranges *ranges, uint64_t address)
{
    gs_range *best = NULL;
    for (gs_range *range = ranges->root; range; range = range->base <= address ? range->higher : range->lower)
        if (range->base <= address)
            best = range;
    return best;
}

gs_range *gs_ranges_above(const gs_ranges *ranges, uint64_t address)
{
    gs_range *best = NULL;
    for (gs_range *range = ranges->root; range; range = range->base <= address ? range->higher : range->lower)
        if (range->base > address)
            best = range;
    return best;
}

gs_range *gs_ranges_overlapping(const gs_ranges *ranges, uint64_t base, uint64_t size_bytes)
{
    gs_range *last = size_bytes ? gs_ranges_at_or_below(ranges, base + size_bytes - 1) : NULL;
    return last && last->base + last->size_bytes > base ? last : NULL;
}

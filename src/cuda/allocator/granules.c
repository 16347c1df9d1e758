#include "cuda/allocator/granules.h"

static uint32_t granules_in(uint64_t bytes)
{
    return (uint32_t)(gs_round_up(bytes, GS_GRANULE_BYTES) / GS_GRANULE_BYTES);
}

/* Returns the first granule from `at` on whose state is `is_taken`, or `limit` if there is none before it. */
static uint32_t next(const gs_granules *granules, uint32_t at, uint32_t limit, bool is_taken)
{
    while (at < limit) {
        uint64_t word = (is_taken ? granules->taken[at / 64] : ~granules->taken[at / 64]) >> at % 64;
        if (word) {
            at += (uint32_t)__builtin_ctzll(word);
            break;
        }
        at += 64 - at % 64;
    }
    return at < limit ? at : limit;
}

bool gs_granules_find(const gs_granules *granules, uint64_t from, uint64_t to, uint64_t size_bytes, uint64_t *offset)
{
    uint32_t count = granules_in(size_bytes);
    for (uint32_t at = granules_in(from) > granules->first_vacant ? granules_in(from) : granules->first_vacant;;) {
        at = next(granules, at, granules_in(to), false);
        *offset = (uint64_t)at * GS_GRANULE_BYTES;
        if (*offset + size_bytes > to)
            return false;
        uint32_t taken = next(granules, at, at + count, true);
        if (taken == at + count)
            return true;
        at = taken;
    }
}

uint64_t gs_granules_end_of_gap(const gs_granules *granules, uint64_t offset)
{
    return (uint64_t)next(granules, granules_in(offset), granules->count, true) * GS_GRANULE_BYTES;
}

bool gs_granules_may_fit(const gs_granules *granules, uint64_t size_bytes)
{
    uint32_t count = granules_in(size_bytes);
    return count <= granules->count - granules->taken_count &&
           (!granules->missing_count || count < granules->missing_count);
}

void gs_granules_note_no_room(gs_granules *granules, uint64_t size_bytes)
{
    if (gs_granules_may_fit(granules, size_bytes))
        granules->missing_count = granules_in(size_bytes);
}

static void flip(gs_granules *granules, uint64_t offset, uint64_t size_bytes)
{
    uint32_t end = granules_in(offset + size_bytes);
    for (uint32_t at = granules_in(offset); at < end;) {
        uint32_t count = end - at < 64 - at % 64 ? end - at : 64 - at % 64;
        granules->taken[at / 64] ^= (count == 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1) << at % 64;
        at += count;
    }
}

void gs_granules_take(gs_granules *granules, uint64_t offset, uint64_t size_bytes)
{
    flip(granules, offset, size_bytes);
    granules->taken_count += granules_in(size_bytes);
    granules->first_vacant = next(granules, granules->first_vacant, granules->count, false);
}

void gs_granules_give_back(gs_granules *granules, uint64_t offset, uint64_t size_bytes)
{
    flip(granules, offset, size_bytes);
    granules->taken_count -= granules_in(size_bytes);
    granules->missing_count = 0;
    if (granules->first_vacant > granules_in(offset))
        granules->first_vacant = granules_in(offset);
}

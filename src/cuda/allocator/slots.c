#include "cuda/allocator/slots.h"

#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/map.h"
#include "cuda/allocator/table.h"
#include "cuda/driver/driver.h"
#include "runtime/lock.h"

enum {
    SMALL_BYTES = 64 << 10,
    SMALL_ROOM_AFTER_BYTES = 128,
    /* Odd, so that every region gets its turn. Wide enough that a biased pointer seldom meets another object, and
     * narrow enough that the GPU's page tables are shared, which takes a quarter off the cost of a mapping. */
    REGION_STRIDE = 17,
    /* Larger regions would still need a new page directory each. So while one object at a time comes and goes, they
     * are taken from a run of neighbours, downwards: a biased pointer mostly points below its object. */
    FIRST_RUN_CLASS = 23,
    LAST_RUN_CLASS = 27,
    RUN_REGIONS = 8,
    RUN_STRIDE = 3,
    CROWDED_ATTEMPTS = 40,
    CLAIM_ATTEMPTS = 1 << 14, /* a later cycle may have to pass a long run of live regions */
};
#define RANGE_BYTES (UINT64_C(1) << GS_CLASS_SHIFT)

static gs_mutex lock = GS_MUTEX(GS_RANK_SLOTS);
static _Atomic uint64_t reserved_classes;
static uint64_t refused_classes;
static uint64_t cursors[GS_LAST_CLASS + 1];
static gs_map claimed_units; /* slots, or pages if slots are smaller */

static unsigned class_that_holds(uint64_t bytes)
{
    return 64 - (unsigned)__builtin_clzll(bytes - 1);
}

gs_layout gs_layout_in_slab(uint64_t size_bytes)
{
    uint64_t footprint = gs_round_up(size_bytes, GS_GRANULE_BYTES);
    if (size_bytes > SMALL_BYTES)
        return (gs_layout){class_that_holds(3 * footprint), footprint, footprint};
    /* With at least three places in each slot, further slabs over the same page can fill most of it. */
    return (gs_layout){class_that_holds(GS_GRANULE_BYTES + 2 * footprint + size_bytes + SMALL_ROOM_AFTER_BYTES),
                       GS_GRANULE_BYTES, SMALL_ROOM_AFTER_BYTES};
}

gs_layout gs_layout_alone(uint64_t mapped_bytes)
{
    unsigned size_class = class_that_holds(3 * mapped_bytes);
    uint64_t room = (UINT64_C(1) << size_class) - mapped_bytes;
    uint64_t before = room / 2 / GS_PAGE_BYTES * GS_PAGE_BYTES;
    return (gs_layout){size_class, before, room - before};
}

uint32_t gs_slab_slot(uint64_t slab_address, uint32_t slots, uint32_t turn)
{
    /* An odd stride visits every slot, and one near the golden ratio keeps any run of turns evenly spread. */
    uint32_t stride = slots * 618 / 1000 | 1;
    return (turn * stride + (uint32_t)gs_hash_word(slab_address)) % slots;
}

/* The driver ignores address hints for small ranges, so each class is reserved whole. */
static bool reserve(unsigned size_class)
{
    uint64_t bit = UINT64_C(1) << size_class;
    if ((reserved_classes | refused_classes) & bit)
        return reserved_classes & bit;

    CUdeviceptr wanted = size_class * RANGE_BYTES;
    CUdeviceptr granted = 0;
    CUresult result = gs_driver.cuMemAddressReserve(&granted, RANGE_BYTES, 0, wanted, 0);
    if (result != CUDA_SUCCESS || granted != wanted) {
        if (result == CUDA_SUCCESS)
            gs_driver.cuMemAddressFree(granted, RANGE_BYTES);
        refused_classes |= bit;
        return false;
    }
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    cursors[size_class] = gs_hash_word((uint64_t)now.tv_nsec << 32 | (uint64_t)getpid());
    reserved_classes |= bit;
    return true;
}

static unsigned unit_shift(uint64_t size_class)
{
    return size_class > GS_PAGE_SHIFT ? (unsigned)size_class : GS_PAGE_SHIFT;
}

static uint64_t unit_at(uint64_t address)
{
    return UINT64_C(1) << unit_shift(address >> GS_CLASS_SHIFT);
}

static bool has_vacant_entries(uint64_t address, unsigned size_class, uint64_t size_bytes)
{
    uint32_t slots = (uint32_t)((size_bytes - 1) >> size_class) + 1;
    return 2 * gs_table_count_vacant(address, slots) >= slots;
}

static uint64_t next_region(unsigned size_class, bool may_adjoin)
{
    uint64_t *cursor = &cursors[size_class];
    if (size_class < FIRST_RUN_CLASS || size_class > LAST_RUN_CLASS)
        return *cursor += REGION_STRIDE;
    *cursor = may_adjoin ? *cursor + 1 : gs_round_up(*cursor + 1, RUN_REGIONS);
    return *cursor / RUN_REGIONS * RUN_STRIDE * RUN_REGIONS + RUN_REGIONS - 1 - *cursor % RUN_REGIONS;
}

static bool is_unclaimed(uint64_t address, uint64_t size_bytes)
{
    for (uint64_t at = 0; at < size_bytes; at += unit_at(address))
        if (gs_map_get(&claimed_units, address + at))
            return false;
    return address % RANGE_BYTES + size_bytes <= RANGE_BYTES;
}

static void release(uint64_t address, uint64_t size_bytes)
{
    for (uint64_t at = 0; at < size_bytes; at += unit_at(address))
        gs_map_remove(&claimed_units, address + at);
}

static bool take(uint64_t address, uint64_t size_bytes)
{
    for (uint64_t at = 0; at < size_bytes; at += unit_at(address)) {
        if (!gs_map_put(&claimed_units, address + at, &claimed_units)) {
            release(address, at);
            return false;
        }
    }
    return true;
}

static uint64_t claim(unsigned size_class, uint64_t size_bytes, bool may_adjoin)
{
    for (unsigned attempt = 0, crowded = 0; attempt < CLAIM_ATTEMPTS && crowded < CROWDED_ATTEMPTS; attempt++) {
        uint64_t address = size_class * RANGE_BYTES +
                           (next_region(size_class, may_adjoin && !attempt) << unit_shift(size_class)) % RANGE_BYTES;
        if (!is_unclaimed(address, size_bytes))
            continue;
        if (has_vacant_entries(address, size_class, size_bytes))
            return take(address, size_bytes) ? address : 0;
        crowded++;
    }
    return 0;
}

uint64_t gs_region_claim(unsigned size_class, uint64_t size_bytes, bool may_adjoin)
{
    gs_mutex_lock(&lock);
    uint64_t address =
        size_class <= GS_LAST_CLASS && reserve(size_class) ? claim(size_class, size_bytes, may_adjoin) : 0;
    gs_mutex_unlock(&lock);
    return address;
}

void gs_region_release(uint64_t address, uint64_t size_bytes)
{
    gs_mutex_lock(&lock);
    release(address, size_bytes);
    gs_mutex_unlock(&lock);
}

bool gs_is_tagged(uint64_t address)
{
    uint64_t size_class = address >> GS_CLASS_SHIFT;
    return size_class <= GS_LAST_CLASS && reserved_classes >> size_class & 1;
}

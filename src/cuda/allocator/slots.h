/* slots.h: where in the tagged address ranges an object goes. docs/how-it-works/allocator.md has the picture.
 * Thread-safe. */
#ifndef GS_CUDA_ALLOCATOR_SLOTS_H
#define GS_CUDA_ALLOCATOR_SLOTS_H
#include <stdbool.h>
#include <stdint.h>

enum {
    GS_PAGE_SHIFT = 21,
    GS_PAGE_BYTES = 1 << GS_PAGE_SHIFT,
    /* The driver also aligns to 512, though it promises only 256. A texture over linear memory needs 512. */
    GS_GRANULE_BYTES = 512,
    GS_LAST_CLASS = 40,
};

static inline uint64_t gs_round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

typedef struct {
    unsigned size_class;                /* the slot has 2^size_class bytes */
    uint64_t before_bytes, after_bytes; /* the least room on either side */
} gs_layout;

/* The layout of an object in a block that it shares, with the smallest class that it may have. */
gs_layout gs_layout_in_slab(uint64_t size_bytes);
/* The layout of whole pages that have a slot to themselves. Usable only if size_class <= GS_LAST_CLASS. */
gs_layout gs_layout_alone(uint64_t mapped_bytes);

/* Which slot of a slab is handed out at that turn. Successive turns give slots that lie far apart. */
uint32_t gs_slab_slot(uint64_t slab_address, uint32_t slots, uint32_t turn);

/* Claims the next vacant region of the class, with at least that many bytes in whole slots and whole pages. At least
 * half of its slots have no live entry in the bounds table. Returns 0 if there is none, or the class's range cannot be
 * reserved. `may_adjoin` says that the class's previous region has no objects left. */
uint64_t gs_region_claim(unsigned size_class, uint64_t size_bytes, bool may_adjoin);
/* The region is handed out again only after the rest of its range has had a turn. */
void gs_region_release(uint64_t address, uint64_t size_bytes);

/* Whether the address lies in a range that gpusan has reserved. */
bool gs_is_tagged(uint64_t address);
#endif

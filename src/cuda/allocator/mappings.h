/* mappings.h: one context's blocks of physical memory, and their mappings into the tagged ranges.
 *
 * Mapping is slow, so the latest mapping of each size class is kept after its objects are freed, and so are a few
 * idle blocks. They never raise the process's memory use by more than a fixed margin above its peak need. An idle
 * block is zeroed, like the driver's fresh pages. Valid when zeroed, once `device`, `properties`, `context`, `stream`
 * and `is_quiet` are set. Not thread-safe. */
#ifndef GS_CUDA_ALLOCATOR_MAPPINGS_H
#define GS_CUDA_ALLOCATOR_MAPPINGS_H
#include <sys/queue.h>

#include "cuda/allocator/grants.h"
#include "cuda/allocator/granules.h"
#include "cuda/driver/driver.h"

enum {
    GS_MARGIN_BYTES = 8 << 20,
    GS_IDLE_LIMIT_BYTES = 64 << 20,
};

typedef struct gs_block {
    CUmemGenericAllocationHandle handle;
    uint64_t size_bytes;
    uint64_t needed_bytes; /* less than its size if it was reused for a smaller object; 0 while it is idle */
    uint64_t idle_since_us;
    uint32_t objects;
    uint64_t used_from, used_to; /* the range that objects and red zones have used since it was last zeroed */
    uint64_t fill;               /* the number of the fill that may still be zeroing it, or 0 */
    bool is_shared;              /* for many objects */
    bool is_exported;            /* another process may still use it after its objects are freed */
    LIST_HEAD(, gs_mapping) mappings;
    gs_granules granules; /* this and the next, only if it is shared */
    TAILQ_ENTRY(gs_block) shared;
} gs_block;

typedef struct gs_mapping {
    uint64_t region, address;
    gs_block *block;
    uint32_t objects;
    uint32_t slots;
    uint32_t turns; /* how many slots have been tried in a slab's order */
    gs_grants grants;
    LIST_ENTRY(gs_mapping) all, of_block;
    uint64_t used_slots[]; /* a bit each */
} gs_mapping;

/* Of the objects in shared blocks whose smallest class is the same. */
typedef struct {
    uint64_t last_base;       /* 0 once that is freed */
    uint32_t unmatched_frees; /* that no allocation has replaced */
} gs_class_history;

typedef struct gs_mappings {
    CUdevice device;
    CUmemAllocationProp properties; /* of its blocks */
    _Atomic uint64_t peer_devices;  /* a bit for each other device that has peer access */
    CUcontext context;
    CUstream stream;                                      /* for zeroing */
    bool (*is_quiet)(const struct gs_mappings *mappings); /* whether nothing can delay that stream */
    _Atomic uint64_t fills_begun, fills_ended; /* the owner may raise the second when it has waited for the context */
    TAILQ_HEAD(gs_block_queue, gs_block) shared;
    gs_block *newest_shared;            /* or NULL */
    uint64_t shared_bytes, taken_bytes; /* the size of those blocks, and what objects and red zones take of it */
    LIST_HEAD(, gs_mapping) all;
    gs_mapping *latest[GS_LAST_CLASS + 1];
    gs_class_history histories[GS_LAST_CLASS + 1];
    uint64_t temporaries; /* allocations in a row that came after the free of their class's last object */
    gs_block *idle[GS_IDLE_LIMIT_BYTES / GS_PAGE_BYTES + 1]; /* oldest first */
    uint32_t idle_count;
    uint64_t held_bytes, needed_bytes, peak_needed_bytes;
    uint64_t red_zone_bytes, guard_page_bytes; /* what these cost for the live objects */
    _Atomic bool is_guarded;                   /* some launches have been guarded */
    bool has_table;                            /* until set, the margin includes room for the bounds table */
} gs_mappings;

/* Returns a block of at least this size with no objects, or NULL if the device has no room. Follow with
 * gs_mapping_create. */
gs_block *gs_block_obtain(gs_mappings *mappings, uint64_t size_bytes, bool is_shared);

/* Maps the block `offset` bytes into a fresh region of the class. On failure, a block with no objects is released. */
gs_mapping *gs_mapping_create(gs_mappings *mappings, gs_block *block, unsigned size_class, uint64_t offset);
/* `offset` and `size_bytes` give the part of the block that the object and its red zones cover. */
void gs_mapping_add_object(gs_mappings *mappings, gs_mapping *mapping, uint64_t offset, uint64_t size_bytes);
/* May release the mapping and its block. */
void gs_mapping_remove_object(gs_mappings *mappings, gs_mapping *mapping, uint64_t offset, uint64_t size_bytes);
/* A slot serves one object, ever. The second returns false if the address's slot was used already. */
bool gs_mapping_has_used_slot(const gs_mapping *mapping, uint64_t address);
bool gs_mapping_use_slot(gs_mapping *mapping, uint64_t address);

/* Returns NULL if nothing is mapped there. Takes time linear in the number of mappings. */
gs_mapping *gs_mapping_at(const gs_mappings *mappings, uint64_t address);
/* Unmaps the mapping at the address if it has no objects, and returns whether it did. */
bool gs_mapping_drop_unused(gs_mappings *mappings, uint64_t address);

/* Gives exactly these other devices access to all present and future mappings. Devices that a graph's copies need
 * keep theirs. */
bool gs_mappings_share(gs_mappings *mappings, uint64_t peer_devices);
/* Releases the idle blocks. Returns whether there were any. */
bool gs_mappings_trim(gs_mappings *mappings);
/* For when the context is gone: releases everything, whatever objects remain. */
void gs_mappings_release(gs_mappings *mappings);
#endif

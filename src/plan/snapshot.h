/* snapshot.h: how a twin finds the bounds of an untagged object, or of a pool's block, from an address in it.
 *
 * A snapshot is a binary search tree that cuts all addresses into intervals; its root is a node if it has a leaf. It
 * shows the objects as they were at a launch, and never changes. A cell is the number of an 8-byte word, from the
 * launch header's `snapshot`. A node starts at an even cell, and a leaf at the word before an odd one. */
#ifndef GS_PLAN_SNAPSHOT_H
#define GS_PLAN_SNAPSHOT_H
#include "plan/abi.h"

enum {
    GS_CELL_BYTES = 8,
    GS_NO_LEAF = 1,         /* the cell of an interval about which the snapshot says nothing */
    GS_SNAPSHOT_DEPTH = 28, /* no path has more nodes */
    GS_SNAPSHOT_CLASSES = 64,
    GS_ONE_BASED_BYTES = 16, /* a pointer this far below an object, or less, may be a 1-based pointer to it */
};

typedef struct {
    uint64_t key;
    uint32_t below, at_or_above;
} gs_snapshot_node;

/* An address at or just below an object's start may be an end pointer, or a pointer into the neighbour that ends
 * there. So up to `own.base` the bounds are `wide`. The start itself is not loose (abi.h), though they begin lower. */
typedef struct {
    gs_table_entry own, wide;
    uint64_t is_uniform; /* it is live, and all above `own.base` has those bounds, up to its last GS_ONE_BASED_BYTES */
    uint64_t size_bytes; /* only for the host: even of a freed object */
} gs_snapshot_leaf;

/* Twins of PTX keep the uniform leaves that they have found in the header's `snapshot_cache`, under a hash of the
 * address. An entry is written by one store, and counts only for the snapshot with its serial. So nothing ever clears
 * it. */
enum { GS_LEAF_CACHE_BITS = 16, GS_LEAF_CACHE_BASE_BITS = 48 };

typedef struct {
    uint64_t base;     /* above it is the rest of the size */
    uint32_t size_low; /* 0: `base` is an address that has no leaf */
    uint32_t serial;   /* the header's `snapshot_serial`, which is even; plus 1 if the object's start has wide bounds */
} gs_cached_leaf;

/* A twin searches the snapshot only for an address whose bit is in the header's `snapshot_classes`. */
static inline uint64_t gs_snapshot_class_bit(uint64_t address)
{
    return UINT64_C(1) << (address >> GS_CLASS_SHIFT) % GS_SNAPSHOT_CLASSES;
}

/* The header's `snapshot_note`, which comes back in each record, is the root with these bits. */
#define GS_SNAPSHOT_HAS_BLOCKS (UINT32_C(1) << 30)
#define GS_SNAPSHOT_MAY_AGE (UINT32_C(1) << 31) /* the kernel may be handed memory that is newer than its launch */
#define GS_SNAPSHOT_ROOT_MASK (GS_SNAPSHOT_HAS_BLOCKS - 1)
#endif

/* abi.h: what a rewritten kernel and the library share. judge.cl and prelude.cl have the device's side of it.
 *
 * The kernel has two more parameters: a report buffer, and a gs_clc_launch. A record holds all that a report needs,
 * so the host keeps nothing for a launch. */
#ifndef GS_CLC_ABI_H
#define GS_CLC_ABI_H
#include <stdint.h>

#include "base/vocabulary.h"

/* The device's side sees each of these as GPUSAN_NAME. */
#define GS_CLC_CONSTANTS(X)                                                                                            \
    /* A tag says what object a pointer came from. Its lowest bits are one of these: */                                \
    X(ORIGIN_MASK, 7)                                                                                                  \
    X(UNKNOWN, 0)                                                                                                      \
    X(SEARCH, 1)   /* lost. The bounds hold addresses that are known to be in no red zone */                           \
    X(ARGUMENT, 2) /* with no index, another object of the host's */                                                   \
    X(VARIABLE, 3)                                                                                                     \
    X(NOTHING, 4)                                                                                                      \
    X(FREED, 5)                                                                                                        \
    X(HAS_ZONES, 8)                                                                                                    \
    X(IS_FOUND, 1 << 8) /* a lost pointer has no index. This says that its bounds are an object's, not a gap's */      \
    X(SPACE_SHIFT, 4)   /* a gs_space, in 4 bits */                                                                    \
    X(IN_GLOBAL, GS_SPACE_GLOBAL)                                                                                      \
    X(IN_LOCAL, GS_SPACE_SHARED)                                                                                       \
    X(IN_CONSTANT, GS_SPACE_CONSTANT)                                                                                  \
    X(INDEX_SHIFT, 8) /* the argument's from 1, or the variable's in the manifest */                                   \
    X(INDEX_MASK, (1 << 21) - 1)                                                                                       \
    X(MAY_BE_BIASED, 1 << 29) /* an SVM argument that is not the start of a block, so may belong to another */         \
    X(IS_WATCHED, 1 << 30)    /* the top bit of its base is flipped, so that every access is judged */                 \
    X(ALLOCATED_SHIFT, 32)                                                                                             \
    X(FREED_SHIFT, 48)                                                                                                 \
    /* A site is a gs_access, above it the index of a place in the manifest, and then these bits. */                   \
    X(ACCESS_BITS, 2)                                                                                                  \
    X(READ, GS_ACCESS_READ)                                                                                            \
    X(HAS_NO_ADDRESS, 1 << 26) /* only an index is checked */                                                          \
    X(IS_GENERIC, 1 << 27)                                                                                             \
    X(IS_MOVED, 1 << 28)   /* by a distance that the kernel took between objects */                                    \
    X(IS_LOST, 1 << 29)    /* and gpusan does not know one of those */                                                 \
    X(SUPPRESSED, 1 << 30) /* the access always goes ahead */                                                          \
    /* The mode of a launch. */                                                                                        \
    X(LISTS_OBJECTS, 1) /* each work-item lists its arguments, so that a faulty access can be found in them */         \
    X(ALLOWS_CROSS_OBJECT, 2)                                                                                          \
    X(HAS_UNKNOWN_MEMORY, 4)   /* the kernel can reach memory that is in no list or table */                           \
    X(HAS_UNLISTED_BUFFERS, 8) /* the program may know the addresses of buffers that are in none either */             \
    X(SERIAL_SHIFT, 12)        /* with an argument's index, the key of a watched pointer */                            \
    /* An image has its lengths along x and y in the halves of `before_bytes`, and along z above its size. */          \
    X(DEPTH_SHIFT, 48)                                                                                                 \
    /* In place of a sampler's size: how its coordinates must lie in the image. */                                     \
    X(ANYWHERE, 0)                                                                                                     \
    X(IN_PIXELS, 1)                                                                                                    \
    X(NORMALISED, 2)                                                                                                   \
    /* The report buffer: records, zeros for faulty reads, room for faulty writes, the uses of watched pointers, and   \
     * a gs_clc_table. */                                                                                              \
    X(RECORD_COUNT, 93)                                                                                                \
    X(ZEROS_OFFSET, 12288)                                                                                             \
    X(SINK_OFFSET, 16384)                                                                                              \
    X(SINK_BYTES, 4096)                                                                                                \
    X(USAGES_OFFSET, 20480)                                                                                            \
    X(USAGE_COUNT, 64)                                                                                                 \
    X(TABLE_OFFSET, 28672)                                                                                             \
    X(TABLE_SLOT_BITS, 18)                                                                                             \
    X(LEAST_GRANULE_BITS, 13) /* two zones, so no such granule has parts of two blocks */                              \
    X(COARSE_GRANULE_BITS, 18)                                                                                         \
    X(MAP_ENTRIES, 1 << 15)                                                                                            \
    X(ZONE_BYTES, 4096)                                                                                                \
    X(NULL_PAGE_BYTES, 4096)                                                                                           \
    X(VECTOR_BYTES, 128) /* of the widest one, and of the sinks in local and private memory */

#define GS_CLC_ENUMERATOR(name, value) GS_CLC_##name = (value),
enum { GS_CLC_CONSTANTS(GS_CLC_ENUMERATOR) };

/* Goes before a source that is built for CPUs. The table has their buffers, so a kernel seldom needs a list of them. */
#define GS_CLC_FOR_HOST "#define GPUSAN_IS_ON_HOST 1\n"

/* So does this, with a kernel's index in the manifest, to make every other kernel empty. */
#define GS_CLC_FOR_ONE_KERNEL "#define GPUSAN_IS_LEFT_OUT(index) (index != %zu)\n"

#define GS_CLC_NO_LIMIT (UINT64_C(1) << 63)

typedef struct {
    uint64_t before_bytes; /* how far the argument points into its object */
    uint64_t size_bytes;
    uint64_t tag;
} gs_clc_bounds;

/* An object at its address on the device. */
typedef struct {
    uint64_t base, size_bytes, tag;
} gs_clc_object;

typedef struct {
    uint64_t base, size_bytes;
} gs_clc_extent;

enum { GS_CLC_KERNEL_SHIFT = 16, GS_CLC_MANIFEST_SHIFT = 32 };
/* The table has room for every SVM block with red zones, and for so many other objects. */
enum { GS_CLC_TABLE_BLOCKS = 1 << 16, GS_CLC_TABLE_OTHERS = 1 << 14, GS_CLC_TABLE_SLOTS = 1 << GS_CLC_TABLE_SLOT_BITS };

typedef struct {
    uint64_t who; /* the launch's stack, the kernel's index in the manifest, and the manifest's id */
    uint64_t mode;
    /* For each parameter that has bounds, and at least one. Then as many again, for the whole of the memory that
     * each is a part of. */
    gs_clc_bounds of[];
} gs_clc_launch;

/* The live objects whose addresses the host knows, in no order. An unused entry has a size of 0, as the first two
 * always have.
 *
 * The slots are a hash table of the SVM blocks with red zones, with linear probing. A block is filed under the one or
 * two granules that it touches, of a size that is at least its own. A slot holds the index of an entry, or 0.
 *
 * The maps spare most searches. Each is indexed by the low bits of a granule's number, and has the extent of an object
 * with red zones there, unless another took the entry first. An object is in the coarse map where it covers a whole
 * granule, and elsewhere in the fine one, whose granules are the least. */
typedef struct {
    uint64_t count;
    uint64_t granule_sizes; /* the sum of those in use, which are powers of two */
    gs_clc_extent fine_map[GS_CLC_MAP_ENTRIES], coarse_map[GS_CLC_MAP_ENTRIES];
    uint32_t slots[GS_CLC_TABLE_SLOTS];
    gs_clc_object objects[2 + GS_CLC_TABLE_BLOCKS + GS_CLC_TABLE_OTHERS];
} gs_clc_table;

static inline uint32_t gs_clc_first_slot(uint64_t address, uint64_t granule_bytes)
{
    return (uint32_t)(((address | (granule_bytes - 1)) >> GS_CLC_LEAST_GRANULE_BITS) * 0x9e3779b97f4a7c15U >>
                      (64 - GS_CLC_TABLE_SLOT_BITS));
}

/* One for each kernel, site and object that failed, from its first failure. Counts only ever grow. Record 0 has only
 * that of the failures that found no room, a `site` of 1 once an access went ahead in doubt, and an `is_ready` of 1
 * once one was excused for where it landed. For an image, `offset`, the object's size and `access_bytes` hold the
 * coordinate, the length and the axis. */
typedef struct {
    uint32_t key, is_ready, count, site;
    uint64_t who;
    gs_clc_object object, hit; /* the latter is a live one that holds all or part of the access, if it has a size */
    uint64_t offset, access_bytes;
    uint64_t ids[3]; /* the group's in the upper half, and the work-item's in it in the lower */
} gs_clc_record;

_Static_assert(GS_CLC_RECORD_COUNT * sizeof(gs_clc_record) <= GS_CLC_ZEROS_OFFSET, "the records fit");
_Static_assert(GS_CLC_USAGE_COUNT *(sizeof(uint64_t) + sizeof(gs_clc_record)) <=
                   GS_CLC_TABLE_OFFSET - GS_CLC_USAGES_OFFSET,
               "the usages fit");

static inline uint64_t gs_clc_tag(unsigned origin, unsigned space, uint32_t index)
{
    return origin | space << GS_CLC_SPACE_SHIFT | (uint64_t)index << GS_CLC_INDEX_SHIFT;
}
#endif

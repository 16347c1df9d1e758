/* copies.h: checks the memory that a copy or a fill would touch. Thread-safe.
 * Each function reports an error and returns false, or returns true if the driver should be asked. */
#ifndef GS_CUDA_MEMORY_COPIES_H
#define GS_CUDA_MEMORY_COPIES_H
#include "base/text.h"
#include "base/vocabulary.h"
#include "cuda/driver/driver.h"
#include "cuda/objects/objects.h"

/* Rows of `width_bytes`, which start at (x_bytes, y, z) in an array with this pitch and this many rows to a slice. */
typedef struct {
    uint64_t array, pitch_bytes, slice_rows;
    uint64_t x_bytes, y, z;
    uint64_t width_bytes, height, depth;
} gs_box;

/* A side whose `array` is 0 is a CUDA array, or the source of a fill. */
typedef struct {
    gs_box to, from;
    bool is_fill;
} gs_move;

static inline size_t gs_move_count(const gs_text *moves)
{
    return moves->length / sizeof(gs_move);
}

static inline const gs_move *gs_move_at(const gs_text *moves, size_t index)
{
    return (const gs_move *)(const void *)moves->bytes + index;
}

/* The address of the box's first byte. */
static inline uint64_t gs_box_start(const gs_box *box)
{
    return box->array + (box->z * box->slice_rows + box->y) * box->pitch_bytes + box->x_bytes;
}

/* One call, or one node of a graph. The checks pass what it touches to async_free_races.h. */
typedef struct {
    const char *call;
    CUstream stream;
    bool is_synchronous_call;
    bool is_synchronous; /* also set by the checks for pageable memory, which the driver may copy synchronously */
    bool is_batch;
    bool names_contexts; /* it is a form of cuMemcpyPeer */
    bool skips_checks;   /* only collect the moves */
    bool skips_blocks;   /* hold it only to whole allocations, not to a pool's blocks */
    bool keeps_moves;
    gs_text moves; /* with keeps_moves, one gs_move for each copy or fill; the caller releases it */
} gs_transfer;

typedef enum {
    GS_ADDRESS_IS_LIVE,
    GS_ADDRESS_IS_UNKNOWN, /* it may be valid, as the host's memory is */
    GS_ADDRESS_IS_OUTSIDE, /* just beyond the object */
    GS_ADDRESS_IS_FREED,
    GS_ADDRESS_IS_WILD,
} gs_address_verdict;

/* What work in the stream would find at the address. Reports nothing. The object's base is 0 if none is known, and it
 * is junk for an unknown address. */
gs_address_verdict gs_judge_address(uint64_t address, CUstream stream, gs_object *object);

static inline gs_error_kind gs_kind_of_verdict(gs_address_verdict verdict)
{
    return verdict == GS_ADDRESS_IS_OUTSIDE ? GS_OUT_OF_BOUNDS
           : verdict == GS_ADDRESS_IS_FREED ? GS_USE_AFTER_FREE
                                            : GS_WILD_ACCESS;
}

bool gs_check_range(gs_transfer *transfer, uint64_t address, uint64_t size_bytes, gs_access access);
bool gs_check_box(gs_transfer *transfer, gs_box box, gs_access access);

#define GS_ROW(address, size_bytes) ((gs_box){.array = (address), .width_bytes = (size_bytes), .height = 1, .depth = 1})

/* A side is NULL if it is a CUDA array. Those are opaque, and the driver checks them. */
bool gs_check_move(gs_transfer *transfer, const gs_box *to, const gs_box *from);
bool gs_check_copy(gs_transfer *transfer, uint64_t to, uint64_t from, uint64_t size_bytes);
bool gs_check_3d_copy(gs_transfer *transfer, const CUDA_MEMCPY3D *copy);
bool gs_check_fill(gs_transfer *transfer, uint64_t to, uint64_t pitch_bytes, uint64_t item_bytes, uint64_t width,
                   uint64_t height);
bool gs_check_batch(gs_transfer *transfer, const CUdeviceptr *to, const CUdeviceptr *from, const size_t *sizes_bytes,
                    size_t count);
bool gs_check_fabric_batch(gs_transfer *transfer, const gs_fabric_copy *copies, size_t count);
bool gs_check_moves(gs_transfer *transfer, const gs_text *moves);

bool gs_is_transfer_node(CUgraphNodeType type);
/* Checks nothing. The caller releases the list, which is empty for other kinds of node. */
gs_text gs_moves_of_node(const CUgraphNodeParams *node);
/* The context that the node names to run in, or NULL. */
CUcontext gs_context_of_transfer_node(const CUgraphNodeParams *node);
#endif

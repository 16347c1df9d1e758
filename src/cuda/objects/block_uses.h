/* block_uses.h: the latest uses of each of a pool's blocks. They stay with the memory when the block is freed, until
 * the next block there is used, and so they follow a pool's splits and merges. Thread-safe. */
#ifndef GS_CUDA_OBJECTS_BLOCK_USES_H
#define GS_CUDA_OBJECTS_BLOCK_USES_H
#include "cuda/objects/objects.h"

enum { GS_KEPT_BLOCK_USES = 8 };

typedef struct {
    uint32_t work; /* the caller's number for the launch or the copy; later work has a higher one, modulo 2^32 */
    uint32_t stream_number;
    uint32_t input, inputs; /* of a launch: the first that points into the block, and a bit for each watchable one */
} gs_block_use;

typedef struct {
    gs_block_use items[GS_KEPT_BLOCK_USES];
    uint32_t count;
    bool lacks_stream; /* the last use of some stream found no room */
} gs_block_use_list;

/* The uses of the blocks that a block has replaced, in other streams than the one that now uses it. */
typedef struct {
    gs_block_use_list uses;
    gs_object blocks[GS_KEPT_BLOCK_USES]; /* as freed, one for each use */
    unsigned meetings;                    /* the caller's count */
} gs_rivals;

/* Notes a use of a live block. Returns whether it has set `rivals`, which it does only at the block's first use, or
 * after gs_block_uses_keep_rivals. If the host has used the block first, every stream's uses are rivals. */
bool gs_block_uses_add(const gs_object *block, gs_block_use use, bool follows_host, gs_rivals *rivals);
void gs_block_uses_keep_rivals(const gs_object *block, const gs_rivals *rivals);
/* Whether another stream has used the block, or would be a rival. */
bool gs_block_uses_cross(const gs_object *block, uint32_t stream_number);
/* The latest use of the live block in each of the streams that it has room for, and some earlier ones. */
gs_block_use_list gs_block_uses_of(const gs_object *block);

void gs_block_uses_note_free(const gs_object *block);
void gs_block_uses_forget_range(uint64_t base, uint64_t size_bytes);
#endif

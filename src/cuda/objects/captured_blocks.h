/* captured_blocks.h: the blocks of pools that graphs point into. A graph holds only addresses, so nothing stops the
 * program from dropping such a block, or the pool from giving it out again. Thread-safe. */
#ifndef GS_CUDA_OBJECTS_CAPTURED_BLOCKS_H
#define GS_CUDA_OBJECTS_CAPTURED_BLOCKS_H
#include "base/text.h"
#include "cuda/objects/objects.h"
#include "plan/abi.h"

typedef struct gs_captured_block gs_captured_block;

/* Returns a reference to the live block at the address, or to one that was dropped there during the latest capture.
 * Returns NULL if there is none, or if it is in a graph's own pool. */
gs_captured_block *gs_captured_block_take(uint64_t address);
void gs_captured_block_retain(gs_captured_block *block);
void gs_captured_block_release(gs_captured_block *block);
/* If so, `dropped` is the block as it was freed. The second is also true if the program has laid the block out again,
 * which may change without notice. */
bool gs_captured_block_is_dropped(const gs_captured_block *block, gs_object *dropped);
bool gs_captured_block_was_freed(const gs_captured_block *block);

/* Grows whenever a block that has a reference is dropped. */
uint64_t gs_captured_blocks_drop_count(void);
void gs_captured_blocks_note_free(const gs_object *block, bool is_in_capture);
void gs_captured_blocks_note_capture(void);

/* A list of references is a gs_text of pointers. */
static inline size_t gs_captured_count(const gs_text *list)
{
    return list->length / sizeof(gs_captured_block *);
}

static inline gs_captured_block *gs_captured_at(const gs_text *list, size_t index)
{
    return ((gs_captured_block *const *)(const void *)list->bytes)[index];
}

/* Adds the block at the address, unless the list has it or there is none. */
void gs_captured_add(gs_text *list, uint64_t address);
void gs_captured_release(gs_text *list);
/* For a node that is about to get its launch's number. Takes the dropped blocks out of the bounds of the pointers into
 * them, whoever has that memory now, so that its twin fails there. */
void gs_captured_exclude_dropped(const gs_text *list, gs_bounds *bounds, size_t count);
/* Finds the dropped block that such a failure was in. */
bool gs_captured_explain(uint32_t launch_serial, uint64_t pointer, uint64_t address, gs_object *dropped);

#define GS_DROPPED_INPUT_NOTE                                                                                          \
    "a graph keeps only the addresses of its inputs; hold on to each for as long as the graph is replayed, and copy "  \
    "new values into it"
#endif

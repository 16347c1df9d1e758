/* suballocations.h: the blocks that a program's own pool carves out of its allocations, such as PyTorch's tensors. A
 * kernel argument that points into one gets its bounds. Thread-safe.
 *
 * A pool frees blocks while a graph is captured, and the graph goes on using them. So in an allocation that gave out a
 * block during a capture, blocks keep their bounds until the allocation goes, and those that overlap become one. */
#ifndef GS_CUDA_OBJECTS_SUBALLOCATIONS_H
#define GS_CUDA_OBJECTS_SUBALLOCATIONS_H
#include "cuda/objects/objects.h"
#include "plan/abi.h"

/* Told of the first block, of each free, and of forgotten ranges. The blocks are locked. The top layer defines these,
 * as it does gs_object_observers. */
void gs_observe_first_block(void);
void gs_observe_freed_block(const gs_object *block, bool is_in_capture);
void gs_observe_forgotten_blocks(uint64_t base, uint64_t size_bytes);

/* Whatever the new block overlaps is out of date. It is ignored unless it starts in a live allocation. */
void gs_suballocations_add(gs_pool_kind pool, uint64_t base, uint64_t size_bytes);
/* The same for a block of another process's, live or freed, with that one's stacks. */
void gs_suballocations_adopt(const gs_object *block);
/* The block may only shrink. */
void gs_suballocations_trim(uint64_t base, uint64_t size_bytes);
/* Does nothing unless a live block starts there. */
void gs_suballocations_resize(uint64_t base, uint64_t size_bytes);
void gs_suballocations_free(uint64_t base);
/* Frees the blocks that start in the range. */
void gs_suballocations_free_range(uint64_t base, uint64_t size_bytes);
/* Forgets the blocks in the range, freed or not, so that they no longer narrow any bounds. */
void gs_suballocations_forget_range(uint64_t base, uint64_t size_bytes);

/* CuPy reports its blocks only on some threads. After a launch from any other, they are no longer followed. */
void gs_suballocations_trust_this_thread(void);
/* False if a pool may have given this thread blocks unseen. */
bool gs_suballocations_know_this_thread(void);

void gs_suballocations_note_capture(bool has_begun);

/* Finds the live block that holds the address, unless it is in a graph's pool, where no block ends. */
bool gs_suballocations_find(uint64_t address, gs_object *block);
bool gs_suballocations_is_for_graphs(uint64_t address);
/* Finds the block that holds the address, live or freed, if this thread can rely on it. */
bool gs_suballocations_find_any(uint64_t address, gs_object *block);

/* Narrows each argument's bounds to its block, if it has one. */
void gs_suballocations_narrow(gs_bounds *arguments, size_t count);
/* Whether the bounds are narrower than the allocation that they lie in. If so, `block` gets whatever is still known
 * about their block, as it was at the launch. */
bool gs_suballocations_explain(const gs_bounds *bounds, uint32_t launch_serial, gs_object *block);

/* Appends a gs_object for each block, live or freed, in order: from the last that starts at or below `start`, to the
 * last that starts below `end`. */
void gs_suballocations_list(uint64_t start, uint64_t end, gs_text *objects);
/* Whether there are blocks, and a launch from this thread can rely on them. */
bool gs_suballocations_are_followed(void);

/* Whether the program is known to have a pool. */
bool gs_suballocations_exist(void);
bool gs_suballocations_start_at(uint64_t address);

typedef enum { GS_WAS_LIVE, GS_WAS_VACANT, GS_IS_UNKNOWN } gs_presence;

/* What was at an address in the allocation when a launch was made. Sets `block` if a block was there. In an
 * allocation with no blocks, every address is live. */
gs_presence gs_suballocations_presence(const gs_object *allocation, uint64_t address, uint32_t launch_serial,
                                       gs_object *block);
#endif

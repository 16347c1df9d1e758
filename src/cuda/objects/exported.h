/* exported.h: keeps the ledger (ledger.h) of the allocations that this process shares with others. A change is in it
 * before the call that made it returns, so no other process can have a pointer that the ledger does not explain.
 * Thread-safe, and leaves errno alone. */
#ifndef GS_CUDA_OBJECTS_EXPORTED_H
#define GS_CUDA_OBJECTS_EXPORTED_H
#include <stdatomic.h>

#include "cuda/objects/objects.h"

extern atomic_bool gs_has_exported;

/* Call before the program gets the handle. */
void gs_exported_add(const gs_object *object, const void *handle, size_t handle_bytes);
/* After blocks in the range have changed. */
void gs_exported_note_blocks(uint64_t start, uint64_t end);
/* For when this process has lost track of its pools. */
void gs_exported_give_up(void);

/* An object observer. The memory outlives its owner's context, so this alone frees nothing for the others. */
void gs_exported_note_object(const gs_object *object, bool has_come);
/* After the program has freed the allocation that was there. */
void gs_exported_note_free(uint64_t base);
#endif

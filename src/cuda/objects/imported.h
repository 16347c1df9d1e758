/* imported.h: follows the ledgers (ledger.h) of the processes whose memory this one has opened. The blocks of their
 * pools become suballocations here. Thread-safe, and leaves errno alone. */
#ifndef GS_CUDA_OBJECTS_IMPORTED_H
#define GS_CUDA_OBJECTS_IMPORTED_H
#include <stdatomic.h>

#include "cuda/objects/objects.h"

extern atomic_bool gs_has_imported;

/* Registers the object that a handle has given, with the size and the stack that its owner knows. */
void gs_imported_add(gs_object object, const void *handle, size_t handle_bytes);
/* An object observer. */
void gs_imported_note_object(const gs_object *object, bool has_come);

void gs_imported_read_ledgers(void);

/* Brings the blocks up to date. Nothing may be judged by them without this. */
static inline void gs_imported_refresh(void)
{
    if (atomic_load_explicit(&gs_has_imported, memory_order_relaxed))
        gs_imported_read_ledgers();
}

/* Whether another process's pool starts at the address. A handle gives that address for any of the pool's blocks, so a
 * kernel may get it with an offset. */
bool gs_imported_pool_starts_at(uint64_t address);
#endif

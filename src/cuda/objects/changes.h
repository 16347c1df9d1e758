/* changes.h: logs of the addresses where untagged objects and pools' blocks have come, gone or changed. A log is
 * written only while somebody keeps up with it, so most programs pay one test for each change. Thread-safe. */
#ifndef GS_CUDA_OBJECTS_CHANGES_H
#define GS_CUDA_OBJECTS_CHANGES_H
#include <stdatomic.h>
#include <stdint.h>

#include "base/text.h"

typedef enum { GS_CHANGES_OF_ALLOCATIONS, GS_CHANGES_OF_BLOCKS, GS_CHANGE_LOGS } gs_change_log;

typedef struct {
    uint64_t start, end;
} gs_change;

extern atomic_bool gs_changes_are_read[GS_CHANGE_LOGS];

void gs_changes_write(gs_change_log log, gs_change change);

/* The caller holds the lock of what it changes, so a reader that sees the note also sees the change. */
static inline void gs_changes_note(gs_change_log log, uint64_t base, uint64_t size_bytes)
{
    if (atomic_load_explicit(&gs_changes_are_read[log], memory_order_relaxed))
        gs_changes_write(log, (gs_change){base, base + size_bytes});
}

/* For a change that may affect any address. */
void gs_changes_note_all(gs_change_log log);

/* Appends each gs_change since the cursor, and moves that on. Returns false instead if anything may have changed, as
 * for a cursor of 0. */
bool gs_changes_read(gs_change_log log, uint64_t *cursor, gs_text *changes);
#endif

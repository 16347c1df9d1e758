/* snapshots.h: brings snapshots (plan/snapshot.h) to a context's device, for the launches that search them. The host
 * runs far ahead of the GPU, so each launch keeps its own until it has finished. Nothing here waits for the program's
 * work, or orders one stream after another. Thread-safe. */
#ifndef GS_CUDA_BOUNDS_SNAPSHOTS_H
#define GS_CUDA_BOUNDS_SNAPSHOTS_H
#include "cuda/bounds/intervals.h"
#include "cuda/context/context.h"
#include "plan/plan.h"

/* All zero is an empty snapshot. */
typedef struct {
    const gs_plan *plan;              /* that it was taken for */
    uint64_t address, classes, cache; /* these six are for the launch header */
    uint32_t root, note, serial;
    bool lacks_objects; /* that it should have */
    bool omits_blocks;  /* on purpose, though there are some */
} gs_snapshot;

static inline bool gs_is_same_snapshot(const gs_snapshot *a, const gs_snapshot *b)
{
    return a->address == b->address && a->classes == b->classes && a->note == b->note &&
           a->lacks_objects == b->lacks_objects;
}

enum { GS_SNAPSHOT_STORES = 16 };

/* The snapshots of one launch, or of all the nodes in one launch of a graph. Valid with just the first two set. */
typedef struct gs_snapshot_lease {
    gs_context *context; /* the current one, and the stream's. If NULL, there are no snapshots to be had */
    CUstream stream;
    gs_snapshot last;
    uint32_t stores; /* a bit each */
    struct gs_store_user *users[GS_SNAPSHOT_STORES];
} gs_snapshot_lease;

/* Whether there is memory that only a snapshot describes. Takes no lock. */
bool gs_snapshots_are_needed(void);

/* Sets `last` to the present objects, for a twin in that context whose plan says uses_table. A pool's blocks are among
 * them only if its addresses may come from memory. */
void gs_snapshots_take(gs_snapshot_lease *lease, const gs_context *context, const gs_plan *plan);
/* Just before the launch: queues what the stream has not had yet. If this returns false, the twins must not run. */
bool gs_snapshots_send(gs_snapshot_lease *lease);
/* After the launch, even one that has failed, and before gs_context_end_launch. */
void gs_snapshots_give_back(gs_snapshot_lease *lease);

/* The leaf for an address in the snapshot that a record notes. Returns false if there is none, or it has gone. */
bool gs_snapshots_find(uint32_t note, uint64_t address, gs_described_leaf *leaf);

/* Whether the address is that of device memory which holds snapshots. */
bool gs_snapshots_own(const gs_context *context, uint64_t address);
/* For when the context is gone. */
void gs_snapshots_drop_context(gs_context *context);
#endif

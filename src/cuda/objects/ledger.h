/* ledger.h: files in the run's folder by which a process tells others about the allocations that it shares with them.
 * The ledger itself is a log of their blocks' states. Its writer and readers never wait for each other, so any of them
 * may die at any time. Each gs_ledger is for one thread at a time. */
#ifndef GS_CUDA_OBJECTS_LEDGER_H
#define GS_CUDA_OBJECTS_LEDGER_H
#include <limits.h>

#include "base/map.h"
#include "base/text.h"
#include "runtime/stacks.h"

typedef enum { GS_RANGE_IS_VACANT, GS_RANGE_IS_LIVE, GS_RANGE_IS_FREED } gs_range_state;

/* It replaces every block that it overlaps. */
typedef struct {
    uint64_t serial;           /* of the allocation, in its owner */
    uint64_t base, size_bytes; /* a block may reach into the next mappings */
    gs_stack_id allocated, freed;
    uint8_t pool, state;
} gs_ledger_entry;

typedef struct {
    char path[PATH_MAX];
    struct gs_ledger_file *file; /* NULL until it is open */
    gs_map stacks;               /* by the writer's ids */
    uint32_t room, limit;        /* the writer's, in entries */
} gs_ledger;

/* What an IPC handle stands for. */
typedef struct {
    uint64_t serial, base, size_bytes;
    gs_stack_id allocated;
    char ledger_path[PATH_MAX];
} gs_ledger_share;

/* The writer's side. Stacks are the caller's own. */
bool gs_ledger_create(gs_ledger *ledger);
bool gs_ledger_offer(gs_ledger *ledger, uint64_t handle_hash, const gs_ledger_share *share);
void gs_ledger_withdraw(const gs_ledger *ledger, uint64_t handle_hash);
/* Returns false if the log is due to start again. */
bool gs_ledger_append(gs_ledger *ledger, const gs_text *entries);
/* Replaces the log with these entries, which must describe everything. */
bool gs_ledger_restart(gs_ledger *ledger, const gs_text *entries);
/* Tells the readers to rely on it no more. */
void gs_ledger_abandon(gs_ledger *ledger);

/* The readers' side. Stacks are the writer's, for gs_ledger_stack. The handle may be from another run. */
bool gs_ledger_find(uint64_t handle_hash, gs_ledger_share *share);
bool gs_ledger_open(gs_ledger *ledger, const char *path);
void gs_ledger_close(gs_ledger *ledger);
/* Appends the entries since the cursor, which starts as 0, and moves that on. Returns false if it is abandoned. */
bool gs_ledger_read(const gs_ledger *ledger, uint64_t *cursor, gs_text *entries);
gs_stack_id gs_ledger_stack(gs_ledger *ledger, gs_stack_id writers);
#endif

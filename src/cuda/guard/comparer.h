/* comparer.h: the kernel that fills red zones and compares them with their pattern, and the host memory through which
 * it gets its tasks and answers them. Valid when zeroed. */
#ifndef GS_CUDA_GUARD_COMPARER_H
#define GS_CUDA_GUARD_COMPARER_H
#include "cuda/context/context.h"

enum { GS_BATCH_TASKS = 128, GS_BATCHES = 256 };

/* The kernel leaves the pattern in every range that it is given, and says what it had to change. */
typedef struct {
    uint64_t address;
    uint32_t size_bytes, phase; /* the phase is a multiple of 8 */
    /* Unless this is 0, the task is skipped if the word at this device address is not yet `awaited_ticket`. */
    uint64_t awaited;
    uint32_t awaited_ticket;
    uint32_t ticket;                   /* the kernel sets it last */
    uint32_t damage_start, damage_end; /* as in gs_damage */
} gs_task;

typedef struct {
    CUfunction kernel;
    CUstream stream; /* the context's own is for copies, which must not queue behind a kernel that waits for room */
    CUdeviceptr pattern, tasks_on_device;
    gs_task (*batches)[GS_BATCH_TASKS]; /* never unmapped */
} gs_comparer;

/* For the current context. Like any loading of a module, this may wait for kernels that are running. */
bool gs_comparer_load(gs_comparer *comparer, gs_context *context);
/* For when the context is gone. */
void gs_comparer_abandon(gs_comparer *comparer);

/* Where a task's `awaited` must point, for it to wait for this one. */
uint64_t gs_comparer_ticket_address(const gs_comparer *comparer, const gs_task *task);
/* Blocks while the stream's queue is full. */
bool gs_comparer_launch(const gs_comparer *comparer, CUstream stream, uint32_t batch, uint32_t count, uint32_t ticket);
bool gs_comparer_is_done(const gs_comparer *comparer, uint32_t batch, uint32_t count, uint32_t ticket);
#endif

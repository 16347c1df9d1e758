/* comparer.h: the kernel that fills red zones and compares them with their pattern, and the host memory through which
 * it gets its tasks and answers them. Valid when zeroed. */
#ifndef GS_CUDA_GUARD_COMPARER_H
#define GS_CUDA_GUARD_COMPARER_H
#include "cuda/context/context.h"

enum { GS_BATCH_TASKS = 128, GS_BATCHES = 256 };

/* One range to compare. The kernel restores the pattern there, and reports which bytes it had to change. */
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
    /* separate from the context's stream, whose copies must not queue behind a kernel that waits for room */
    CUstream stream;
    CUdeviceptr pattern, tasks_on_device;
    gs_task (*batches)[GS_BATCH_TASKS]; /* never unmapped */
} gs_comparer;

/* For the current context. Like any loading of a module, this may wait for kernels that are running. */
bool gs_comparer_load(gs_comparer *comparer, gs_context *context);
/* For when the context is gone. */
void gs_comparer_abandon(gs_comparer *comparer);

/* The device address to put in another task's `awaited`, so that it depends on this task. */
uint64_t gs_comparer_ticket_address(const gs_comparer *comparer, const gs_task *task);
/* Blocks while the stream's queue is full. */
bool gs_comparer_launch(const gs_comparer *comparer, CUstream stream, uint32_t batch, uint32_t count, uint32_t ticket);
bool gs_comparer_is_done(const gs_comparer *comparer, uint32_t batch, uint32_t count, uint32_t ticket);
#endif

/* table.h: the bounds table of abi.h. The host keeps the master table for the process, and each context whose
 * kernels need it has a copy on its device. Thread-safe. */
#ifndef GS_CUDA_ALLOCATOR_TABLE_H
#define GS_CUDA_ALLOCATOR_TABLE_H
#include <stdatomic.h>

#include "cuda/driver/driver.h"
#include "plan/abi.h"

enum { GS_TABLE_ENTRIES = 1 << GS_TABLE_INDEX_BITS, GS_TABLE_CHUNKS = 4096 };

/* Returns false, changing nothing, if a live object has the entry. */
bool gs_table_claim(uint64_t base, uint64_t size_bytes);
/* Leaves a tombstone, which lasts until another object claims the entry. */
void gs_table_bury(uint64_t base);
/* Returns false if the table has no entry for this tagged address's slot. */
bool gs_table_find(uint64_t address, gs_table_entry *entry);
/* How many of the slots from this address on could be claimed. */
uint32_t gs_table_count_vacant(uint64_t address, uint32_t slots);

/* Valid when zeroed. */
typedef struct gs_table_copy {
    CUdeviceptr address;
    atomic_bool is_current;
    bool is_lagging; /* an upload timed out, so later calls do not wait for it again */
    uint64_t stale_chunks[GS_TABLE_CHUNKS / 64];
    struct gs_table_copy *next;
} gs_table_copy;

/* Creates the copy in the current context, or brings it up to date, by work on `stream`. Returns false if
 * new kernels must not read the copy: one that lags could show a live object as freed. */
bool gs_table_publish(gs_table_copy *copy, CUstream stream);
/* Queues work on the stream that turns this base's entry into a tombstone, in the device's copy only. */
void gs_table_bury_in_stream(const gs_table_copy *copy, uint64_t base, CUstream stream);
/* For when the copy's context is gone. */
void gs_table_abandon(gs_table_copy *copy);
#endif

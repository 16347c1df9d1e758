/* pools.h: how much of each memory pool the program is using. The driver's own figures would count padding and
 * quarantine. Thread-safe. */
#ifndef GS_CUDA_OBJECTS_POOLS_H
#define GS_CUDA_OBJECTS_POOLS_H
#include "cuda/driver/driver.h"
#include "cuda/objects/objects.h"

/* Returns the pool that the new allocation came from, or NULL. */
CUmemoryPool gs_pools_note_allocation(uint64_t base, uint64_t size_bytes);
void gs_pools_note_free(const gs_object *object);

/* These follow the driver's calls. */
void gs_pools_correct_answer(CUmemoryPool pool, CUmemPool_attribute attribute, void *answer);
void gs_pools_note_setting(CUmemoryPool pool, CUmemPool_attribute attribute);
void gs_pools_forget(CUmemoryPool pool);
#endif

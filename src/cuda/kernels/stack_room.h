/* stack_room.h: the stack that twins need beyond the program's limit. Every thread that can be resident gets one, which
 * for recursion takes gigabytes. So it is only borrowed: the program goes on seeing its own limit and its own free
 * memory, and gets the memory back when it needs it. Thread-safe. */
#ifndef GS_CUDA_KERNELS_STACK_ROOM_H
#define GS_CUDA_KERNELS_STACK_ROOM_H
#include "cuda/kernels/twin.h"

/* Whether the twin may need a reservation. Its original has this much local memory. Takes no lock. */
bool gs_stack_is_needed(const gs_context *context, const gs_loaded_twin *twin, uint32_t original_bytes);

/* No stack memory is given back between these two, which may nest. Call them around a reservation and the launch
 * that needs it. */
void gs_stack_hold(void);
void gs_stack_unhold(void);
/* Raises the current context's limit if need be. Sets gs_launch_header's stack_room_bytes, and returns NULL, or else
 * returns why it failed. */
const char *gs_stack_reserve(gs_context *context, const gs_loaded_twin *twin, uint32_t original_bytes,
                             uint32_t *room_bytes);
/* A counter that grows whenever earlier reservations become invalid. */
uint64_t gs_stack_generation(void);

/* Gives the extra stack back after an allocation has failed. Waits for running kernels, and returns whether there
 * was any. */
bool gs_stack_give_back(gs_context *context);
/* Gives the extra stack back if the context is idle. Returns the bytes that are still borrowed. */
uint64_t gs_stack_give_back_if_idle(gs_context *context);
/* Call after a wait for the whole context. Gives the extra stack back unless it is in steady use, since other
 * processes need memory. */
void gs_stack_note_wait(gs_context *context);

/* cuCtxSetLimit and cuCtxGetLimit, for CU_LIMIT_STACK_SIZE. */
CUresult gs_stack_limit_set(size_t limit_bytes);
CUresult gs_stack_limit_get(size_t *limit_bytes);
#endif

/* device_heap.h: the memory in which twins follow malloc and free in kernels, and the places of those calls.
 * Thread-safe. */
#ifndef GS_CUDA_FAULTS_DEVICE_HEAP_H
#define GS_CUDA_FAULTS_DEVICE_HEAP_H
#include "cuda/context/context.h"
#include "plan/plan.h"

/* Sets the header's fields for the heap. The context must be current. */
bool gs_device_heap_provide(gs_context *context, const gs_plan *plan, gs_launch_header *header);

/* Whether a twin of this context may have allocated anything. */
bool gs_device_heap_is_followed(const gs_context *context);

/* The arguments with no known bounds that could point into a block, as a mask like gs_variant's by_address. */
uint64_t gs_device_heap_candidates(const gs_context *context, const gs_plan *plan, const gs_bounds *bounds);

/* A kernel without a twin could free a block unseen, which would make its entries wrong. Call this as one is launched.
 */
void gs_device_heap_distrust(gs_context *context);

/* The place of a call by the number in a gs_fault, or an empty stack. It lives as long as the process. */
gs_device_stack gs_device_heap_call(uint32_t number);

void gs_device_heap_drop_context(const gs_context *context);
#endif

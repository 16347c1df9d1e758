/* device_heap.h: the device memory in which twins track malloc and free in kernels, and the source positions of
 * those calls. Thread-safe. */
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

/* Stops checking the device heap. Call it when a kernel is launched without a twin, since that could free a block
 * unseen and make its entries wrong. */
void gs_device_heap_distrust(gs_context *context);

/* The source position of the call with this number from a gs_fault, or an empty stack. It lives as long as the
 * process. */
gs_device_stack gs_device_heap_call(uint32_t number);
#endif

/* zone_kernels.h: gpusan's own two kernels, built for a context when it first needs one. Valid when zeroed.
 * Thread-safe. */
#ifndef GS_OPENCL_ZONES_ZONE_KERNELS_H
#define GS_OPENCL_ZONES_ZONE_KERNELS_H
#include <stdatomic.h>

#include "opencl/zones/zones.h"

enum { GS_BATCH_OBJECTS = 16 };

typedef struct {
    atomic_int state;
    atomic_bool refuses_comparisons;
    cl_program program;
    cl_mem pattern, verdicts;
    _Atomic(cl_kernel) spare_comparer, spare_merger; /* a thread takes a kernel while it sets the arguments */
} gs_cl_zone_kernels;

/* The first call compiles. Returns false if that failed, or if another thread is still at it. */
bool gs_cl_zone_kernels_build(gs_cl_zone_kernels *zone_kernels, cl_context context);
/* For a device that turns out not to run them. */
void gs_cl_zone_kernels_give_up(gs_cl_zone_kernels *zone_kernels);
void gs_cl_zone_kernels_release(gs_cl_zone_kernels *zone_kernels);

/* Compares and repairs the zones of up to GS_BATCH_OBJECTS objects, and reads the verdicts into a staging slot.
 * Returns false, leaving the chain as it was, if the driver refuses the kernel. */
bool gs_cl_enqueue_comparison(gs_cl_zone_kernels *zone_kernels, gs_cl_chain *chain, const gs_cl_zones *const *batch,
                              size_t count, size_t slot_index, unsigned char *slot);
void gs_cl_read_verdict(const unsigned char *slot, size_t place_in_batch, gs_damage damage[GS_SIDES]);

/* Stores into `buffer` only the bytes in which `after` differs from `before`, so that others' writes survive. */
void gs_cl_enqueue_merge(gs_cl_zone_kernels *zone_kernels, gs_cl_chain *chain, cl_mem buffer, cl_mem before,
                         cl_mem after, size_t size_bytes);
#endif

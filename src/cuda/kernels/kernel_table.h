/* kernel_table.h: each context's kernels, from their first use until their module or the context goes. Thread-safe. */
#ifndef GS_CUDA_KERNELS_KERNEL_TABLE_H
#define GS_CUDA_KERNELS_KERNEL_TABLE_H
#include "cuda/kernels/kernels.h"

/* Finds the kernel's state in the current context, or makes it, and locks it for reading. Functions that change it
 * upgrade the lock. `handle` is as the program gave it. Returns NULL if the driver cannot load the original. */
gs_kernel *gs_kernel_lock(gs_context *context, gs_function *function, void *handle, bool is_kernel_handle);

/* Programs load their kernels early so that no launch must load one behind a waiter. This makes the twin at the same
 * time, which may be deferred; or else it loads the kernel that guards it. */
void gs_kernel_preload(void *handle);
/* Call before a waiter is queued, since nothing can be loaded behind one. No kernel may be locked.
 * With `prepares`, it loads what a launch is likely to need, for each kernel that is preloaded but has not run, or that
 * a waiter has held back. With `loads_deferred`, it loads the usual twins that no launch has needed yet. Without that,
 * their kernels are not prepared either. */
void gs_kernels_load_ahead(gs_context *context, bool prepares, bool loads_deferred);

static inline bool gs_kernels_are_deferred(const gs_context *context)
{
    return context->visited.deferred_ns;
}

/* If the context has few kernels, has those that have run prepared again. A program may load its
 * producer kernel by running it once. */
void gs_kernels_expect_crowd(gs_context *context);

void gs_kernels_drop_module(const gs_module *module);
/* For when the context is gone. */
void gs_kernels_drop_context(gs_context *context);
#endif

/* kernel_table.h: each context's kernels, from their first use until their module or the context goes. Thread-safe. */
#ifndef GS_CUDA_KERNELS_KERNEL_TABLE_H
#define GS_CUDA_KERNELS_KERNEL_TABLE_H
#include "cuda/kernels/kernels.h"

/* Finds the kernel's state in the current context, or makes it, and locks it to read; whatever changes it upgrades the
 * lock. `handle` is as the program gave it. Returns NULL if the driver cannot load the original. */
gs_kernel *gs_kernel_lock(gs_context *context, gs_function *function, void *handle, bool is_kernel_handle);

/* Programs load their kernels early so that no launch must load one behind a waiter. This loads the twin at the same
 * time, or else the kernel that guards it. */
void gs_kernel_preload(void *handle);
/* Goes before a waiter, behind which nothing can be loaded. For each kernel that is preloaded but has not run, or that
 * had a setback, it loads what a launch is likely to need. No kernel may be locked. */
void gs_kernels_prepare(gs_context *context);
/* Adds the kernels that have run, if there are few, since a program may load its producer by running it once. */
void gs_kernels_expect_crowd(gs_context *context);

void gs_kernels_drop_module(const gs_module *module);
/* For when the context is gone. */
void gs_kernels_drop_context(gs_context *context);
#endif

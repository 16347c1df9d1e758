/* jit.h: loads a twin's code as a module. The driver compiles PTX as it loads it, and has a cache on disk.
 * Where that is turned off, or loading must wait, gpusan has the driver's linker compile it, and keeps the result in
 * its own cache. The key is the whole PTX with its options, so no change to gpusan or to its settings can make an entry
 * wrong. Thread-safe; needs a current context. */
#ifndef GS_CUDA_KERNELS_JIT_H
#define GS_CUDA_KERNELS_JIT_H
#include "cuda/kernels/twin_code.h"

/* These two set code->cubin, and load nothing. The first only looks in the cache. The second returns false if this
 * PTX can only be compiled as it is loaded. */
bool gs_jit_find(gs_twin_code *code, unsigned capability);
bool gs_jit_compile(gs_twin_code *code, unsigned capability);

/* Loads the cubin if there is one, and falls back on the PTX if there is any.
 * Like any module load, this may wait for running kernels. */
CUresult gs_jit_load(gs_twin_code *code, unsigned capability, CUmodule *module, gs_skip_reason *skip);
/* The processor time that the process has spent in those of these calls that had only PTX. */
uint64_t gs_jit_waited_ns(void);
#endif

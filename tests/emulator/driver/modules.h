/* modules.h: what the handles of functions and kernels stand for. */
#ifndef DRIVER_MODULES_H
#define DRIVER_MODULES_H
#include "device/kernel.h"
#include "driver/state.h"

/* A CUfunction and a CUkernel each point to a pointer to this, so a launch can take either. */
typedef struct function {
    struct function *as_function, *as_kernel;
    vm_kernel *code;
    uint32_t max_threads, max_dynamic_shared_bytes;
} function;

static inline function *function_behind(const void *handle)
{
    return *(function *const *)handle;
}

uint32_t resident_blocks(const function *subject, uint32_t threads, size_t dynamic_shared_bytes);
#endif

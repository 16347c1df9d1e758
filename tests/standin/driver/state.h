/* state.h: what the stand-in driver's calls share. There is one device, with its primary context only.
 * One lock covers everything, and all work is done before its call returns. */
#ifndef DRIVER_STATE_H
#define DRIVER_STATE_H
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop
#include <stdbool.h>

#include "device/stop.h"

enum { MULTIPROCESSORS = 4, THREADS_PER_MULTIPROCESSOR = 2048, THREADS_PER_BLOCK = 1024 };
enum { CAPABILITY = 90, USUAL_SHARED_BYTES = 48 << 10, MOST_SHARED_BYTES = 227 << 10 };

struct CUctx_st {
    CUresult fatal_error; /* a kernel's fault, with which every later call fails */
    size_t stack_limit_bytes, heap_limit_bytes;
};

extern struct CUctx_st primary_context;

/* Takes the lock, and returns what keeps the calling thread from using the context, if anything does. */
CUresult enter_context(void);
void leave_context(const CUresult *entered);

/* Holds the lock until the function returns. */
#define LOCKED() __attribute__((cleanup(leave_context), unused)) const CUresult entered = enter_context()
#define IN_CONTEXT()                                                                                                   \
    LOCKED();                                                                                                          \
    if (entered != CUDA_SUCCESS)                                                                                       \
    return entered
#endif

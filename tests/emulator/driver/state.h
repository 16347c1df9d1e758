/* state.h: what the emulator driver's calls share. Each device has its primary context only.
 * One lock covers everything, and all work is done before its call returns. */
#ifndef DRIVER_STATE_H
#define DRIVER_STATE_H
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop
#include <stdbool.h>
#include <stdint.h>

#include "device/stop.h"

enum { MULTIPROCESSORS = 4, THREADS_PER_MULTIPROCESSOR = 2048, THREADS_PER_BLOCK = 1024 };
enum { CAPABILITY = 90, USUAL_SHARED_BYTES = 48 << 10, MOST_SHARED_BYTES = 227 << 10 };

enum { MAX_DEVICES = 2 };

struct CUctx_st {
    CUdevice device;
    bool has_peer_access; /* to the other device */
    CUresult fatal_error; /* a kernel's fault, with which every later call fails */
    size_t stack_limit_bytes, heap_limit_bytes;
};

/* One, unless EMULATOR_DEVICES is 2. */
int device_count(void);
/* Whether the environment variable EMULATOR_LACKS has this word. docs/how-it-works/emulator.md lists them. */
bool lacks(const char *feature);
CUcontext current_context(void);
bool is_context(CUcontext context);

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

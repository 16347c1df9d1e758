/* teardown.h: what must happen when the program unloads a module or destroys a context. Thread-safe. */
#ifndef GS_CUDA_TEARDOWN_H
#define GS_CUDA_TEARDOWN_H
#include "cuda/driver/driver.h"

/* Goes before the driver's call, after which another thread could be given the same handles. */
void gs_teardown_module(const void *handle);

/* Call the first before a call that will destroy the context, and the second after one that did. They accept any
 * handle. */
void gs_teardown_prepare(CUcontext handle);
void gs_teardown_context(CUcontext handle);
#endif

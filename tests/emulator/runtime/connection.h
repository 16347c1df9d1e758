/* connection.h: the emulator runtime's way to the driver. It is the real runtime's: dlopen, dlsym, and then
 * cuGetProcAddress for each call, so gpusan's hooks get in as they do on a GPU. */
#ifndef RUNTIME_CONNECTION_H
#define RUNTIME_CONNECTION_H
#include <cuda.h>
#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

typedef struct {
#define OFFERED(name) __typeof__(name) *name;
#include "driver/offered.def"
#undef OFFERED
} driver_calls;

/* Starts the driver if need be, and makes the primary context current. */
const driver_calls *driver(void);

/* Keeps an error for cudaGetLastError. The two APIs give their errors the same numbers. */
cudaError_t noted(CUresult result);
#endif

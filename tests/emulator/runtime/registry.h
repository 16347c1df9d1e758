/* registry.h: the kernels and variables that nvcc's start-up code registers, by their addresses on the host.
 * Their binary is loaded when the first of them is used. These stop at an address that was never registered. */
#ifndef RUNTIME_REGISTRY_H
#define RUNTIME_REGISTRY_H
#include "runtime/connection.h"

/* A function that only nvcc's generated code calls, and that no header for C declares. */
#define FOR_NVCC(declaration)                                                                                          \
    __attribute__((visibility("default"))) declaration;                                                                \
    declaration

CUresult registered_kernel(const void *stub, CUkernel *kernel);
CUresult registered_variable(const void *shadow, CUdeviceptr *address, size_t *size_bytes);
#endif

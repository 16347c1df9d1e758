/* vendors.h: tells NVIDIA's own libraries, which the user cannot mend, from the program. Thread-safe. */
#ifndef GS_CUDA_DRIVER_VENDORS_H
#define GS_CUDA_DRIVER_VENDORS_H
#include "events/event.h"

bool gs_is_vendors_library(const char *path);
bool gs_is_vendors_call(gs_host_stack stack);

/* For an image that is being loaded: whether it lies in such a library. One that lies in no library was unpacked or
 * compiled by whoever loads it, and so was a file, for which `image` is NULL. */
bool gs_is_vendors_image(const void *image);
/* Whether the CUDA runtime's wrapper at this address, which has that kernel, was linked in from a static library of
 * NVIDIA's. Reads the file's symbols, so it says no if the file is stripped. */
bool gs_is_vendors_unit(uint64_t wrapper, const char *kernel);
#endif

/* signatures.h: what can be known of a kernel without its code: its name, and the sizes of its parameters.
 * Thread-safe. A signature outlives its module, since a launch may be blamed after that. */
#ifndef GS_CUDA_GUARD_SIGNATURES_H
#define GS_CUDA_GUARD_SIGNATURES_H
#include "cuda/context/modules.h"

typedef struct {
    uint32_t offset, size_bytes;
} gs_parameter_place;

enum { GS_MAX_PARAMETERS = 1024 }; /* any more are left out */

typedef struct gs_signature {
    const char *name; /* mangled */
    uint32_t parameter_count;
    gs_parameter_place parameters[];
} gs_signature;

/* `function` is what gs_modules_find_function gave for the handle. Returns NULL if the driver does not know it. */
const gs_signature *gs_signature_of(void *handle, gs_function *function);
/* The same, but it asks the driver at each call, which is slow. */
const gs_signature *gs_signature_read(void *handle, bool is_kernel, const char *name);
#endif

/* atomics.h: a red zone cannot tell an atomic operation from a write, but the kernel's source sometimes can. */
#ifndef GS_OPENCL_ZONES_ATOMICS_H
#define GS_OPENCL_ZONES_ATOMICS_H
#include <stdbool.h>

#include "base/map.h"

/* Maps each function that the source defines to its place there. The caller releases it. */
gs_map gs_cl_find_bodies(const char *source);

/* Whether the kernel's own body hands the parameter to an atomic function, and otherwise only reads its elements.
 * The source is not preprocessed, so the answer is no wherever that might matter. */
bool gs_cl_changes_only_atomically(const gs_map *bodies, const char *kernel, const char *parameter);
#endif

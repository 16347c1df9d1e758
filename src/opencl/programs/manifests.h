/* manifests.h: stores the manifests of clc/protocol.h by id, which is how fault records refer to them. A manifest is
 * kept for a while after its last use, since its records may be read later. Thread-safe. */
#ifndef GS_OPENCL_PROGRAMS_MANIFESTS_H
#define GS_OPENCL_PROGRAMS_MANIFESTS_H
#include <stdint.h>

#include "base/message.h"

typedef struct {
    uint32_t id;
    unsigned references;
    gs_bytes message;
} gs_cl_manifest;

/* Both return a new reference, or NULL. Equal manifests share one record. */
gs_cl_manifest *gs_cl_manifest_add(gs_bytes message);
gs_cl_manifest *gs_cl_manifest_find(uint32_t id);
/* Accepts NULL. */
void gs_cl_manifest_drop(gs_cl_manifest *manifest);
#endif

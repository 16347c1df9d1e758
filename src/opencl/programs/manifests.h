/* manifests.h: the manifests of clc/protocol.h, by the ids that records name them with. One is kept for a good while
 * after its last use, since its records may be read later. Thread-safe. */
#ifndef GS_OPENCL_PROGRAMS_MANIFESTS_H
#define GS_OPENCL_PROGRAMS_MANIFESTS_H
#include <stdint.h>

#include "base/message.h"

typedef struct {
    uint32_t id;
    unsigned references;
    gs_bytes message;
} gs_cl_manifest;

/* Both give a reference, or NULL. Equal manifests are one. */
gs_cl_manifest *gs_cl_manifest_add(gs_bytes message);
gs_cl_manifest *gs_cl_manifest_find(uint32_t id);
/* Takes NULL too. */
void gs_cl_manifest_drop(gs_cl_manifest *manifest);
#endif

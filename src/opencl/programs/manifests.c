#include "opencl/programs/manifests.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "opencl/driver/driver.h"

enum { KEPT_BYTES = 32 << 20 };

static gs_map by_id;
static size_t total_bytes;

static bool free_if_unused(void *value, void *unused)
{
    (void)unused;
    gs_cl_manifest *manifest = value;
    if (manifest->references)
        return false;
    total_bytes -= manifest->message.length;
    free(manifest);
    return true;
}

static gs_cl_manifest *add_locked(uint32_t id, gs_bytes message)
{
    if (total_bytes > KEPT_BYTES)
        gs_map_sweep(&by_id, free_if_unused, NULL);
    gs_cl_manifest *manifest = malloc(sizeof *manifest + message.length);
    if (!manifest || !gs_map_put(&by_id, id, manifest)) {
        free(manifest);
        return NULL;
    }
    *manifest =
        (gs_cl_manifest){.id = id, .message = {memcpy(manifest + 1, message.start, message.length), message.length}};
    total_bytes += message.length;
    return manifest;
}

gs_cl_manifest *gs_cl_manifest_add(gs_bytes message)
{
    uint32_t id = (uint32_t)gs_hash_bytes(message.start, message.length);
    gs_cl_lock();
    gs_cl_manifest *manifest = gs_map_get(&by_id, id);
    while (manifest && (manifest->message.length != message.length ||
                        memcmp(manifest->message.start, message.start, message.length) != 0))
        manifest = gs_map_get(&by_id, ++id);
    if (!manifest)
        manifest = add_locked(id, message);
    if (manifest)
        manifest->references++;
    gs_cl_unlock();
    return manifest;
}

gs_cl_manifest *gs_cl_manifest_find(uint32_t id)
{
    gs_cl_lock();
    gs_cl_manifest *manifest = gs_map_get(&by_id, id);
    if (manifest)
        manifest->references++;
    gs_cl_unlock();
    return manifest;
}

void gs_cl_manifest_drop(gs_cl_manifest *manifest)
{
    gs_cl_lock();
    if (manifest)
        manifest->references--;
    gs_cl_unlock();
}

/* Follows the driver's choice: the closest cubin that runs on the GPU, or else the closest PTX. */
#include <stdlib.h>

#include "binary/image.h"
#include "binary/pairing.h"
#include "binary/recover.h"
#include "binary/source.h"
#include "binary/unpack.h"

static gs_ptx_search found_if(bool is_read)
{
    return is_read ? GS_PTX_FOUND : GS_PTX_MALFORMED;
}

static bool is_switched_on(const char *variable)
{
    const char *value = getenv(variable);
    return value && strtol(value, NULL, 10) != 0;
}

/* The texts of several units do not make one module: their private names clash. */
static gs_ptx_search text_inside(const gs_cubin *cubin, gs_ptx_source *source, gs_problem *problem)
{
    size_t text = gs_cubin_next_text(cubin, 0);
    if (!text || cubin->unit_count > 1)
        return GS_PTX_ABSENT;
    return found_if(gs_recover_ptx(cubin, text, source, problem));
}

static gs_ptx_search ptx_behind_cubin(gs_fatbin fatbin, const gs_fatbin_entry *entry, gs_ptx_source *source,
                                      gs_problem *problem)
{
    gs_unpacked unpacked;
    if (!gs_unpack(entry, &unpacked, problem))
        return GS_PTX_MALFORMED;
    gs_cubin cubin;
    gs_fatbin_entry ptx;
    gs_ptx_search result = GS_PTX_MALFORMED;
    bool is_open = gs_cubin_open(unpacked.contents, &cubin, problem);
    if (is_open && gs_ptx_entry_behind(fatbin, entry, cubin.virtual_architecture, &ptx)) {
        result = found_if(gs_source_from_entry(&ptx, source, problem));
        if (result == GS_PTX_FOUND)
            gs_source_apply_options(source, cubin.options);
    } else {
        if (is_open)
            result = text_inside(&cubin, source, problem);
        if (result == GS_PTX_MALFORMED)
            gs_unpacked_place_problem(&unpacked, problem);
    }
    gs_unpacked_release(&unpacked);
    return result;
}

static gs_ptx_search ptx_in_fatbin(gs_span bytes, unsigned capability, gs_ptx_source *source, gs_problem *problem)
{
    gs_fatbin fatbin;
    gs_fatbin_entry entry;
    if (!gs_fatbin_open(&bytes, &fatbin, problem))
        return GS_PTX_MALFORMED;
    bool ignores_cubins = is_switched_on("CUDA_FORCE_PTX_JIT") || is_switched_on("CUDA_FORCE_JIT");
    if (!ignores_cubins && gs_best_entry(fatbin, GS_ENTRY_CUBIN, capability, &entry))
        return entry.packing == GS_UNREADABLE ? GS_PTX_ABSENT : ptx_behind_cubin(fatbin, &entry, source, problem);
    if (!gs_best_entry(fatbin, GS_ENTRY_PTX, capability, &entry) || entry.packing == GS_UNREADABLE)
        return GS_PTX_ABSENT;
    return found_if(gs_source_from_entry(&entry, source, problem));
}

gs_ptx_search gs_image_ptx_for_device(gs_image image, unsigned capability, gs_ptx_source *source, gs_problem *problem)
{
    gs_span bytes = {.bytes = image.bytes, .size = image.size};
    *source = (gs_ptx_source){0};
    if (gs_is_fatbin(bytes))
        return ptx_in_fatbin(bytes, capability, source, problem);
    if (!gs_is_elf(bytes))
        return found_if(gs_source_from_text(bytes, source, problem));
    gs_cubin cubin;
    return gs_cubin_open(bytes, &cubin, problem) ? text_inside(&cubin, source, problem) : GS_PTX_MALFORMED;
}

/* Finds the extent of an image in memory. The driver has accepted it, so its own sizes are trusted. */
#include <string.h>

#include "binary/elf_file.h"
#include "binary/fatbin.h"
#include "binary/image.h"

/* What the CUDA runtime hands to the driver. */
typedef struct {
    uint32_t magic, version;
    const unsigned char *fatbin;
    const unsigned char *const *units; /* version 2 only: the fatbins that were linked into this one, then NULL */
} fatbin_wrapper;

enum { WRAPPER_PLAIN = 1, WRAPPER_LINKED = 2 };

/* No magic number has a NUL, so this never reads past the end of a short text. */
static gs_span magic_of(const unsigned char *bytes)
{
    return (gs_span){.bytes = bytes, .size = strnlen((const char *)bytes, 4)};
}

static gs_span extent_of(const unsigned char *bytes)
{
    gs_span extent = {.bytes = bytes};
    if (gs_is_fatbin(magic_of(bytes)))
        extent.size = gs_fatbin_measure((gs_span){.bytes = bytes, .size = GS_FATBIN_HEADER_BYTES});
    else if (gs_is_elf(magic_of(bytes)))
        extent.size = gs_elf_measure(bytes);
    else
        extent.size = strlen((const char *)bytes);
    return extent;
}

static bool has_cubin_like(gs_fatbin fatbin, const gs_fatbin_entry *wanted)
{
    for (gs_fatbin_entry entry; gs_fatbin_next(&fatbin, &entry);)
        if (entry.kind == GS_ENTRY_CUBIN && entry.architecture == wanted->architecture &&
            entry.suffix == wanted->suffix)
            return true;
    return false;
}

/* Link-time optimisation generates code afresh, from no PTX that is kept. */
static bool cubins_are_among(gs_fatbin fatbin, gs_fatbin other)
{
    for (gs_fatbin_entry entry; gs_fatbin_next(&fatbin, &entry);)
        if (entry.kind == GS_ENTRY_LTO_IR || (entry.kind == GS_ENTRY_CUBIN && !has_cubin_like(other, &entry)))
            return false;
    return true;
}

/* Linking drops the PTX. A lone unit has the same code and still has its PTX, so it can stand for the result. */
static bool unit_stands_for(gs_span unit_bytes, gs_span linked_bytes)
{
    gs_fatbin unit;
    gs_fatbin linked;
    gs_problem unused;
    return gs_fatbin_open(&unit_bytes, &unit, &unused) && gs_fatbin_open(&linked_bytes, &linked, &unused) &&
           cubins_are_among(unit, linked) && cubins_are_among(linked, unit);
}

static bool unwrap(const void *loaded, gs_span *extent, gs_problem *problem)
{
    fatbin_wrapper wrapper;
    memcpy(&wrapper, loaded, sizeof wrapper);
    if (wrapper.version != WRAPPER_PLAIN && wrapper.version != WRAPPER_LINKED)
        return gs_fail(problem, "byte 4: unknown version %u of the runtime's fatbin wrapper", wrapper.version);
    if (!wrapper.fatbin)
        return gs_fail(problem, "byte 8: the runtime's wrapper holds no fatbin");
    *extent = extent_of(wrapper.fatbin);
    if (wrapper.version == WRAPPER_LINKED && wrapper.units && wrapper.units[0] && !wrapper.units[1]) {
        gs_span unit = extent_of(wrapper.units[0]);
        if (unit_stands_for(unit, *extent))
            *extent = unit;
    }
    return true;
}

bool gs_image_measure(const void *loaded, gs_image *image, gs_problem *problem)
{
    static const uint32_t wrapper_magic = 0x466243b1;
    gs_span extent = {0};
    if (!loaded)
        return gs_fail(problem, "byte 0: the image is a null pointer");
    if (gs_span_number(magic_of(loaded), 0, 4) != wrapper_magic)
        extent = extent_of(loaded);
    else if (!unwrap(loaded, &extent, problem))
        return false;
    *image = (gs_image){extent.bytes, extent.size};
    return true;
}

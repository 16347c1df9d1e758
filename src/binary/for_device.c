/* Follows the driver's choice: the closest cubin that runs on the GPU, or else the closest PTX. */
#include "base/text.h"
#include "binary/image.h"
#include "binary/pairing.h"
#include "binary/recover.h"
#include "binary/source.h"
#include "binary/unpack.h"

static gs_ptx_search found_if(bool is_read)
{
    return is_read ? GS_PTX_FOUND : GS_PTX_MALFORMED;
}

/* A linked cubin does not say what options each of its units had. */
static gs_ptx_search text_inside(const gs_cubin *cubin, gs_ptx_source *source, gs_problem *problem)
{
    size_t text = gs_cubin_next_text(cubin, 0);
    if (!text || cubin->unit_count > 1)
        return GS_PTX_ABSENT;
    return found_if(gs_recover_ptx(cubin, text, source, problem));
}

static gs_ptx_search ptx_behind_cubin(gs_fatbin fatbin, const gs_fatbin_entry *entry, const gs_unpacked *unpacked,
                                      gs_ptx_source *source, gs_problem *problem)
{
    gs_cubin cubin;
    gs_fatbin_entry ptx;
    gs_ptx_search result = GS_PTX_MALFORMED;
    bool is_open = gs_cubin_open(unpacked->contents, &cubin, problem);
    if (is_open && gs_ptx_entry_behind(fatbin, entry, cubin.virtual_architecture, &ptx)) {
        result = found_if(gs_source_from_entry(&ptx, source, problem));
        if (result == GS_PTX_FOUND)
            gs_source_apply_options(source, cubin.options);
    } else {
        if (is_open)
            result = text_inside(&cubin, source, problem);
        if (result == GS_PTX_MALFORMED)
            gs_unpacked_place_problem(unpacked, problem);
    }
    source->is_sanitized |= is_open && gs_cubin_is_sanitized(&cubin);
    return result;
}

static gs_ptx_search ptx_behind_entry(gs_fatbin fatbin, const gs_fatbin_entry *entry, gs_ptx_source *source,
                                      gs_problem *problem)
{
    gs_unpacked unpacked;
    if (entry->packing == GS_UNREADABLE)
        return GS_PTX_ABSENT;
    if (!gs_unpack(entry, &unpacked, problem))
        return GS_PTX_MALFORMED;
    gs_ptx_search result = ptx_behind_cubin(fatbin, entry, &unpacked, source, problem);
    gs_unpacked_release(&unpacked);
    return result;
}

static gs_ptx_search ptx_in_fatbin(gs_span bytes, unsigned capability, const gs_unpacked *running,
                                   gs_ptx_source *source, gs_problem *problem)
{
    gs_fatbin fatbin;
    gs_fatbin_entry entry;
    if (!gs_fatbin_open(&bytes, &fatbin, problem))
        return GS_PTX_MALFORMED;
    if (gs_running_cubin(fatbin, capability, &entry))
        return running ? ptx_behind_cubin(fatbin, &entry, running, source, problem)
                       : ptx_behind_entry(fatbin, &entry, source, problem);
    if (!gs_best_entry(fatbin, GS_ENTRY_PTX, capability, &entry) || entry.packing == GS_UNREADABLE)
        return GS_PTX_ABSENT;
    return found_if(gs_source_from_entry(&entry, source, problem));
}

static gs_span bytes_of_unit(const unsigned char *unit)
{
    gs_image image = {0};
    gs_problem unused;
    gs_image_measure(unit, &image, &unused);
    return (gs_span){.bytes = image.bytes, .size = image.size};
}

static bool may_be_optimised_at_link_time(const unsigned char *const *units)
{
    for (; *units; units++) {
        gs_span bytes = bytes_of_unit(*units);
        gs_fatbin fatbin = {0};
        gs_problem unused;
        if (!gs_fatbin_open(&bytes, &fatbin, &unused))
            continue;
        for (gs_fatbin_entry entry; gs_fatbin_next(&fatbin, &entry);)
            if (entry.kind == GS_ENTRY_LTO_IR)
                return true;
    }
    return false;
}

static gs_ptx_search unusable(gs_problem *problem, const char *reason)
{
    gs_fail(problem, "%s", reason);
    return GS_PTX_UNUSABLE;
}

/* A twin is compiled as a whole, so options that decide how it rounds must be the same in all units. */
static gs_ptx_search take_options(gs_ptx_source *all, const gs_ptx_source *unit, gs_problem *problem)
{
    if (all->no_fused_multiply_add != unit->no_fused_multiply_add ||
        !all->optimisation_level != !unit->optimisation_level)
        return unusable(problem, "it was linked from units that differ in -G, or in ptxas's -O0 or -fmad");
    all->bypasses_l1 |= unit->bypasses_l1;
    if (all->max_registers != unit->max_registers)
        all->max_registers = 0;
    if (all->architecture < unit->architecture)
        all->architecture = unit->architecture;
    return GS_PTX_FOUND;
}

/* A unit with no PTX is left out, which affects only the kernels that need it. */
static gs_ptx_search ptx_of_units(const unsigned char *const *units, unsigned capability, gs_ptx_source *source,
                                  gs_problem *problem)
{
    gs_text text = {0};
    bool is_sanitized = false;
    gs_ptx_search result = GS_PTX_ABSENT;
    for (; *units && (result == GS_PTX_ABSENT || result == GS_PTX_FOUND); units++) {
        gs_ptx_source unit = {0};
        gs_ptx_search search = ptx_in_fatbin(bytes_of_unit(*units), capability, NULL, &unit, problem);
        is_sanitized |= unit.is_sanitized;
        if (search == GS_PTX_FOUND) {
            if (result == GS_PTX_ABSENT)
                *source = unit;
            if (text.length)
                gs_text_puts(&text, "\n");
            gs_text_append(&text, unit.text, unit.length);
            search = take_options(source, &unit, problem);
            gs_ptx_source_release(&unit);
        }
        result = search == GS_PTX_ABSENT ? result : search;
    }
    if (text.failed)
        result = unusable(problem, "there is not enough memory for the PTX of its units");
    if (result != GS_PTX_FOUND)
        gs_text_release(&text);
    source->is_sanitized = is_sanitized;
    source->listing_lines = NULL;
    source->text = result == GS_PTX_FOUND ? text.bytes : NULL;
    source->length = result == GS_PTX_FOUND ? text.length : 0;
    return result;
}

/* Linking drops the PTX, but the units have it still. With no code for this GPU, the driver links them itself. */
static gs_ptx_search ptx_of_linked(gs_image image, unsigned capability, gs_ptx_source *source, gs_problem *problem)
{
    gs_span bytes = {.bytes = image.bytes, .size = image.size};
    if (may_be_optimised_at_link_time(image.units)) {
        gs_ptx_search search = ptx_in_fatbin(bytes, capability, NULL, source, problem);
        return search != GS_PTX_ABSENT
                   ? search
                   : unusable(problem, "it was built with -dlto, which makes its code from PTX that is not kept");
    }
    gs_fatbin fatbin;
    gs_fatbin_entry running;
    if (!gs_fatbin_open(&bytes, &fatbin, problem))
        return GS_PTX_MALFORMED;
    if (gs_running_cubin(fatbin, capability, &running))
        capability = running.architecture;
    return ptx_of_units(image.units, capability, source, problem);
}

gs_ptx_search gs_image_ptx_for_device(gs_image image, unsigned capability, gs_ptx_source *source, gs_problem *problem)
{
    gs_span bytes = {.bytes = image.bytes, .size = image.size};
    *source = (gs_ptx_source){0};
    if (gs_is_fatbin(bytes) && image.units && image.units[0])
        return ptx_of_linked(image, capability, source, problem);
    if (gs_is_fatbin(bytes))
        return ptx_in_fatbin(bytes, capability, image.running_cubin, source, problem);
    if (!gs_is_elf(bytes))
        return found_if(gs_source_from_text(bytes, source, problem));
    gs_cubin cubin;
    if (!gs_cubin_open(bytes, &cubin, problem))
        return GS_PTX_MALFORMED;
    gs_ptx_search search = text_inside(&cubin, source, problem);
    source->is_sanitized |= gs_cubin_is_sanitized(&cubin);
    return search;
}

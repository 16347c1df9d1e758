#include "binary/recover.h"

#include <stdlib.h>

#include "binary/source.h"

bool gs_recover_ptx(const gs_cubin *cubin, size_t text_section, gs_ptx_source *source, gs_problem *problem)
{
    gs_span listing = gs_elf_section_at(&cubin->elf, text_section).contents;
    char *text = calloc(listing.size + 1, 1);
    if (!text)
        return gs_fail(problem, "byte %zu: no memory for %zu bytes of PTX", listing.position, listing.size);
    for (size_t i = 0; i < listing.size; i++)
        text[i] = (char)(listing.bytes[i] ? listing.bytes[i] : '\n');
    *source = gs_source_adopt(text, listing.size);
    gs_source_apply_options(source, cubin->options);
    return true;
}

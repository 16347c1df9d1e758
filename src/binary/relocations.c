#include "binary/relocations.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

static int compare_positions(const void *a, const void *b)
{
    size_t left = ((const gs_relocation *)a)->position;
    size_t right = ((const gs_relocation *)b)->position;
    return (left > right) - (left < right);
}

static bool find_symbol(gs_span symbols, uint64_t index, gs_code_address *address)
{
    gs_span bytes;
    Elf64_Sym symbol;
    if (!gs_span_slice(symbols, index * sizeof symbol, sizeof symbol, &bytes))
        return false;
    memcpy(&symbol, bytes.bytes, sizeof symbol);
    /* Where the section's number does not fit, the function's symbol tells sections apart as well. */
    *address = (gs_code_address){symbol.st_shndx == SHN_XINDEX ? SHN_XINDEX + index : symbol.st_shndx, symbol.st_value};
    return true;
}

bool gs_relocations_read(gs_arena *arena, const gs_elf *elf, size_t table_section, gs_relocations *relocations,
                         gs_problem *problem)
{
    gs_span table = gs_elf_section_at(elf, table_section).contents;
    for (size_t i = 1; i < elf->section_count; i++) {
        gs_elf_section section = gs_elf_section_at(elf, i);
        if ((section.type != SHT_REL && section.type != SHT_RELA) || section.info != table_section)
            continue;
        gs_span symbols = gs_elf_section_at(elf, section.link).contents;
        for (gs_cursor records = {.rest = section.contents}; records.rest.size;) {
            size_t position = records.rest.position;
            uint64_t offset = gs_take_number(&records, 8);
            uint64_t symbol = ELF64_R_SYM(gs_take_number(&records, 8));
            uint64_t addend = section.type == SHT_RELA ? gs_take_number(&records, 8) : gs_span_number(table, offset, 8);
            gs_relocation relocation = {.position = table.position + offset};
            if (records.overrun || offset >= table.size || !find_symbol(symbols, symbol, &relocation.target))
                return gs_fail(problem, "byte %zu: a line table's relocation is cut short or out of range", position);
            relocation.target.offset += addend;
            *GS_PUSH(arena, *relocations) = relocation;
        }
    }
    if (relocations->count)
        qsort(relocations->items, relocations->count, sizeof(gs_relocation), compare_positions);
    return true;
}

const gs_relocation *gs_relocation_at(const gs_relocations *relocations, size_t position)
{
    gs_relocation key = {.position = position};
    if (relocations->count == 0)
        return NULL;
    return bsearch(&key, relocations->items, relocations->count, sizeof key, compare_positions);
}

/* relocations.h: the code that each address in one of a cubin's tables stands for.
 * Every function starts at 0 in a section of its own, so an address means nothing without its relocation. */
#ifndef GS_BINARY_RELOCATIONS_H
#define GS_BINARY_RELOCATIONS_H
#include "base/arena.h"
#include "binary/elf_file.h"

typedef struct {
    uint64_t section, offset;
} gs_code_address;

typedef struct {
    size_t position; /* of the address, as in a gs_span */
    gs_code_address target;
} gs_relocation;

typedef GS_VECTOR(gs_relocation) gs_relocations;

bool gs_relocations_read(gs_arena *arena, const gs_elf *elf, size_t table_section, gs_relocations *relocations,
                         gs_problem *problem);
/* Returns NULL where there is none. */
const gs_relocation *gs_relocation_at(const gs_relocations *relocations, size_t position);
#endif

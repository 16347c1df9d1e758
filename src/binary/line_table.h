/* line_table.h: a cubin's line tables, as stretches of machine code with the place that each came from.
 * In .debug_line the places are in source files. In .nv_debug_line_sass they are lines of the PTX listing. */
#ifndef GS_BINARY_LINE_TABLE_H
#define GS_BINARY_LINE_TABLE_H
#include "binary/relocations.h"

/* Equal places in one table are the same object. */
typedef struct gs_source_position {
    const char *file; /* NULL if the row names none */
    const char *inlined_function;
    const struct gs_source_position *inlined_at; /* NULL, like `inlined_function`, in code that was not inlined */
    uint32_t line, column;
} gs_source_position;

typedef struct {
    gs_code_address start;
    uint64_t size;
    const gs_source_position *place;
} gs_code_stretch;

/* Sorted by address. */
typedef GS_VECTOR(gs_code_stretch) gs_line_table;

/* The arena must have on_exhausted set. A missing section gives an empty table. */
bool gs_line_table_read(gs_arena *arena, const gs_elf *elf, const char *section_name, gs_line_table *table,
                        gs_problem *problem);
/* Returns NULL for an address that no row covers. */
const gs_code_stretch *gs_line_table_find(const gs_line_table *table, gs_code_address address);
#endif

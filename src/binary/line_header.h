/* line_header.h: the header of one unit in a DWARF line table (versions 2 to 4), as ptxas writes it. */
#ifndef GS_BINARY_LINE_HEADER_H
#define GS_BINARY_LINE_HEADER_H
#include "base/arena.h"
#include "base/problem.h"
#include "binary/span.h"

typedef struct {
    unsigned address_step, line_range, first_special_opcode;
    int line_base;
    gs_span operand_counts; /* of the standard opcodes, from 1 on */
    GS_VECTOR(const char *) files;
    uint64_t names_offset; /* NVIDIA's addition: where this unit's function names start in .debug_str */
    gs_span program;       /* empty for a version that is not understood */
} gs_line_header;

/* Removes the first unit from `table`. */
bool gs_line_header_take(gs_arena *arena, gs_span *table, gs_line_header *header, gs_problem *problem);
#endif

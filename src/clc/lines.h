/* lines.h: the line markers in preprocessed text, which say where each line came from. */
#ifndef GS_CLC_LINES_H
#define GS_CLC_LINES_H
#include <stdint.h>

#include "clc/task.h"

typedef struct {
    const char *file;
    uint32_t line;
} gs_clc_place;

typedef struct {
    size_t offset;
    gs_clc_place place;
} gs_clc_line;

typedef struct {
    char *text; /* with spaces for the markers, and for hints to unroll by a macro, which is no longer defined */
    GS_VECTOR(gs_clc_line) lines;
    gs_clc_strings included; /* each time that a file was entered */
} gs_clc_lines;

gs_clc_lines gs_clc_read_lines(const char *preprocessed);
gs_clc_place gs_clc_place_at(const gs_clc_lines *lines, size_t offset);
#endif

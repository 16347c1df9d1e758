/* source.h: makes a gs_ptx_source from PTX text and from recorded ptxas command lines. */
#ifndef GS_BINARY_SOURCE_H
#define GS_BINARY_SOURCE_H
#include "binary/fatbin.h"
#include "binary/image.h"

/* Copies the text, which may be padded with NULs. The parser decides whether it is valid PTX. */
bool gs_source_from_text(gs_span text, gs_ptx_source *source, gs_problem *problem);
/* The text of a fatbin's PTX entry, with the options in its header. */
bool gs_source_from_entry(const gs_fatbin_entry *entry, gs_ptx_source *source, gs_problem *problem);
/* Takes over a NUL-terminated string on the heap. The options are ptxas's defaults. */
gs_ptx_source gs_source_adopt(char *text, size_t length);
/* Changes only the options that the command line names. */
void gs_source_apply_options(gs_ptx_source *source, gs_span command_line);
#endif

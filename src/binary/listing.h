/* listing.h: the PTX text that ptxas keeps in a cubin, line by line.
 *
 * ptxas blanks the lines that held a .loc, a .file, debug data or only a comment, but keeps the numbering. So
 * between two blank lines there was no .loc: such a run of lines, a "paragraph", has one source location, and any of
 * its lines can reveal it. */
#ifndef GS_BINARY_LISTING_H
#define GS_BINARY_LISTING_H
#include "base/arena.h"
#include "binary/span.h"

typedef struct {
    gs_span text;
    size_t function;   /* counted from 1; 0 outside the bodies of functions */
    size_t paragraph;  /* counted from 1; 0 where `function` is 0, and on blank lines */
    bool takes_loc;    /* a .loc directive may go in front of it */
    bool is_debug_str; /* part of the .debug_str section, of which only the labels are left */
} gs_listing_line;

typedef struct {
    GS_VECTOR(gs_listing_line) lines;
    size_t paragraph_count;
} gs_listing;

/* The arena must have on_exhausted set. Any bytes are accepted; the parser decides whether they are valid PTX. */
gs_listing gs_listing_read(gs_arena *arena, gs_span section);
#endif

/* attribute.h: decides which source location each paragraph of a PTX listing came from. */
#ifndef GS_BINARY_ATTRIBUTE_H
#define GS_BINARY_ATTRIBUTE_H
#include "binary/line_table.h"
#include "binary/listing.h"

typedef struct {
    gs_line_table to_ptx, to_source;
    const char *listing_name; /* in a linked cubin, `to_ptx` names each unit's listing as a file */
} gs_line_evidence;

/* Returns an array indexed by paragraph, with NULL for no location. The arena must have on_exhausted set. */
const gs_source_position **gs_attribute_paragraphs(gs_arena *arena, const gs_listing *listing,
                                                   const gs_line_evidence *evidence);
#endif

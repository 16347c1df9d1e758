/* annotate.h: writes a listing as PTX, with .loc and .file directives in the form that nvcc gives them. */
#ifndef GS_BINARY_ANNOTATE_H
#define GS_BINARY_ANNOTATE_H
#include "base/text.h"
#include "binary/line_table.h"
#include "binary/listing.h"

/* `places` is indexed by paragraph. Sets `ptx->failed` if the text would exceed 1 GiB. The arena must have
 * on_exhausted set. `lines` gets a uint32_t for each line of the text: its number in the listing, or 0. */
void gs_annotate(gs_arena *arena, const gs_listing *listing, const gs_source_position *const *places, gs_text *ptx,
                 gs_text *lines);
#endif

/* tensor_copies.h: finds the tensor copies that a twin checks, and the instructions by which it makes or takes maps. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_TENSOR_COPIES_H
#define GS_INSTRUMENT_PTX_ANALYSIS_TENSOR_COPIES_H
#include "instrument/ptx/analysis/passes.h"

#define GS_UNCHECKED_TENSOR_COPY "some of its tensor copies are not checked against their maps' objects"

typedef enum {
    GS_LEAVES_MAPS,
    GS_SETS_MAP_ADDRESS, /* [map], address */
    GS_SETS_MAP_FIELD,
    GS_PUBLISHES_MAP, /* [to], [from] */
    GS_ACQUIRES_MAP,  /* [map] */
} gs_map_step;

gs_map_step gs_map_step_of(const gs_ptx_statement *statement);

/* Sets twin->maps. Comes after the accesses. */
void gs_survey_tensor_maps(gs_rewrite_state *twin);
/* Comes right after the function's other sites. */
void gs_find_tensor_copies(gs_rewrite_state *twin, gs_unit *unit);
#endif

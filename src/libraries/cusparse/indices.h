/* indices.h: holds a sparse matrix's offsets and indices to the arrays that they lead into, with scans.h. A value is an
 * error only if it leads out of that array's object, or its block of a pool. Thread-safe.
 *
 * A scan reads as much as a third of what a product does. So arrays that are used again and again, as in a solver's
 * loop, are scanned only as often as an allowance of time permits. The summary says so. */
#ifndef GS_LIBRARIES_CUSPARSE_INDICES_H
#define GS_LIBRARIES_CUSPARSE_INDICES_H
#include "libraries/cusparse/descriptors.h"

/* All of the arrays must have passed gs_call_touch. The first does nothing for a format with no offsets. */
void gs_check_offsets(gs_call *call, const gs_sparse *sparse, bool uses_values);
/* The indices of the sparse matrix's axis, if it has any, choose places along an axis of the dense one. */
void gs_check_indices(gs_call *call, const gs_sparse *sparse, int axis, const gs_dense *dense, int dense_axis);
#endif

/* descriptors.h: cuSPARSE's vectors and matrices, as plain arrays. They are read with the library's getters at each
 * call, so they are never out of date. Only what has no getter is remembered. Thread-safe. */
#ifndef GS_LIBRARIES_CUSPARSE_DESCRIPTORS_H
#define GS_LIBRARIES_CUSPARSE_DESCRIPTORS_H
#include "libraries/operands.h"

enum {
    GS_GET_STREAM,
    GS_GET_POINTER_MODE,
    GS_GET_DENSE_VECTOR,
    GS_GET_DENSE_MATRIX,
    GS_GET_DENSE_BATCH,
    GS_GET_SPARSE_VECTOR,
    GS_GET_FORMAT,
    GS_GET_SPARSE_BATCH,
    GS_GET_VALUES,
    GS_GET_CSR,
    GS_GET_CSC,
    GS_GET_COO,
    GS_GET_BLOCKED_ELL,
    GS_GET_SPMV_BUFFER,
    GS_GET_SPMM_BUFFER,
    GS_GET_SDDMM_BUFFER,
    GS_GET_SPVV_BUFFER,
    GS_GET_TO_DENSE_BUFFER,
    GS_GET_TO_SPARSE_BUFFER,
};

enum { GS_ROWS, GS_COLUMNS, GS_BATCH };

/* A vector is one column. */
typedef struct {
    const char *name;
    uint64_t address;
    gs_access access;
    uint32_t element_bits;
    gs_axis axes[GS_BATCH + 1];
} gs_dense;

typedef struct {
    const char *name; /* NULL if the format has no such array */
    uint64_t address;
    uint32_t element_bits;
    gs_axis length, batch;
} gs_sparse_array;

typedef struct {
    const char *name;
    gs_sparse_array offsets, indices[GS_COLUMNS + 1], values;
    int64_t sizes[GS_COLUMNS + 1];  /* in blocks */
    int64_t blocks[GS_COLUMNS + 1]; /* how many rows or columns an index stands for */
    int64_t base;
    bool is_padded; /* with indices below the base */
} gs_sparse;

/* These fill in all but the name and the access. They return false for a descriptor that is null or cannot be read,
 * having told gs_call_skip of the latter. */
bool gs_read_dense_vector(gs_call *call, void *descriptor, gs_dense *vector);
bool gs_read_dense_matrix(gs_call *call, void *descriptor, gs_dense *matrix);
bool gs_read_sparse_vector(gs_call *call, void *descriptor, gs_sparse *vector);
bool gs_read_sparse_matrix(gs_call *call, void *descriptor, gs_sparse *matrix);

/* For the rows of the calls that they are named after. */
void gs_after_create_bsr(gs_call *call);
void gs_after_create_sliced_ell(gs_call *call);
/* The row's variant is how many strides the call has. */
void gs_after_set_strided_batch(gs_call *call);
#endif

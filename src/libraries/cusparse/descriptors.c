#include "libraries/cusparse/descriptors.h"

#include "libraries/handles.h"

enum {
    CUSPARSE_FORMAT_CSR = 1,
    CUSPARSE_FORMAT_CSC = 2,
    CUSPARSE_FORMAT_COO = 3,
    CUSPARSE_FORMAT_BLOCKED_ELL = 5,
    CUSPARSE_FORMAT_BSR = 6,
    CUSPARSE_FORMAT_SLICED_ELLPACK = 7,
};
enum { CUSPARSE_INDEX_32I = 2, CUSPARSE_INDEX_64I = 3 };
enum { CUSPARSE_ORDER_COL = 1 };

/* The arguments of a call that creates a sparse matrix or vector, as far as its format has them. */
typedef struct {
    int64_t rows, columns, stored, blocks[2], slice;
    void *first, *second, *values; /* offsets or row indices; indices */
    int first_type, second_type, base, value_type;
} arguments;

typedef struct {
    arguments created; /* of a format with no getter */
    int64_t first_stride, second_stride, values_stride;
} remembered;

/* A getter takes a descriptor, and where to put each answer. Surplus arguments do no harm. */
#define GET(call, getter, descriptor, ...) get(call, getter, descriptor, (void *[10]){__VA_ARGS__})

static bool get(const gs_call *call, size_t index, void *descriptor, void *const *to)
{
    typedef int getter(void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *);
    getter *function = (getter *)gs_call_getter(call, index);
    return function && function(descriptor, to[0], to[1], to[2], to[3], to[4], to[5], to[6], to[7], to[8], to[9]) == 0;
}

static bool is_understood(gs_call *call, bool is_read)
{
    if (!is_read)
        gs_call_skip(call, "a descriptor has a format or a data type that is unknown to gpusan");
    return is_read;
}

bool gs_read_dense_vector(gs_call *call, void *descriptor, gs_dense *vector)
{
    int type = -1;
    vector->axes[GS_ROWS] = (gs_axis){"size", .stride = 1};
    vector->axes[GS_COLUMNS] = vector->axes[GS_BATCH] = (gs_axis){.count = 1};
    if (!descriptor)
        return false;
    GET(call, GS_GET_DENSE_VECTOR, descriptor, &vector->axes[GS_ROWS].count, &vector->address, &type);
    vector->element_bits = gs_data_type_bits(type);
    return is_understood(call, vector->element_bits);
}

bool gs_read_dense_matrix(gs_call *call, void *descriptor, gs_dense *matrix)
{
    gs_axis *axes = matrix->axes;
    int64_t leading = 0;
    int type = -1;
    int order = 0;
    int batches = 1;
    axes[GS_ROWS] = (gs_axis){"rows", .stride = 1};
    axes[GS_COLUMNS] = (gs_axis){"cols", .stride = 1};
    axes[GS_BATCH] = (gs_axis){"batchCount", .stride_name = "batchStride"};
    if (!descriptor)
        return false;
    GET(call, GS_GET_DENSE_MATRIX, descriptor, &axes[GS_ROWS].count, &axes[GS_COLUMNS].count, &leading,
        &matrix->address, &type, &order);
    GET(call, GS_GET_DENSE_BATCH, descriptor, &batches, &axes[GS_BATCH].stride);
    axes[GS_BATCH].count = batches;
    gs_axis *outer = &axes[order == CUSPARSE_ORDER_COL ? GS_COLUMNS : GS_ROWS];
    outer->stride_name = "ld";
    outer->stride = leading;
    matrix->element_bits = gs_data_type_bits(type);
    return is_understood(call, matrix->element_bits);
}

static gs_sparse_array array_of(const char *name, const void *address, uint32_t bits, const char *count_name,
                                int64_t count)
{
    return (gs_sparse_array){name, (uintptr_t)address, bits, {count_name, count, NULL, 1}, {.count = 1}};
}

static uint32_t index_bits(int type)
{
    return type == CUSPARSE_INDEX_32I ? 32 : type == CUSPARSE_INDEX_64I ? 64 : 0;
}

/* The names of the first, the second and the values' array, and then of their lengths. */
typedef struct {
    const char *arrays[3], *lengths[3];
} names;

static bool lay_out(gs_sparse *sparse, const arguments *from, const names *named, const int64_t *lengths,
                    gs_sparse_array *first, int second_axis)
{
    gs_sparse_array *second = &sparse->indices[second_axis];
    if (first)
        *first = array_of(named->arrays[0], from->first, index_bits(from->first_type), named->lengths[0], lengths[0]);
    *second = array_of(named->arrays[1], from->second, index_bits(from->second_type), named->lengths[1], lengths[1]);
    sparse->values =
        array_of(named->arrays[2], from->values, gs_data_type_bits(from->value_type), named->lengths[2], lengths[2]);
    sparse->sizes[GS_ROWS] = from->rows;
    sparse->sizes[GS_COLUMNS] = from->columns;
    sparse->blocks[GS_ROWS] = from->blocks[GS_ROWS];
    sparse->blocks[GS_COLUMNS] = from->blocks[GS_COLUMNS];
    sparse->base = from->base;
    return (!first || first->element_bits) && second->element_bits && sparse->values.element_bits;
}

bool gs_read_sparse_vector(gs_call *call, void *descriptor, gs_sparse *vector)
{
    static const names named = {{NULL, "indices", "values"}, {NULL, "nnz", "nnz"}};
    arguments a = {.columns = 1, .blocks = {1, 1}};
    *vector = (gs_sparse){.name = vector->name};
    return descriptor &&
           is_understood(call, GET(call, GS_GET_SPARSE_VECTOR, descriptor, &a.rows, &a.stored, &a.second, &a.values,
                                   &a.second_type, &a.base, &a.value_type) &&
                                   lay_out(vector, &a, &named, (int64_t[]){0, a.stored, a.stored}, NULL, GS_ROWS));
}

static bool read_compressed(const gs_call *call, void *descriptor, bool is_by_rows, gs_sparse *matrix)
{
    static const names csr = {{"csrRowOffsets", "csrColInd", "csrValues"}, {"(rows+1)", "nnz", "nnz"}};
    static const names csc = {{"cscColOffsets", "cscRowInd", "cscValues"}, {"(cols+1)", "nnz", "nnz"}};
    arguments a = {.blocks = {1, 1}};
    return GET(call, is_by_rows ? GS_GET_CSR : GS_GET_CSC, descriptor, &a.rows, &a.columns, &a.stored, &a.first,
               &a.second, &a.values, &a.first_type, &a.second_type, &a.base, &a.value_type) &&
           lay_out(matrix, &a, is_by_rows ? &csr : &csc,
                   (int64_t[]){(is_by_rows ? a.rows : a.columns) + 1, a.stored, a.stored}, &matrix->offsets,
                   is_by_rows ? GS_COLUMNS : GS_ROWS);
}

static bool read_coo(const gs_call *call, void *descriptor, gs_sparse *matrix)
{
    static const names named = {{"cooRowInd", "cooColInd", "cooValues"}, {"nnz", "nnz", "nnz"}};
    arguments a = {.blocks = {1, 1}};
    if (!GET(call, GS_GET_COO, descriptor, &a.rows, &a.columns, &a.stored, &a.first, &a.second, &a.values,
             &a.first_type, &a.base, &a.value_type))
        return false;
    a.second_type = a.first_type;
    return lay_out(matrix, &a, &named, (int64_t[]){a.stored, a.stored, a.stored}, &matrix->indices[GS_ROWS],
                   GS_COLUMNS);
}

static bool read_blocked_ell(const gs_call *call, void *descriptor, gs_sparse *matrix)
{
    static const names named = {{NULL, "ellColInd", "ellValue"},
                                {NULL, "(rows/ellBlockSize x ellCols/ellBlockSize)", "(rows x ellCols)"}};
    arguments a = {0};
    int64_t block = 0;
    int64_t width = 0;
    if (!GET(call, GS_GET_BLOCKED_ELL, descriptor, &a.rows, &a.columns, &block, &width, &a.second, &a.values,
             &a.second_type, &a.base, &a.value_type) ||
        block < 1)
        return false;
    int64_t lengths[] = {0, a.rows / block * (width / block), a.rows * width};
    a.rows /= block;
    a.columns = (a.columns + block - 1) / block;
    a.blocks[GS_ROWS] = a.blocks[GS_COLUMNS] = block;
    matrix->is_padded = true;
    return lay_out(matrix, &a, &named, lengths, NULL, GS_COLUMNS);
}

static bool read_remembered(const gs_call *call, void *descriptor, arguments a, gs_sparse *matrix)
{
    static const names bsr = {{"bsrRowOffsets", "bsrColInd", "bsrValues"},
                              {"(brows+1)", "bnnz", "(bnnz x rowBlockSize x colBlockSize)"}};
    static const names sliced = {{"sellSliceOffsets", "sellColInd", "sellValues"},
                                 {"(slices+1)", "sellValuesSize", "sellValuesSize"}};
    int64_t lengths[] = {(a.slice ? (a.rows + a.slice - 1) / a.slice : a.rows) + 1, a.stored,
                         a.stored * a.blocks[GS_ROWS] * a.blocks[GS_COLUMNS]};
    matrix->is_padded = a.slice;
    return GET(call, GS_GET_VALUES, descriptor, &a.values) &&
           lay_out(matrix, &a, a.slice ? &sliced : &bsr, lengths, &matrix->offsets, GS_COLUMNS);
}

static bool read_batch(const gs_call *call, void *descriptor, const remembered *known, gs_sparse *matrix)
{
    int count = 1;
    GET(call, GS_GET_SPARSE_BATCH, descriptor, &count);
    if (count <= 1 || !known)
        return count <= 1;
    matrix->offsets.batch = (gs_axis){"batchCount", count, "offsetsBatchStride", known->first_stride};
    matrix->indices[GS_ROWS].batch = matrix->indices[GS_COLUMNS].batch =
        (gs_axis){"batchCount", count, "batchStride", known->second_stride};
    matrix->values.batch = (gs_axis){"batchCount", count, "batchStride", known->values_stride};
    return true;
}

bool gs_read_sparse_matrix(gs_call *call, void *descriptor, gs_sparse *matrix)
{
    int format = 0;
    *matrix = (gs_sparse){.name = matrix->name};
    if (!descriptor)
        return false;
    GET(call, GS_GET_FORMAT, descriptor, &format);
    const remembered *known = gs_handle_state(call, (uintptr_t)descriptor, sizeof *known);
    bool is_read = false;
    if (format == CUSPARSE_FORMAT_CSR || format == CUSPARSE_FORMAT_CSC)
        is_read = read_compressed(call, descriptor, format == CUSPARSE_FORMAT_CSR, matrix);
    else if (format == CUSPARSE_FORMAT_COO)
        is_read = read_coo(call, descriptor, matrix);
    else if (format == CUSPARSE_FORMAT_BLOCKED_ELL)
        is_read = read_blocked_ell(call, descriptor, matrix);
    else if (known && (format == CUSPARSE_FORMAT_BSR || format == CUSPARSE_FORMAT_SLICED_ELLPACK))
        is_read = read_remembered(call, descriptor, known->created, matrix);
    /* The other formats have no batches, and the getter would complain. */
    bool may_have_batch = !matrix->is_padded;
    return is_understood(call, is_read && (!may_have_batch || read_batch(call, descriptor, known, matrix)));
}

/* Both formats that have no getter end their arguments alike. */
static void remember(const gs_call *call, arguments a)
{
    remembered *known = gs_handle_add(call, *(const uintptr_t *)gs_call_pointer(call, 0), sizeof *known, NULL);
    a.rows = (int64_t)call->words[1];
    a.columns = (int64_t)call->words[2];
    a.first = gs_call_pointer(call, 6);
    a.second = gs_call_pointer(call, 7);
    a.first_type = gs_call_int(call, 9);
    a.second_type = gs_call_int(call, 10);
    a.base = gs_call_int(call, 11);
    a.value_type = gs_call_int(call, 12);
    if (known)
        known->created = a;
}

void gs_after_create_bsr(gs_call *call)
{
    const int64_t *numbers = (const int64_t *)call->words;
    remember(call, (arguments){.stored = numbers[3], .blocks = {numbers[4], numbers[5]}});
}

void gs_after_create_sliced_ell(gs_call *call)
{
    const int64_t *numbers = (const int64_t *)call->words;
    remember(call, (arguments){.stored = numbers[4], .blocks = {1, 1}, .slice = numbers[5]});
}

void gs_after_set_strided_batch(gs_call *call)
{
    remembered *known = gs_handle_state(call, call->words[0], sizeof *known);
    known = known ? known : gs_handle_add(call, call->words[0], sizeof *known, NULL);
    if (!known)
        return;
    const int64_t *strides = (const int64_t *)&call->words[2];
    int count = call->bound->row->variant;
    known->first_stride = strides[0];
    known->second_stride = strides[count > 1];
    known->values_stride = strides[count - 1];
}

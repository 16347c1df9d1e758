/* cuSPARSE's generic API. The arrays of each descriptor are checked on the host, and then the values of the offsets and
 * indices on the device. */
#include <string.h>

#include "base/arena.h"
#include "libraries/cusparse/indices.h"
#include "libraries/handles.h"
#include "libraries/scalars.h"

enum {
    CUSPARSE_STATUS_NOT_INITIALIZED = 1,
    CUSPARSE_STATUS_INVALID_VALUE = 3,
    CUSPARSE_STATUS_ARCH_MISMATCH = 4,
    CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED = 8,
    CUSPARSE_STATUS_NOT_SUPPORTED = 10,
    CUSPARSE_STATUS_INSUFFICIENT_RESOURCES = 11,
};
enum { CUSPARSE_OPERATION_NON_TRANSPOSE = 0, CUSPARSE_POINTER_MODE_DEVICE = 1 };

enum { NAME_BYTES = 48 };

/* What a call does with a sparse matrix's arrays. */
typedef struct {
    gs_access offsets, indices, values;
} usage;

static const usage reads_pattern = {GS_ACCESS_READ, GS_ACCESS_READ, GS_ACCESS_NONE};
static const usage reads_all = {GS_ACCESS_READ, GS_ACCESS_READ, GS_ACCESS_READ};
static const usage writes_values = {GS_ACCESS_READ, GS_ACCESS_READ, GS_ACCESS_WRITE};

/* A solve and a product of two sparse matrices come in steps, and the later use the buffers of the earlier. */
typedef struct {
    uint64_t address, size_bytes;
} kept_buffer;

static void find_stream(gs_call *call)
{
    int (*get)(void *, CUstream *) = (int (*)(void *, CUstream *))gs_call_getter(call, GS_GET_STREAM);
    if (get && call->words[0])
        get(gs_call_pointer(call, 0), &call->stream);
}

static size_t last_word(const gs_call *call)
{
    size_t spaces = 0;
    for (const char *at = call->bound->row->parameters; *at; at++)
        spaces += *at == ' ';
    return spaces;
}

/* The axis of a matrix that is this axis of op(matrix). */
static int axis_under(const gs_call *call, size_t operation_word, int axis)
{
    return gs_call_int(call, operation_word) == CUSPARSE_OPERATION_NON_TRANSPOSE ? axis : !axis;
}

static bool touch_array(gs_call *call, const gs_sparse *owner, const gs_sparse_array *array, gs_access access)
{
    if (!array->name || access == GS_ACCESS_NONE)
        return true;
    char name[NAME_BYTES];
    stpcpy(stpcpy(stpcpy(name, array->name), " of "), owner->name);
    return gs_call_touch(call, &(gs_operand){.name = name,
                                             .address = array->address,
                                             .access = access,
                                             .element_bits = array->element_bits,
                                             .axis_count = 2,
                                             .axes = (gs_axis[]){array->length, array->batch}});
}

/* These return whether the operand is known and sound, so that indices can be held to it. */
static bool touch_sparse(gs_call *call, const gs_sparse *sparse, usage use)
{
    /* An empty matrix may do without offsets. */
    bool has_offsets = sparse->offsets.address || sparse->values.length.count;
    bool is_sound = !has_offsets || touch_array(call, sparse, &sparse->offsets, use.offsets);
    is_sound &= touch_array(call, sparse, &sparse->indices[GS_ROWS], use.indices);
    is_sound &= touch_array(call, sparse, &sparse->indices[GS_COLUMNS], use.indices);
    is_sound &= touch_array(call, sparse, &sparse->values, use.values);
    if (is_sound && use.offsets == GS_ACCESS_READ && use.indices == GS_ACCESS_READ)
        gs_check_offsets(call, sparse, use.values != GS_ACCESS_NONE);
    return is_sound;
}

static bool use_sparse(gs_call *call, size_t word, gs_sparse *matrix, usage use)
{
    return gs_read_sparse_matrix(call, gs_call_pointer(call, word), matrix) && touch_sparse(call, matrix, use);
}

static bool touch_dense(gs_call *call, const gs_dense *dense)
{
    int inner = dense->axes[GS_ROWS].stride_name ? GS_COLUMNS : GS_ROWS;
    return gs_call_touch(
        call, &(gs_operand){.name = dense->name,
                            .address = dense->address,
                            .access = dense->access,
                            .element_bits = dense->element_bits,
                            .axis_count = GS_BATCH + 1,
                            .axes = (gs_axis[]){dense->axes[inner], dense->axes[!inner], dense->axes[GS_BATCH]},
                            .may_be_scattered = true});
}

static bool use_vector(gs_call *call, size_t word, gs_dense *vector)
{
    return gs_read_dense_vector(call, gs_call_pointer(call, word), vector) && touch_dense(call, vector);
}

static bool use_matrix(gs_call *call, size_t word, gs_dense *matrix)
{
    return gs_read_dense_matrix(call, gs_call_pointer(call, word), matrix) && touch_dense(call, matrix);
}

/* The row's variant is the getter that takes the same arguments, and gives the last one's size. It is asked only once
 * the library has accepted them, since it prints what it refuses. */
static void check_buffer(gs_call *call)
{
    typedef int getter(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                       uint64_t, uint64_t);
    getter *get = (getter *)gs_call_getter(call, (size_t)call->bound->row->variant);
    size_t last = last_word(call);
    size_t size_bytes = 0;
    uint64_t w[GS_MAX_CALL_WORDS];
    memcpy(w, call->words, sizeof w);
    w[last] = (uintptr_t)&size_bytes;
    if (get && call->words[last] && get(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10]) == 0)
        gs_call_touch_workspace(call, "externalBuffer", call->words[last], "bufferSize", size_bytes);
}

/* A product's arguments go on from alpha to two operands, beta, the result and the type of the factors. */
static void check_factors(gs_call *call, size_t alpha_word)
{
    int (*get)(void *, int *) = (int (*)(void *, int *))gs_call_getter(call, GS_GET_POINTER_MODE);
    int mode = 0;
    if (!get || !call->words[0] || get(gs_call_pointer(call, 0), &mode) != 0)
        return;
    gs_scalar_type type = gs_scalar_type_of(gs_call_int(call, alpha_word + 5));
    gs_call_read_scalar(call, "alpha", call->words[alpha_word], type, mode == CUSPARSE_POINTER_MODE_DEVICE);
    gs_call_read_scalar(call, "beta", call->words[alpha_word + 3], type, mode == CUSPARSE_POINTER_MODE_DEVICE);
}

/* Y = op(A) X, for vectors or for op(X) and Y as matrices. */
static void check_product(gs_call *call, const gs_sparse *a, const gs_dense *x, int x_axis, const gs_dense *y)
{
    gs_check_indices(call, a, axis_under(call, 1, GS_COLUMNS), x, x_axis);
    gs_check_indices(call, a, axis_under(call, 1, GS_ROWS), y, GS_ROWS);
}

static void multiply_vector(gs_call *call)
{
    gs_sparse a = {.name = "matA"};
    gs_dense x = {"vecX", .access = GS_ACCESS_READ};
    gs_dense y = {"vecY", .access = GS_ACCESS_WRITE};
    find_stream(call);
    check_factors(call, 2);
    bool is_sound = use_sparse(call, 3, &a, reads_all);
    is_sound &= use_vector(call, 4, &x);
    if (use_vector(call, 6, &y) && is_sound)
        check_product(call, &a, &x, GS_ROWS, &y);
}

static void multiply_matrix(gs_call *call)
{
    gs_sparse a = {.name = "matA"};
    gs_dense b = {"matB", .access = GS_ACCESS_READ};
    gs_dense c = {"matC", .access = GS_ACCESS_WRITE};
    find_stream(call);
    check_factors(call, 3);
    bool is_sound = use_sparse(call, 4, &a, reads_all);
    is_sound &= use_matrix(call, 5, &b);
    if (use_matrix(call, 7, &c) && is_sound)
        check_product(call, &a, &b, axis_under(call, 2, GS_ROWS), &c);
}

static void multiply_sampled(gs_call *call)
{
    gs_dense a = {"matA", .access = GS_ACCESS_READ};
    gs_dense b = {"matB", .access = GS_ACCESS_READ};
    gs_sparse c = {.name = "matC"};
    find_stream(call);
    check_factors(call, 3);
    bool is_sound = use_matrix(call, 4, &a);
    is_sound &= use_matrix(call, 5, &b);
    if (use_sparse(call, 7, &c, writes_values) && is_sound) {
        gs_check_indices(call, &c, GS_ROWS, &a, axis_under(call, 1, GS_ROWS));
        gs_check_indices(call, &c, GS_COLUMNS, &b, axis_under(call, 2, GS_COLUMNS));
    }
}

/* Preprocessing looks only at where the sparse matrix's elements are. */
static void preprocess(gs_call *call)
{
    int getter = call->bound->row->variant;
    gs_sparse matrix = {.name = getter == GS_GET_SDDMM_BUFFER ? "matC" : "matA"};
    find_stream(call);
    use_sparse(call, getter == GS_GET_SDDMM_BUFFER ? 7 : getter == GS_GET_SPMM_BUFFER ? 4 : 3, &matrix, reads_pattern);
}

static void use_vectors(gs_call *call, size_t x_word, usage x_use, size_t y_word, gs_access y_access)
{
    gs_sparse x = {.name = "vecX"};
    gs_dense y = {"vecY", .access = y_access};
    find_stream(call);
    bool is_sound = gs_read_sparse_vector(call, gs_call_pointer(call, x_word), &x) && touch_sparse(call, &x, x_use);
    if (use_vector(call, y_word, &y) && is_sound)
        gs_check_indices(call, &x, GS_ROWS, &y, GS_ROWS);
}

static void dot(gs_call *call)
{
    use_vectors(call, 2, reads_all, 3, GS_ACCESS_READ);
}

static void gather(gs_call *call)
{
    use_vectors(call, 2, writes_values, 1, GS_ACCESS_READ);
}

static void scatter(gs_call *call)
{
    use_vectors(call, 1, reads_all, 2, GS_ACCESS_WRITE);
}

static void add_scaled(gs_call *call)
{
    use_vectors(call, 2, reads_all, 4, GS_ACCESS_WRITE);
}

static void rotate(gs_call *call)
{
    use_vectors(call, 3, writes_values, 4, GS_ACCESS_WRITE);
}

static void to_dense(gs_call *call)
{
    gs_sparse a = {.name = "matA"};
    gs_dense b = {"matB", .access = GS_ACCESS_WRITE};
    find_stream(call);
    bool is_sound = use_sparse(call, 1, &a, reads_all);
    if (use_matrix(call, 2, &b) && is_sound) {
        gs_check_indices(call, &a, GS_ROWS, &b, GS_ROWS);
        gs_check_indices(call, &a, GS_COLUMNS, &b, GS_COLUMNS);
    }
}

static void to_sparse(gs_call *call, usage use)
{
    gs_sparse b = {.name = "matB"};
    find_stream(call);
    use_matrix(call, 1, &(gs_dense){"matA", .access = GS_ACCESS_READ});
    use_sparse(call, 2, &b, use);
}

static void count_to_sparse(gs_call *call)
{
    to_sparse(call, (usage){.offsets = GS_ACCESS_WRITE});
}

static void convert_to_sparse(gs_call *call)
{
    to_sparse(call, (usage){GS_ACCESS_READ, GS_ACCESS_WRITE, GS_ACCESS_WRITE});
}

static void keep(const gs_call *call, size_t descriptor_word, kept_buffer buffer)
{
    kept_buffer *kept = gs_handle_add(call, call->words[descriptor_word], sizeof *kept, NULL);
    if (kept)
        *kept = buffer;
}

static void touch_kept(gs_call *call, size_t descriptor_word, const char *name)
{
    const kept_buffer *kept = gs_handle_state(call, call->words[descriptor_word], sizeof *kept);
    if (kept && kept->address)
        gs_call_touch_bytes(call, name, kept->address, GS_ACCESS_READ, "bufferSize", kept->size_bytes);
}

/* The variant of a solve's rows is 1 for matrices, which have one more argument before the operands. */
static void note_solve_size(gs_call *call)
{
    size_t last = last_word(call);
    keep(call, last - 1, (kept_buffer){.size_bytes = *(const size_t *)gs_call_pointer(call, last)});
}

static void analyse_solve(gs_call *call)
{
    size_t last = last_word(call);
    kept_buffer *kept = gs_handle_state(call, call->words[last - 1], sizeof *kept);
    find_stream(call);
    use_sparse(call, 3 + (size_t)call->bound->row->variant, &(gs_sparse){.name = "matA"}, reads_pattern);
    if (!kept || !call->words[last])
        return;
    bool fits = gs_call_touch_workspace(call, "externalBuffer", call->words[last], "bufferSize", kept->size_bytes);
    kept->address = fits ? call->words[last] : 0;
}

static void solve(gs_call *call)
{
    bool has_matrices = call->bound->row->variant;
    bool (*use_dense)(gs_call *, size_t, gs_dense *) = has_matrices ? use_matrix : use_vector;
    gs_sparse a = {.name = "matA"};
    gs_dense result = {has_matrices ? "matC" : "vecY", .access = GS_ACCESS_READ};
    find_stream(call);
    bool is_sound = use_sparse(call, 3 + has_matrices, &a, reads_all);
    use_dense(call, 4 + has_matrices, &(gs_dense){has_matrices ? "matB" : "vecX", .access = GS_ACCESS_READ});
    result.access = GS_ACCESS_WRITE;
    if (use_dense(call, 5 + has_matrices, &result) && is_sound) {
        result.access = GS_ACCESS_READ;
        check_product(call, &a, &result, GS_ROWS, &result);
    }
    touch_kept(call, last_word(call), "the analysis's externalBuffer");
}

/* A column index of A chooses a row of B, and so two neighbours among its offsets. */
static void use_factors(gs_call *call, size_t a_word, usage use)
{
    gs_sparse a = {.name = "matA"};
    gs_sparse b = {.name = "matB"};
    bool is_sound = use_sparse(call, a_word, &a, use);
    if (!use_sparse(call, a_word + 1, &b, use) || !is_sound || !b.offsets.address || !b.indices[GS_COLUMNS].name)
        return;
    gs_dense rows = {"csrRowOffsets of matB",
                     b.offsets.address,
                     GS_ACCESS_READ,
                     b.offsets.element_bits,
                     {{.count = b.sizes[GS_ROWS], .stride = 1}, {.count = 2, .stride = 1}, {.count = 1}}};
    gs_check_indices(call, &a, GS_COLUMNS, &rows, GS_ROWS);
}

/* A pointer to the size comes just before the buffer. With no buffer, the call only asks for the size. */
static bool touch_sized(gs_call *call, size_t word, const char *name)
{
    const size_t *size_bytes = gs_call_pointer(call, word - 1);
    if (!size_bytes || !call->words[word])
        return false;
    find_stream(call);
    gs_call_touch_workspace(call, name, call->words[word], "bufferSize", *size_bytes);
    return true;
}

static void estimate_work(gs_call *call)
{
    if (touch_sized(call, last_word(call), "externalBuffer1"))
        use_factors(call, (size_t)call->bound->row->variant, reads_pattern);
}

static void estimate_memory(gs_call *call)
{
    touch_sized(call, 12, "externalBuffer3");
}

/* The product lies in the buffer until it is copied. A buffer that is too small is reported only here. */
static void compute_product(gs_call *call)
{
    if (!touch_sized(call, 12, "externalBuffer2"))
        return;
    keep(call, 10, (kept_buffer){call->errors ? 0 : call->words[12], *(const size_t *)gs_call_pointer(call, 11)});
    use_factors(call, 4, reads_all);
}

static void copy_product(gs_call *call)
{
    find_stream(call);
    use_sparse(call, 7, &(gs_sparse){.name = "matC"}, (usage){GS_ACCESS_WRITE, GS_ACCESS_WRITE, GS_ACCESS_WRITE});
    touch_kept(call, 10, "the computation's externalBuffer2");
}

static void count_reused(gs_call *call)
{
    touch_sized(call, 9, "externalBuffer2");
    touch_sized(call, 11, "externalBuffer3");
    touch_sized(call, 13, "externalBuffer4");
}

static void copy_reused(gs_call *call)
{
    if (touch_sized(call, 9, "externalBuffer5"))
        use_sparse(call, 5, &(gs_sparse){.name = "matC"}, (usage){GS_ACCESS_WRITE, GS_ACCESS_WRITE, GS_ACCESS_NONE});
}

static void compute_reused(gs_call *call)
{
    find_stream(call);
    use_sparse(call, 4, &(gs_sparse){.name = "matA"}, (usage){.values = GS_ACCESS_READ});
    use_sparse(call, 5, &(gs_sparse){.name = "matB"}, (usage){.values = GS_ACCESS_READ});
    use_sparse(call, 7, &(gs_sparse){.name = "matC"}, (usage){.values = GS_ACCESS_WRITE});
}

#define BSR_ARRAYS " bsrRowOffsets bsrColInd bsrValues bsrRowOffsetsType bsrColIndType idxBase valueType order"
#define SLICED_ELL                                                                                                     \
    "spMatDescr rows cols nnz sellValuesSize sliceSize sellSliceOffsets sellColInd sellValues sellSliceOffsetsType "   \
    "sellColIndType idxBase valueType"
#define SPMV "handle opA alpha matA vecX beta vecY computeType alg externalBuffer"
#define PRODUCT "handle opA opB alpha matA matB beta matC computeType alg"
#define SPSV "handle opA alpha matA vecX vecY computeType alg spsvDescr"
#define SPSM "handle opA opB alpha matA matB matC computeType alg spsmDescr"
#define CONVERSION "handle matA matB alg externalBuffer"
#define REUSE "handle opA opB matA matB matC alg spgemmDescr"

static const gs_call_row rows[] = {
    {"cusparseCreateBsr", "spMatDescr brows bcols bnnz rowBlockSize colBlockSize" BSR_ARRAYS, NULL, gs_after_create_bsr,
     0},
    {"cusparseCreateConstBsr", "spMatDescr brows bcols bnnz rowBlockDim colBlockDim" BSR_ARRAYS, NULL,
     gs_after_create_bsr, 0},
    {"cusparseCreateSlicedEll", SLICED_ELL, NULL, gs_after_create_sliced_ell, 0},
    {"cusparseCreateConstSlicedEll", SLICED_ELL, NULL, gs_after_create_sliced_ell, 0},
    {"cusparseCooSetStridedBatch", "spMatDescr batchCount batchStride", NULL, gs_after_set_strided_batch, 1},
    {"cusparseCsrSetStridedBatch", "spMatDescr batchCount offsetsBatchStride columnsValuesBatchStride", NULL,
     gs_after_set_strided_batch, 2},
    {"cusparseBsrSetStridedBatch", "spMatDescr batchCount offsetsBatchStride columnsBatchStride ValuesBatchStride",
     NULL, gs_after_set_strided_batch, 3},
    {"cusparseDestroySpMat", "spMatDescr", gs_handle_destroy, NULL, 0},
    {"cusparseSpS[VM]_destroyDescr", "descr", gs_handle_destroy, NULL, 0},
    {"cusparseSpGEMM_destroyDescr", "descr", gs_handle_destroy, NULL, 0},

    {"cusparseSpVV", "handle opX vecX vecY result computeType externalBuffer", dot, check_buffer, GS_GET_SPVV_BUFFER},
    {"cusparseGather", "handle vecY vecX", gather, NULL, 0},
    {"cusparseScatter", "handle vecX vecY", scatter, NULL, 0},
    {"cusparseAxpby", "handle alpha vecX beta vecY", add_scaled, NULL, 0},
    {"cusparseRot", "handle c_coeff s_coeff vecX vecY", rotate, NULL, 0},

    {"cusparseSpMV", SPMV, multiply_vector, check_buffer, GS_GET_SPMV_BUFFER},
    {"cusparseSpMV_preprocess", SPMV, preprocess, check_buffer, GS_GET_SPMV_BUFFER},
    {"cusparseSpMM", PRODUCT " externalBuffer", multiply_matrix, check_buffer, GS_GET_SPMM_BUFFER},
    {"cusparseSpMM_preprocess", PRODUCT " externalBuffer", preprocess, check_buffer, GS_GET_SPMM_BUFFER},
    {"cusparseSDDMM", PRODUCT " externalBuffer", multiply_sampled, check_buffer, GS_GET_SDDMM_BUFFER},
    {"cusparseSDDMM_preprocess", PRODUCT " externalBuffer", preprocess, check_buffer, GS_GET_SDDMM_BUFFER},

    {"cusparseSparseToDense", CONVERSION, to_dense, check_buffer, GS_GET_TO_DENSE_BUFFER},
    {"cusparseDenseToSparse_analysis", CONVERSION, count_to_sparse, check_buffer, GS_GET_TO_SPARSE_BUFFER},
    {"cusparseDenseToSparse_convert", CONVERSION, convert_to_sparse, NULL, 0},

    {"cusparseSpSV_bufferSize", SPSV " bufferSize", NULL, note_solve_size, 0},
    {"cusparseSpSV_analysis", SPSV " externalBuffer", analyse_solve, NULL, 0},
    {"cusparseSpSV_solve", SPSV, solve, NULL, 0},
    {"cusparseSpSM_bufferSize", SPSM " bufferSize", NULL, note_solve_size, 0},
    {"cusparseSpSM_analysis", SPSM " externalBuffer", analyse_solve, NULL, 1},
    {"cusparseSpSM_solve", SPSM, solve, NULL, 1},

    {"cusparseSpGEMM_workEstimation", PRODUCT " spgemmDescr bufferSize1 externalBuffer1", estimate_work, NULL, 4},
    {"cusparseSpGEMM_estimateMemory", PRODUCT " spgemmDescr bufferSize3 externalBuffer3 bufferSize2", estimate_memory,
     NULL, 0},
    {"cusparseSpGEMM_compute", PRODUCT " spgemmDescr bufferSize2 externalBuffer2", compute_product, NULL, 0},
    {"cusparseSpGEMM_copy", PRODUCT " spgemmDescr", copy_product, NULL, 0},
    {"cusparseSpGEMMreuse_workEstimation", REUSE " bufferSize1 externalBuffer1", estimate_work, NULL, 3},
    {"cusparseSpGEMMreuse_nnz",
     REUSE " bufferSize2 externalBuffer2 bufferSize3 externalBuffer3 bufferSize4 externalBuffer4", count_reused, NULL,
     0},
    {"cusparseSpGEMMreuse_copy", REUSE " bufferSize5 externalBuffer5", copy_reused, NULL, 0},
    {"cusparseSpGEMMreuse_compute", PRODUCT " spgemmDescr", compute_reused, NULL, 0},
};

const gs_library gs_cusparse = {
    .file = "cusparse",
    .rows = rows,
    .row_count = GS_COUNT_OF(rows),
    .getters = {[GS_GET_STREAM] = "cusparseGetStream",
                [GS_GET_POINTER_MODE] = "cusparseGetPointerMode",
                [GS_GET_DENSE_VECTOR] = "cusparseDnVecGet",
                [GS_GET_DENSE_MATRIX] = "cusparseDnMatGet",
                [GS_GET_DENSE_BATCH] = "cusparseDnMatGetStridedBatch",
                [GS_GET_SPARSE_VECTOR] = "cusparseSpVecGet",
                [GS_GET_FORMAT] = "cusparseSpMatGetFormat",
                [GS_GET_SPARSE_BATCH] = "cusparseSpMatGetStridedBatch",
                [GS_GET_VALUES] = "cusparseSpMatGetValues",
                [GS_GET_CSR] = "cusparseCsrGet",
                [GS_GET_CSC] = "cusparseCscGet",
                [GS_GET_COO] = "cusparseCooGet",
                [GS_GET_BLOCKED_ELL] = "cusparseBlockedEllGet",
                [GS_GET_SPMV_BUFFER] = "cusparseSpMV_bufferSize",
                [GS_GET_SPMM_BUFFER] = "cusparseSpMM_bufferSize",
                [GS_GET_SDDMM_BUFFER] = "cusparseSDDMM_bufferSize",
                [GS_GET_SPVV_BUFFER] = "cusparseSpVV_bufferSize",
                [GS_GET_TO_DENSE_BUFFER] = "cusparseSparseToDense_bufferSize",
                [GS_GET_TO_SPARSE_BUFFER] = "cusparseDenseToSparse_bufferSize"},
    .refusals = 1 << CUSPARSE_STATUS_NOT_INITIALIZED | 1 << CUSPARSE_STATUS_INVALID_VALUE |
                1 << CUSPARSE_STATUS_ARCH_MISMATCH | 1 << CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED |
                1 << CUSPARSE_STATUS_NOT_SUPPORTED | 1 << CUSPARSE_STATUS_INSUFFICIENT_RESOURCES,
};

/* cuBLASLt. Its descriptors are read with the library's own getters at each call. */
#include <limits.h>

#include "base/arena.h"
#include "libraries/cublas/statuses.h"
#include "libraries/pointer_arrays.h"
#include "libraries/scalars.h"

enum { GET_LAYOUT, GET_MATMUL, GET_TRANSFORM };

/* These are named as in cublasLt.h, without CUBLASLT_ and the like. */
enum { LAYOUT_TYPE, LAYOUT_ORDER, LAYOUT_ROWS, LAYOUT_COLS, LAYOUT_LD, LAYOUT_BATCH_COUNT };
enum { LAYOUT_STRIDED_BATCH_OFFSET = 6, LAYOUT_PLANE_OFFSET, LAYOUT_BATCH_MODE };
enum { DESC_SCALE_TYPE = 1, DESC_POINTER_MODE, DESC_TRANSA };
enum { DESC_EPILOGUE = 7, DESC_BIAS_POINTER };
enum { DESC_BIAS_BATCH_STRIDE = 10, DESC_EPILOGUE_AUX_POINTER, DESC_EPILOGUE_AUX_LD, DESC_EPILOGUE_AUX_BATCH_STRIDE };
enum { DESC_ALPHA_VECTOR_BATCH_STRIDE = 14 };
enum { DESC_A_SCALE_POINTER = 17, DESC_B_SCALE_POINTER, DESC_C_SCALE_POINTER, DESC_D_SCALE_POINTER };
enum { DESC_AMAX_D_POINTER = 21, DESC_EPILOGUE_AUX_DATA_TYPE, DESC_EPILOGUE_AUX_SCALE_POINTER };
enum { DESC_EPILOGUE_AUX_AMAX_POINTER = 24, DESC_BIAS_DATA_TYPE = 26 };
enum { DESC_A_SCALE_MODE = 31, DESC_B_SCALE_MODE, DESC_C_SCALE_MODE, DESC_D_SCALE_MODE, DESC_EPILOGUE_AUX_SCALE_MODE };
enum { DESC_D_OUT_SCALE_POINTER = 36, DESC_D_OUT_SCALE_MODE };
enum { TRANSFORM_DESC_SCALE_TYPE, TRANSFORM_DESC_POINTER_MODE };
enum { ORDER_COL, ORDER_ROW, ORDER_COL32_2R_4R4 = 4 };
enum { BATCH_MODE_STRIDED, BATCH_MODE_POINTER_ARRAY };
enum { POINTER_MODE_HOST, POINTER_MODE_DEVICE, POINTER_MODE_DEVICE_VECTOR };
enum { POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO = 3, POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST };
enum { SCALE_SCALAR_32F, SCALE_VEC16_UE4M3, SCALE_VEC32_UE8M0, SCALE_OUTER_VEC_32F, SCALE_VEC128_32F };
enum { SCALE_BLK128x128_32F = 5 };

/* An epilogue is a set of these. */
enum { RELU = 2, BIAS = 4, RELU_GRADIENT = 8, BIAS_GRADIENT = 16, GELU_GRADIENT = 64, AUX = 128 };
enum { GRADIENT_OF_A = 256, GRADIENT_OF_B = 512, ALL_EPILOGUES = 1023 };

enum { FLOAT_BITS = 32, TILE_COLUMNS = 32 };

typedef struct {
    gs_call *call;
    int getter;
    void *handle;
} descriptor;

typedef struct {
    int32_t type, order, batch_count, batch_mode;
    int64_t rows, columns, leading, batch_stride, plane_offset;
} layout;

/* An attribute that an older version lacks keeps its default of 0. */
static void get(descriptor from, int attribute, void *value, size_t size_bytes)
{
    typedef int getter(void *handle, int attribute, void *value, size_t size_bytes, size_t *written_bytes);
    getter *real = (getter *)gs_call_getter(from.call, from.getter);
    size_t written_bytes;
    if (real && from.handle)
        real(from.handle, attribute, value, size_bytes, &written_bytes);
}

static int32_t get32(descriptor from, int attribute)
{
    int32_t value = 0;
    get(from, attribute, &value, sizeof value);
    return value;
}

static int64_t get64(descriptor from, int attribute)
{
    int64_t value = 0;
    get(from, attribute, &value, sizeof value);
    return value;
}

static layout layout_at(gs_call *call, size_t position)
{
    descriptor from = {call, GET_LAYOUT, gs_call_pointer(call, position)};
    layout read = {.type = get32(from, LAYOUT_TYPE),
                   .order = get32(from, LAYOUT_ORDER),
                   .batch_count = get32(from, LAYOUT_BATCH_COUNT),
                   .batch_mode = get32(from, LAYOUT_BATCH_MODE),
                   .rows = get64(from, LAYOUT_ROWS),
                   .columns = get64(from, LAYOUT_COLS),
                   .leading = get64(from, LAYOUT_LD)};
    read.batch_stride = read.batch_count > 1 ? get64(from, LAYOUT_STRIDED_BATCH_OFFSET) : 0;
    read.plane_offset = gs_scalar_type_of(read.type).is_complex ? get64(from, LAYOUT_PLANE_OFFSET) : 0;
    return read;
}

static bool is_known(gs_call *call, const layout *shape)
{
    bool is_usual =
        (unsigned)shape->order <= ORDER_COL32_2R_4R4 && (unsigned)shape->batch_mode <= BATCH_MODE_POINTER_ARRAY;
    if (!is_usual)
        gs_call_skip(call, "a matrix's order or batch mode is unknown to gpusan");
    return is_usual;
}

static int64_t blocks_of(int64_t count, int64_t block)
{
    return count / block + (count % block > 0);
}

/* A tiled matrix whose last tiles are not full is held only to the elements that it has. */
static void touch_matrix(gs_call *call, const char *name, uint64_t address, gs_access access, const layout *shape)
{
    gs_axis axes[] = {{"rows", shape->rows, NULL, 1},
                      {"cols", shape->columns, "ld", shape->leading},
                      {"batch count", shape->batch_count, "batch stride", shape->batch_stride}};
    if (!is_known(call, shape) || shape->rows <= 0 || shape->columns <= 0)
        return;
    if (shape->order == ORDER_ROW) {
        axes[0] = (gs_axis){"cols", shape->columns, NULL, 1};
        axes[1] = (gs_axis){"rows", shape->rows, "ld", shape->leading};
    } else if (shape->order != ORDER_COL) {
        axes[0] = (gs_axis){NULL, (int32_t)shape->rows * ((shape->columns - 1) % TILE_COLUMNS + 1), NULL, 1};
        axes[1] = (gs_axis){"tiles", blocks_of(shape->columns, TILE_COLUMNS), "ld", shape->leading};
    }
    gs_operand operand = {.name = name,
                          .address = address,
                          .access = access,
                          .element_bits = gs_data_type_bits(shape->type) >> (shape->plane_offset != 0),
                          .axis_count = GS_COUNT_OF(axes),
                          .axes = axes,
                          .may_be_scattered = true};
    if (shape->batch_mode == BATCH_MODE_POINTER_ARRAY) {
        operand.axis_count--;
        gs_call_touch_each(call, &operand, 0, axes[2].count_name, shape->batch_count);
    } else if (gs_call_touch(call, &operand) && shape->plane_offset) {
        operand.address += (uint64_t)shape->plane_offset;
        gs_call_touch(call, &operand);
    }
}

/* A vector or a matrix for each member of D's batch. */
typedef struct {
    const char *name;
    uint64_t address;
    gs_access access;
    uint32_t element_bits;
    gs_axis rows, columns;
    int batch_stride_attribute; /* or 0 if they share it */
} extra;

static void touch_extra(descriptor matmul, const layout *d, extra it)
{
    bool is_batched = d->batch_count > 1 && it.batch_stride_attribute;
    gs_axis axes[] = {
        it.rows,
        it.columns.count ? it.columns : (gs_axis){.count = 1},
        {"batch count", d->batch_count, "batch stride", is_batched ? get64(matmul, it.batch_stride_attribute) : 0}};
    gs_call_touch(matmul.call, &(gs_operand){.name = it.name,
                                             .address = it.address,
                                             .access = it.access,
                                             .element_bits = it.element_bits,
                                             .axis_count = GS_COUNT_OF(axes),
                                             .axes = axes});
}

/* Blocks run along the `inner` dimension. Those of 16 and 32 have their factors in whole tiles of 128 by 4. */
static void touch_scale(descriptor matmul, const layout *d, extra it, int mode_attribute, int64_t inner, int64_t outer)
{
    enum { BLOCK = 128, TILE_INNER = 4 };
    if (!it.address)
        return;
    int32_t mode = mode_attribute ? get32(matmul, mode_attribute) : SCALE_SCALAR_32F;
    int64_t blocks = blocks_of(inner, mode == SCALE_VEC16_UE4M3 ? 16 : mode == SCALE_VEC32_UE8M0 ? 32 : BLOCK);
    int64_t padded = blocks_of(blocks, TILE_INNER) * TILE_INNER;
    it.element_bits = FLOAT_BITS;
    switch (mode) {
    case SCALE_SCALAR_32F:
        it.rows = (gs_axis){.count = 1};
        break;
    case SCALE_OUTER_VEC_32F:
        it.rows = (gs_axis){NULL, outer, NULL, 1};
        break;
    case SCALE_VEC128_32F:
        it.rows = (gs_axis){NULL, outer, NULL, 1};
        it.columns = (gs_axis){"blocks", blocks, NULL, outer};
        break;
    case SCALE_BLK128x128_32F:
        it.rows = (gs_axis){"blocks", blocks, NULL, 1};
        it.columns = (gs_axis){"blocks", blocks_of(outer, BLOCK), NULL, padded};
        break;
    case SCALE_VEC16_UE4M3:
    case SCALE_VEC32_UE8M0:
        it.element_bits = CHAR_BIT;
        it.rows = (gs_axis){NULL, padded * BLOCK, NULL, 1};
        it.columns = (gs_axis){"tiles", blocks_of(outer, BLOCK), NULL, padded * BLOCK};
        break;
    default:
        gs_call_skip(matmul.call, "a scale's mode is unknown to gpusan");
        return;
    }
    touch_extra(matmul, d, it);
}

static extra pointed_to(descriptor matmul, const char *name, int attribute, gs_access access)
{
    return (extra){.name = name, .address = (uint64_t)get64(matmul, attribute), .access = access};
}

static void touch_scales(descriptor matmul, const layout *a, const layout *d, bool reads_c)
{
    extra a_scale = pointed_to(matmul, "A scale", DESC_A_SCALE_POINTER, GS_ACCESS_READ);
    extra b_scale = pointed_to(matmul, "B scale", DESC_B_SCALE_POINTER, GS_ACCESS_READ);
    int64_t m = d->rows;
    int64_t n = d->columns;
    int64_t k = get32(matmul, DESC_TRANSA) ? a->rows : a->columns;
    touch_scale(matmul, d, a_scale, DESC_A_SCALE_MODE, k, m);
    touch_scale(matmul, d, b_scale, DESC_B_SCALE_MODE, k, n);
    if (reads_c)
        touch_scale(matmul, d, pointed_to(matmul, "C scale", DESC_C_SCALE_POINTER, GS_ACCESS_READ), DESC_C_SCALE_MODE,
                    m, n);
    touch_scale(matmul, d, pointed_to(matmul, "D scale", DESC_D_SCALE_POINTER, GS_ACCESS_READ), DESC_D_SCALE_MODE, m,
                n);
    touch_scale(matmul, d, pointed_to(matmul, "D out scale", DESC_D_OUT_SCALE_POINTER, GS_ACCESS_WRITE),
                DESC_D_OUT_SCALE_MODE, m, n);
    touch_scale(matmul, d, pointed_to(matmul, "amax D", DESC_AMAX_D_POINTER, GS_ACCESS_WRITE), 0, m, n);
}

static bool is_narrow_float(int32_t type)
{
    enum { R_8F_E4M3 = 28 };
    return type >= R_8F_E4M3;
}

static uint32_t bits_of_bias(descriptor matmul, const layout *a, const layout *d)
{
    int32_t type = get32(matmul, DESC_BIAS_DATA_TYPE);
    if (type >= 0)
        return gs_data_type_bits(type);
    if (is_narrow_float(a->type))
        return 16;
    return gs_data_type_bits(d->type) == CHAR_BIT ? FLOAT_BITS : gs_data_type_bits(d->type);
}

static void touch_aux(descriptor matmul, const layout *d, int32_t epilogue)
{
    bool is_read = epilogue & (RELU_GRADIENT | GELU_GRADIENT);
    extra aux = pointed_to(matmul, "aux", DESC_EPILOGUE_AUX_POINTER, is_read ? GS_ACCESS_READ : GS_ACCESS_WRITE);
    int32_t type = get32(matmul, DESC_EPILOGUE_AUX_DATA_TYPE);
    aux.element_bits = epilogue & (RELU | RELU_GRADIENT) ? 1 : gs_data_type_bits(type >= 0 ? type : d->type);
    aux.rows = (gs_axis){"rows", d->rows, NULL, 1};
    aux.columns = (gs_axis){"cols", d->columns, "aux ld", get64(matmul, DESC_EPILOGUE_AUX_LD)};
    aux.batch_stride_attribute = DESC_EPILOGUE_AUX_BATCH_STRIDE;
    touch_extra(matmul, d, aux);
    touch_scale(matmul, d, pointed_to(matmul, "aux scale", DESC_EPILOGUE_AUX_SCALE_POINTER, GS_ACCESS_READ),
                DESC_EPILOGUE_AUX_SCALE_MODE, d->rows, d->columns);
    touch_scale(matmul, d, pointed_to(matmul, "aux amax", DESC_EPILOGUE_AUX_AMAX_POINTER, GS_ACCESS_WRITE), 0, 0, 0);
}

static void touch_epilogue(descriptor matmul, const layout *a, const layout *d)
{
    int32_t epilogue = get32(matmul, DESC_EPILOGUE);
    bool has_bias = epilogue & (BIAS | BIAS_GRADIENT | GRADIENT_OF_A | GRADIENT_OF_B);
    if (epilogue & ~ALL_EPILOGUES || (d->batch_mode && (has_bias || epilogue & AUX))) {
        gs_call_skip(matmul.call, "its epilogue is unknown to gpusan");
        return;
    }
    /* The library takes a null bias for none. */
    extra bias = has_bias
                     ? pointed_to(matmul, "bias", DESC_BIAS_POINTER, epilogue & BIAS ? GS_ACCESS_READ : GS_ACCESS_WRITE)
                     : (extra){0};
    if (bias.address) {
        bias.element_bits = bits_of_bias(matmul, a, d);
        bias.rows =
            epilogue & GRADIENT_OF_B ? (gs_axis){"cols", d->columns, NULL, 1} : (gs_axis){"rows", d->rows, NULL, 1};
        bias.batch_stride_attribute = DESC_BIAS_BATCH_STRIDE;
        touch_extra(matmul, d, bias);
    }
    if (epilogue & AUX)
        touch_aux(matmul, d, epilogue);
}

/* The places of cublasLtMatmul's arguments. */
enum {
    MATMUL = 1,
    ALPHA,
    A,
    A_LAYOUT,
    B,
    B_LAYOUT,
    BETA,
    C,
    C_LAYOUT,
    D,
    D_LAYOUT,
    WORKSPACE = 13,
    WORKSPACE_BYTES,
    STREAM
};

static gs_scalar_value read_factor(descriptor matmul, const layout *d, int32_t mode, int32_t type, size_t position)
{
    bool is_beta = position == BETA;
    extra vector = {.name = is_beta ? "beta" : "alpha",
                    .address = matmul.call->words[position],
                    .access = GS_ACCESS_READ,
                    .element_bits = gs_data_type_bits(type),
                    .rows = {"rows", d->rows, NULL, 1}};
    if (is_beta && mode == POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO)
        return GS_SCALAR_IS_ZERO;
    if (mode <= POINTER_MODE_DEVICE || (is_beta && mode == POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST))
        return gs_call_read_scalar(matmul.call, vector.name, vector.address, gs_scalar_type_of(type),
                                   mode == POINTER_MODE_DEVICE);
    vector.batch_stride_attribute =
        mode == POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST ? DESC_ALPHA_VECTOR_BATCH_STRIDE : 0;
    touch_extra(matmul, d, vector);
    return GS_SCALAR_IS_UNKNOWN;
}

static void matmul(gs_call *call)
{
    descriptor description = {call, GET_MATMUL, gs_call_pointer(call, MATMUL)};
    const uint64_t *words = call->words;
    layout d = layout_at(call, D_LAYOUT);
    int32_t mode = get32(description, DESC_POINTER_MODE);
    int32_t type = get32(description, DESC_SCALE_TYPE);
    call->stream = gs_call_pointer(call, STREAM);
    if (!description.handle || !is_known(call, &d) || d.rows <= 0 || d.columns <= 0 || d.batch_count <= 0)
        return;
    if ((unsigned)mode > POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST) {
        gs_call_skip(call, "its pointer mode is unknown to gpusan");
        return;
    }
    gs_scalar_value alpha = read_factor(description, &d, mode, type, ALPHA);
    gs_scalar_value beta = read_factor(description, &d, mode, type, BETA);
    layout a = layout_at(call, A_LAYOUT);
    layout b = layout_at(call, B_LAYOUT);
    bool reads_c = gs_call_uses_operand(call, beta, words[C]);
    if (gs_call_uses_operand(call, alpha, words[A]))
        touch_matrix(call, "A", words[A], GS_ACCESS_READ, &a);
    if (gs_call_uses_operand(call, alpha, words[B]))
        touch_matrix(call, "B", words[B], GS_ACCESS_READ, &b);
    if (reads_c && (words[C] != words[D] || words[C_LAYOUT] != words[D_LAYOUT])) {
        layout c = layout_at(call, C_LAYOUT);
        touch_matrix(call, "C", words[C], GS_ACCESS_READ, &c);
    }
    touch_matrix(call, "D", words[D], GS_ACCESS_WRITE, &d);
    touch_epilogue(description, &a, &d);
    if (is_narrow_float(a.type) || is_narrow_float(b.type))
        touch_scales(description, &a, &d, reads_c);
    gs_call_touch_workspace(call, "workspace", words[WORKSPACE], "workspaceSizeInBytes", words[WORKSPACE_BYTES]);
}

/* C = alpha A + beta B. Each of the two has its factor before it, and its layout after. */
static void transform(gs_call *call)
{
    enum { FIRST_FACTOR = 2, PER_INPUT = 3, OUTPUT = 8, TRANSFORM_STREAM = 10 };
    descriptor description = {call, GET_TRANSFORM, gs_call_pointer(call, 1)};
    gs_scalar_type type = gs_scalar_type_of(get32(description, TRANSFORM_DESC_SCALE_TYPE));
    bool is_on_device = get32(description, TRANSFORM_DESC_POINTER_MODE) != POINTER_MODE_HOST;
    layout output = layout_at(call, OUTPUT + 1);
    call->stream = gs_call_pointer(call, TRANSFORM_STREAM);
    for (size_t i = 0; i < 2 && description.handle && output.rows > 0 && output.columns > 0; i++) {
        const uint64_t *words = &call->words[FIRST_FACTOR + PER_INPUT * i];
        layout input = layout_at(call, FIRST_FACTOR + PER_INPUT * i + 2);
        if (words[0] && words[1] &&
            gs_call_read_scalar(call, i ? "beta" : "alpha", words[0], type, is_on_device) != GS_SCALAR_IS_ZERO)
            touch_matrix(call, i ? "B" : "A", words[1], GS_ACCESS_READ, &input);
    }
    touch_matrix(call, "C", call->words[OUTPUT], GS_ACCESS_WRITE, &output);
}

static const gs_call_row rows[] = {
    {"cublasLtMatmul",
     "lightHandle computeDesc alpha A Adesc B Bdesc beta C Cdesc D Ddesc algo workspace workspaceSizeInBytes stream",
     matmul, NULL, 0},
    {"cublasLtMatrixTransform", "lightHandle transformDesc alpha A Adesc beta B Bdesc C Cdesc stream", transform, NULL,
     0},
};

const gs_library gs_cublas_lt = {
    .file = "cublasLt",
    .rows = rows,
    .row_count = GS_COUNT_OF(rows),
    .getters = {[GET_LAYOUT] = "cublasLtMatrixLayoutGetAttribute",
                [GET_MATMUL] = "cublasLtMatmulDescGetAttribute",
                [GET_TRANSFORM] = "cublasLtMatrixTransformDescGetAttribute"},
    .refusals = GS_CUBLAS_REFUSALS,
};

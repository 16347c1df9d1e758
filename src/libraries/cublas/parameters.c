#include "libraries/cublas/parameters.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "libraries/pointer_arrays.h"

enum { TYPE = 1, LEADING = 2, STRIDE = 3 }; /* from an array's role to its companions' */
enum { POINTER_MODE_DEVICE = 1, INT_BITS = 32 };

/* clang-format off */
static const struct {
    const char *name;
    gs_blas_role role;
} names[] = {
    {"A", BLAS_A}, {"Aarray", BLAS_A}, {"Atype", BLAS_A_TYPE}, {"lda", BLAS_LDA}, {"lda_array", BLAS_LDA},
    {"strideA", BLAS_STRIDE_A},
    {"B", BLAS_B}, {"Barray", BLAS_B}, {"Btype", BLAS_B_TYPE}, {"ldb", BLAS_LDB}, {"ldb_array", BLAS_LDB},
    {"strideB", BLAS_STRIDE_B},
    {"C", BLAS_C}, {"Carray", BLAS_C}, {"Ainv", BLAS_C}, {"Ctype", BLAS_C_TYPE}, {"ldc", BLAS_LDC},
    {"ldc_array", BLAS_LDC}, {"lda_inv", BLAS_LDC}, {"strideC", BLAS_STRIDE_C},
    {"x", BLAS_X}, {"xarray", BLAS_X}, {"xType", BLAS_X_TYPE}, {"incx", BLAS_INCX}, {"stridex", BLAS_STRIDE_X},
    {"y", BLAS_Y}, {"yarray", BLAS_Y}, {"yType", BLAS_Y_TYPE}, {"incy", BLAS_INCY}, {"stridey", BLAS_STRIDE_Y},
    {"alpha", BLAS_ALPHA}, {"alpha_array", BLAS_ALPHA}, {"alphaType", BLAS_ALPHA_TYPE},
    {"beta", BLAS_BETA}, {"beta_array", BLAS_BETA},
    {"result", BLAS_RESULT}, {"resultType", BLAS_RESULT_TYPE}, {"param", BLAS_PARAM}, {"paramType", BLAS_PARAM_TYPE},
    {"c", BLAS_COSINE}, {"csType", BLAS_COSINE_TYPE}, {"s", BLAS_SINE}, {"csType", BLAS_SINE_TYPE},
    {"AP", BLAS_PACKED}, {"TauArray", BLAS_PACKED},
    {"m", BLAS_M}, {"m_array", BLAS_M}, {"n", BLAS_N}, {"n_array", BLAS_N},
    {"k", BLAS_K}, {"k_array", BLAS_K}, {"nrhs", BLAS_K}, {"kl", BLAS_KL}, {"ku", BLAS_KU},
    {"batchCount", BLAS_BATCH}, {"batchSize", BLAS_BATCH}, {"group_size", BLAS_BATCH}, {"group_count", BLAS_GROUPS},
    {"trans", BLAS_TRANS_A}, {"transa", BLAS_TRANS_A}, {"transa_array", BLAS_TRANS_A},
    {"transb", BLAS_TRANS_B}, {"transb_array", BLAS_TRANS_B},
    {"side", BLAS_SIDE}, {"mode", BLAS_SIDE}, {"uplo", BLAS_UPLO}, {"diag", BLAS_DIAG},
    {"computeType", BLAS_COMPUTE_TYPE},
    {"P", BLAS_PIVOTS}, {"devIpiv", BLAS_PIVOTS}, {"info", BLAS_INFO}, {"devInfoArray", BLAS_INFO},
    /* The scalars that make a rotation borrow the roles of arrays. */
    {"a", BLAS_A}, {"b", BLAS_B}, {"abType", BLAS_A_TYPE}, {"abType", BLAS_B_TYPE},
    {"d1", BLAS_A}, {"d1Type", BLAS_A_TYPE}, {"d2", BLAS_B}, {"d2Type", BLAS_B_TYPE},
    {"x1", BLAS_X}, {"x1Type", BLAS_X_TYPE}, {"y1", BLAS_Y}, {"y1Type", BLAS_Y_TYPE},
};
/* clang-format on */

/* Where two names have one role, the later counts. */
static void parse(gs_blas_layout *parsed, const char *parameters)
{
    for (uint8_t position = 0; *parameters; position++) {
        size_t length = strcspn(parameters, " ");
        for (size_t i = 0; i < GS_COUNT_OF(names); i++) {
            if (strlen(names[i].name) == length && memcmp(names[i].name, parameters, length) == 0) {
                parsed->positions[names[i].role] = position;
                parsed->names[names[i].role] = names[i].name;
                parsed->roles |= BLAS_BIT(names[i].role);
            }
        }
        parameters += length + strspn(parameters + length, " ");
    }
}

/* Returns NULL if memory runs out. */
static const gs_blas_layout *layout_of(const gs_call_row *row)
{
    static _Atomic(gs_blas_layout *) layouts[GS_MAX_BLAS_ROWS];
    _Atomic(gs_blas_layout *) *place = &layouts[row - gs_cublas.rows];
    gs_blas_layout *parsed = *place ? NULL : calloc(1, sizeof *parsed);
    if (parsed) {
        parse(parsed, row->parameters);
        if (!atomic_compare_exchange_strong(place, &(gs_blas_layout *){NULL}, parsed))
            free(parsed);
    }
    return *place;
}

static const char *name_of(const gs_blas *blas, gs_blas_role role)
{
    return blas->layout->names[role];
}

bool gs_blas_open(gs_blas *blas, gs_call *call, uint64_t sizes)
{
    const gs_call_row *row = call->bound->row;
    const gs_blas_layout *parsed = layout_of(row);
    if (!parsed) {
        gs_call_skip(call, "memory ran out");
        return false;
    }
    *blas = (gs_blas){.call = call, .layout = parsed, .words = call->words, .variant = row->variant};
    for (sizes &= parsed->roles; sizes; sizes &= sizes - 1)
        if (gs_blas_size_of(blas, __builtin_ctzll(sizes)).value <= 0)
            return false;
    typedef int getter(void *handle, void *value);
    getter *get_stream = (getter *)gs_call_getter(call, BLAS_GET_STREAM);
    getter *get_mode = (getter *)gs_call_getter(call, BLAS_GET_POINTER_MODE);
    void *handle = gs_call_pointer(call, 0);
    int mode = 0;
    bool is_known = handle && get_stream && get_mode && !get_stream(handle, &call->stream) && !get_mode(handle, &mode);
    blas->has_device_scalars = mode == POINTER_MODE_DEVICE;
    if (!is_known)
        gs_call_skip(call, "the library does not state the settings of its handle");
    return is_known;
}

/* A cublasComputeType_t; or a cudaDataType, as the first versions of these calls took. */
static gs_scalar_type type_for_computing(int compute_type, bool is_complex)
{
    enum { FIRST = 64, LAST_16F = 65, FIRST_64F = 70, LAST_64F = 71, FIRST_32I = 72, LAST_32I = 73, EMULATED_64F = 79 };
    if (compute_type < FIRST)
        return gs_scalar_type_of(compute_type);
    bool is_double = (compute_type >= FIRST_64F && compute_type <= LAST_64F) || compute_type == EMULATED_64F;
    uint32_t bits = compute_type > EMULATED_64F ? 0 : compute_type <= LAST_16F ? 16 : is_double ? 64 : 32;
    return (gs_scalar_type){bits, is_complex, compute_type >= FIRST_32I && compute_type <= LAST_32I};
}

static gs_scalar_type type_of_letter(char letter)
{
    enum { LOWER_CASE = 'a' - 'A' };
    switch (letter & ~LOWER_CASE) {
    case 'S':
        return (gs_scalar_type){.part_bits = 32};
    case 'D':
        return (gs_scalar_type){.part_bits = 64};
    case 'C':
        return (gs_scalar_type){.part_bits = 32, .is_complex = true};
    case 'Z':
        return (gs_scalar_type){.part_bits = 64, .is_complex = true};
    default:
        return (gs_scalar_type){.part_bits = 16};
    }
}

gs_scalar_type gs_blas_type_of(const gs_blas *blas, gs_blas_role role)
{
    bool is_factor = role == BLAS_ALPHA || role == BLAS_BETA;
    if (gs_blas_has(blas, role + TYPE))
        return gs_scalar_type_of((int32_t)gs_blas_word(blas, role + TYPE));
    if (is_factor && gs_blas_has(blas, BLAS_COMPUTE_TYPE))
        return type_for_computing((int32_t)gs_blas_word(blas, BLAS_COMPUTE_TYPE),
                                  gs_blas_type_of(blas, BLAS_C).is_complex);
    if (blas->variant & (is_factor ? BLAS_FLOAT_SCALARS : role == BLAS_Y ? BLAS_FLOAT_Y : 0))
        return type_of_letter('S');
    gs_scalar_type type = type_of_letter(blas->call->bound->letter);
    int real_flag = role == BLAS_ALPHA  ? BLAS_REAL_ALPHA
                    : role == BLAS_BETA ? BLAS_REAL_BETA
                    : role == BLAS_SINE ? BLAS_REAL_SINE
                                        : 0;
    type.is_complex &= role != BLAS_COSINE && !(blas->variant & real_flag);
    return type;
}

gs_scalar_value gs_blas_factor(const gs_blas *blas, gs_blas_role role)
{
    return gs_blas_has(blas, role) ? gs_call_read_scalar(blas->call, name_of(blas, role), gs_blas_word(blas, role),
                                                         gs_blas_type_of(blas, role), blas->has_device_scalars)
                                   : GS_SCALAR_IS_OTHER;
}

bool gs_blas_uses(const gs_blas *blas, gs_scalar_value factor, gs_blas_role role)
{
    return gs_blas_has(blas, role) && gs_call_uses_operand(blas->call, factor, gs_blas_word(blas, role));
}

/* `axes` has room for one more. */
static void touch(const gs_blas *blas, gs_blas_role role, gs_access access, gs_axis *axes, uint32_t axis_count)
{
    gs_scalar_type type = gs_blas_type_of(blas, role);
    gs_blas_size batch = gs_blas_size_of(blas, BLAS_BATCH);
    gs_operand operand = {.name = name_of(blas, role),
                          .address = gs_blas_word(blas, role),
                          .access = access,
                          .element_bits = type.part_bits << type.is_complex,
                          .axis_count = axis_count,
                          .axes = axes};
    if (blas->variant & BLAS_POINTERS) {
        gs_call_touch_each(blas->call, &operand, blas->first_member, batch.name, batch.value);
        return;
    }
    if (batch.value) {
        axes[operand.axis_count++] = (gs_axis){batch.name, batch.value, name_of(blas, role + STRIDE),
                                               (int64_t)gs_blas_word(blas, role + STRIDE)};
        operand.may_be_scattered = true;
    }
    gs_call_touch(blas->call, &operand);
}

void gs_blas_matrix(const gs_blas *blas, gs_blas_role role, gs_access access, gs_blas_size rows, gs_blas_size columns)
{
    gs_blas_size leading = gs_blas_size_of(blas, role + LEADING);
    gs_axis axes[3] = {{rows.name, rows.value, NULL, 1}, {columns.name, columns.value, leading.name, leading.value}};
    touch(blas, role, access, axes, 2);
}

/* With a negative increment, the vector lies in the same place, in reverse. */
void gs_blas_vector(const gs_blas *blas, gs_blas_role role, gs_access access, gs_blas_size count)
{
    gs_blas_size step = gs_blas_size_of(blas, role + LEADING);
    if (step.value < 0)
        step = (gs_blas_size){role == BLAS_X ? "|incx|" : "|incy|", (int64_t)(0 - (uint64_t)step.value)};
    gs_axis axes[2] = {{count.name, count.value, step.name, step.value}};
    touch(blas, role, access, axes, 1);
}

void gs_blas_array(const gs_blas *blas, gs_blas_role role, gs_access access, gs_blas_size count)
{
    gs_axis axes[2] = {{count.name, count.value, NULL, 1}};
    touch(blas, role, access, axes, 1);
}

/* In the host's pointer mode the library copies some results out, and a copy can also reach the device. */
void gs_blas_scalars(const gs_blas *blas, gs_blas_role role, gs_access access, uint32_t bits, int64_t count)
{
    gs_call_touch(blas->call, &(gs_operand){.name = name_of(blas, role),
                                            .address = gs_blas_word(blas, role),
                                            .access = access,
                                            .residence = blas->has_device_scalars ? GS_ON_DEVICE : GS_ANYWHERE,
                                            .element_bits = bits,
                                            .axis_count = count > 1,
                                            .axes = &(gs_axis){NULL, count, NULL, 1}});
}

void gs_blas_integers(const gs_blas *blas, gs_blas_role role, gs_access access, gs_blas_size count)
{
    gs_blas_size batch = gs_blas_size_of(blas, BLAS_BATCH);
    gs_axis axes[] = {{count.name, count.value, NULL, 1}, {batch.name, batch.value, count.name, count.value}};
    if (gs_blas_word(blas, role))
        gs_call_touch(blas->call, &(gs_operand){.name = name_of(blas, role),
                                                .address = gs_blas_word(blas, role),
                                                .access = access,
                                                .element_bits = INT_BITS,
                                                .axis_count = GS_COUNT_OF(axes),
                                                .axes = axes});
}

/* parameters.h: a cuBLAS call's arguments, by what they mean. The names in its row say which is which, so one function
 * serves all the precisions and forms of a routine. */
#ifndef GS_LIBRARIES_CUBLAS_PARAMETERS_H
#define GS_LIBRARIES_CUBLAS_PARAMETERS_H
#include "libraries/scalars.h"

/* Each array comes with its type, its leading dimension or increment, and its stride in a batch, in that order. */
/* clang-format off */
typedef enum {
    BLAS_A, BLAS_A_TYPE, BLAS_LDA, BLAS_STRIDE_A,
    BLAS_B, BLAS_B_TYPE, BLAS_LDB, BLAS_STRIDE_B,
    BLAS_C, BLAS_C_TYPE, BLAS_LDC, BLAS_STRIDE_C,
    BLAS_X, BLAS_X_TYPE, BLAS_INCX, BLAS_STRIDE_X,
    BLAS_Y, BLAS_Y_TYPE, BLAS_INCY, BLAS_STRIDE_Y,
    /* These come only with a type. */
    BLAS_ALPHA, BLAS_ALPHA_TYPE, BLAS_BETA, BLAS_BETA_TYPE, BLAS_RESULT, BLAS_RESULT_TYPE, BLAS_PARAM, BLAS_PARAM_TYPE,
    BLAS_COSINE, BLAS_COSINE_TYPE, BLAS_SINE, BLAS_SINE_TYPE, BLAS_PACKED, BLAS_PACKED_TYPE,
    BLAS_M, BLAS_N, BLAS_K, BLAS_KL, BLAS_KU, BLAS_BATCH, BLAS_GROUPS,
    BLAS_TRANS_A, BLAS_TRANS_B, BLAS_SIDE, BLAS_UPLO, BLAS_DIAG, BLAS_COMPUTE_TYPE,
    BLAS_PIVOTS, BLAS_INFO,
    BLAS_ROLE_COUNT,
} gs_blas_role;
/* clang-format on */

/* For a row's variant. */
enum {
    BLAS_POINTERS = 1 << 0, /* its arrays are arrays of pointers */
    BLAS_REAL_ALPHA = 1 << 1,
    BLAS_REAL_BETA = 1 << 2,
    BLAS_REAL_SINE = 1 << 3,
    BLAS_FLOAT_SCALARS = 1 << 4,
    BLAS_FLOAT_Y = 1 << 5,
    BLAS_TO_HOST = 1 << 6, /* of a copy */
};

enum { BLAS_GET_STREAM, BLAS_GET_POINTER_MODE };

extern const gs_library gs_cublas;
enum { GS_MAX_BLAS_ROWS = 160 };

/* A row's parameters, by role. */
typedef struct {
    uint64_t roles; /* a bit for each that it has */
    uint8_t positions[BLAS_ROLE_COUNT];
    const char *names[BLAS_ROLE_COUNT];
} gs_blas_layout;

typedef struct {
    gs_call *call;
    const gs_blas_layout *layout;
    const uint64_t *words;
    int64_t first_member; /* of a group's, in the arrays of pointers */
    int variant;
    bool has_device_scalars;
} gs_blas;

typedef struct {
    const char *name; /* or NULL */
    int64_t value;
} gs_blas_size;

/* Returns false if the library will refuse the handle, or the call has a size of 0 or less that makes it return at
 * once. `sizes` has a bit for each role that does that. */
bool gs_blas_open(gs_blas *blas, gs_call *call, uint64_t sizes);
#define BLAS_BIT(role) (UINT64_C(1) << (role))
#define BLAS_SHAPE (BLAS_BIT(BLAS_M) | BLAS_BIT(BLAS_N) | BLAS_BIT(BLAS_BATCH))

static inline bool gs_blas_has(const gs_blas *blas, gs_blas_role role)
{
    return blas->layout->roles & BLAS_BIT(role);
}

/* The place of a parameter that the call has. */
static inline size_t gs_blas_position(const gs_blas *blas, gs_blas_role role)
{
    return blas->layout->positions[role];
}

/* The next three give 0 for a parameter that the call lacks. */
static inline uint64_t gs_blas_word(const gs_blas *blas, gs_blas_role role)
{
    return gs_blas_has(blas, role) ? blas->words[gs_blas_position(blas, role)] : 0;
}

static inline gs_blas_size gs_blas_size_of(const gs_blas *blas, gs_blas_role role)
{
    uint64_t word = gs_blas_word(blas, role);
    return (gs_blas_size){blas->layout->names[role], blas->call->bound->is_twin ? (int64_t)word : (int32_t)word};
}

/* Whether an option differs from the first of its enumeration: transposed, right, upper or with a unit diagonal. */
static inline bool gs_blas_is_set(const gs_blas *blas, gs_blas_role role)
{
    return (int32_t)gs_blas_word(blas, role) != 0;
}

gs_scalar_type gs_blas_type_of(const gs_blas *blas, gs_blas_role role);
/* Checks alpha or beta. A call that lacks it counts as multiplying by something. */
gs_scalar_value gs_blas_factor(const gs_blas *blas, gs_blas_role role);
/* Whether to check an operand that such a factor multiplies. */
bool gs_blas_uses(const gs_blas *blas, gs_scalar_value factor, gs_blas_role role);

/* These check an operand, in each member of the batch. A matrix's last column needs only `rows`. */
void gs_blas_matrix(const gs_blas *blas, gs_blas_role role, gs_access access, gs_blas_size rows, gs_blas_size columns);
void gs_blas_vector(const gs_blas *blas, gs_blas_role role, gs_access access, gs_blas_size count);
/* Neighbouring elements, such as a packed matrix's. */
void gs_blas_array(const gs_blas *blas, gs_blas_role role, gs_access access, gs_blas_size count);
/* Values that lie where the pointer mode says. */
void gs_blas_scalars(const gs_blas *blas, gs_blas_role role, gs_access access, uint32_t bits, int64_t count);
/* So many ints for each member of the batch, unless the pointer is null. */
void gs_blas_integers(const gs_blas *blas, gs_blas_role role, gs_access access, gs_blas_size count);
#endif

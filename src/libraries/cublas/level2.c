#include "libraries/cublas/routines.h"

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Sizes that are this large have no memory, and their sums and products must not overflow. */
static int64_t moderate(gs_blas_size size)
{
    return size.value < 0 ? 0 : least(size.value, INT32_MAX);
}

static void touch_packed(const gs_blas *blas, gs_access access, int64_t order)
{
    int64_t count = order * (order + 1) / 2;
    bool is_unit = gs_blas_is_set(blas, BLAS_DIAG);
    gs_blas_array(blas, BLAS_PACKED, access,
                  (gs_blas_size){is_unit ? "n(n+1)/2-1" : "n(n+1)/2", is_unit ? count - 1 : count});
}

/* What counts is the last element that is used. A unit diagonal is not, so that is then the one above the diagonal's
 * last, or to the left of it. */
static void touch_square(const gs_blas *blas, gs_access access, gs_blas_size order, bool is_banded)
{
    bool is_upper = gs_blas_is_set(blas, BLAS_UPLO);
    gs_blas_size rows = order;
    if (is_banded)
        rows = (gs_blas_size){NULL, is_upper ? moderate(gs_blas_size_of(blas, BLAS_K)) + 1 : 1};
    if (gs_blas_is_set(blas, BLAS_DIAG)) {
        if (order.value == 1 || (is_banded && !gs_blas_size_of(blas, BLAS_K).value))
            return;
        if (is_upper)
            rows = (gs_blas_size){NULL, rows.value - 1};
        else
            order = (gs_blas_size){NULL, order.value - 1};
        rows.value += is_banded && !is_upper;
    }
    gs_blas_matrix(blas, BLAS_A, access, rows, order);
}

void gs_blas_triangle(const gs_blas *blas, gs_access access, gs_blas_size order)
{
    if (gs_blas_has(blas, BLAS_PACKED))
        touch_packed(blas, access, moderate(order));
    else
        touch_square(blas, access, order, gs_blas_has(blas, BLAS_K));
}

/* Element (i, j) of a band is in row ku + i - j. Columns from m + ku on have none. */
static void touch_band(const gs_blas *blas, gs_blas_size m, gs_blas_size n)
{
    int64_t kl = moderate(gs_blas_size_of(blas, BLAS_KL));
    int64_t ku = moderate(gs_blas_size_of(blas, BLAS_KU));
    if (n.value > moderate(m) + ku)
        n = (gs_blas_size){"m+ku", m.value + ku};
    gs_blas_matrix(blas, BLAS_A, GS_ACCESS_READ, (gs_blas_size){NULL, ku + least(moderate(m) - n.value, kl) + 1}, n);
}

/* Every product of a matrix and a vector that is added to y. Only a general matrix has an m. */
void gs_blas_gemv(gs_call *call)
{
    gs_blas blas;
    if (!gs_blas_open(&blas, call, BLAS_SHAPE))
        return;
    gs_scalar_value alpha = gs_blas_factor(&blas, BLAS_ALPHA);
    gs_scalar_value beta = gs_blas_factor(&blas, BLAS_BETA);
    gs_blas_size n = gs_blas_size_of(&blas, BLAS_N);
    gs_blas_size m = gs_blas_has(&blas, BLAS_M) ? gs_blas_size_of(&blas, BLAS_M) : n;
    bool is_transposed = gs_blas_is_set(&blas, BLAS_TRANS_A);
    if (gs_blas_uses(&blas, alpha, gs_blas_has(&blas, BLAS_A) ? BLAS_A : BLAS_PACKED)) {
        if (gs_blas_has(&blas, BLAS_KL))
            touch_band(&blas, m, n);
        else if (gs_blas_has(&blas, BLAS_M))
            gs_blas_matrix(&blas, BLAS_A, GS_ACCESS_READ, m, n);
        else
            gs_blas_triangle(&blas, GS_ACCESS_READ, n);
    }
    if (gs_blas_uses(&blas, alpha, BLAS_X))
        gs_blas_vector(&blas, BLAS_X, GS_ACCESS_READ, is_transposed ? m : n);
    if (alpha != GS_SCALAR_IS_ZERO || beta != GS_SCALAR_IS_ONE)
        gs_blas_vector(&blas, BLAS_Y, GS_ACCESS_WRITE, is_transposed ? n : m);
}

/* Multiplies or solves in place. */
void gs_blas_trmv(gs_call *call)
{
    gs_blas blas;
    if (!gs_blas_open(&blas, call, BLAS_SHAPE))
        return;
    gs_blas_triangle(&blas, GS_ACCESS_READ, gs_blas_size_of(&blas, BLAS_N));
    gs_blas_vector(&blas, BLAS_X, GS_ACCESS_WRITE, gs_blas_size_of(&blas, BLAS_N));
}

/* Every update of rank 1 or 2. */
void gs_blas_ger(gs_call *call)
{
    gs_blas blas;
    if (!gs_blas_open(&blas, call, BLAS_SHAPE) || !gs_blas_uses(&blas, gs_blas_factor(&blas, BLAS_ALPHA), BLAS_X))
        return;
    gs_blas_size n = gs_blas_size_of(&blas, BLAS_N);
    gs_blas_size m = gs_blas_has(&blas, BLAS_M) ? gs_blas_size_of(&blas, BLAS_M) : n;
    gs_blas_vector(&blas, BLAS_X, GS_ACCESS_READ, m);
    if (gs_blas_has(&blas, BLAS_Y))
        gs_blas_vector(&blas, BLAS_Y, GS_ACCESS_READ, n);
    if (gs_blas_has(&blas, BLAS_M))
        gs_blas_matrix(&blas, BLAS_A, GS_ACCESS_WRITE, m, n);
    else
        gs_blas_triangle(&blas, GS_ACCESS_WRITE, n);
}

/* tpttr and trttp, whose source comes first. */
void gs_blas_repack(gs_call *call)
{
    gs_blas blas;
    if (!gs_blas_open(&blas, call, BLAS_SHAPE))
        return;
    bool unpacks = gs_blas_position(&blas, BLAS_PACKED) < gs_blas_position(&blas, BLAS_A);
    gs_blas_size n = gs_blas_size_of(&blas, BLAS_N);
    touch_packed(&blas, unpacks ? GS_ACCESS_READ : GS_ACCESS_WRITE, moderate(n));
    touch_square(&blas, unpacks ? GS_ACCESS_WRITE : GS_ACCESS_READ, n, false);
}

#include "libraries/cublas/routines.h"

enum { ROTM_VALUES = 5 };

static uint32_t bits_of(const gs_blas *blas, gs_blas_role role)
{
    gs_scalar_type type = gs_blas_type_of(blas, role);
    return type.part_bits << type.is_complex;
}

static void touch_vector(const gs_blas *blas, gs_blas_role role, gs_access access)
{
    gs_blas_vector(blas, role, access, gs_blas_size_of(blas, BLAS_N));
}

static void touch_scalar(const gs_blas *blas, gs_blas_role role, gs_access access)
{
    if (gs_blas_has(blas, role))
        gs_blas_scalars(blas, role, access, bits_of(blas, role), role == BLAS_PARAM ? ROTM_VALUES : 1);
}

/* The routines of one vector do nothing to it unless its increment is positive. */
static void reduce(const gs_blas *blas, uint32_t result_bits)
{
    if (gs_blas_size_of(blas, BLAS_INCX).value > 0)
        touch_vector(blas, BLAS_X, GS_ACCESS_READ);
    gs_blas_scalars(blas, BLAS_RESULT, GS_ACCESS_WRITE, result_bits, 1);
}

void gs_blas_norm(gs_call *call)
{
    gs_blas blas;
    if (gs_blas_open(&blas, call, 0))
        reduce(&blas, gs_blas_type_of(&blas, BLAS_RESULT).part_bits);
}

void gs_blas_extreme(gs_call *call)
{
    gs_blas blas;
    if (gs_blas_open(&blas, call, 0))
        reduce(&blas, call->bound->is_twin ? 64 : 32);
}

void gs_blas_dot(gs_call *call)
{
    gs_blas blas;
    if (!gs_blas_open(&blas, call, 0))
        return;
    touch_vector(&blas, BLAS_X, GS_ACCESS_READ);
    touch_vector(&blas, BLAS_Y, GS_ACCESS_READ);
    touch_scalar(&blas, BLAS_RESULT, GS_ACCESS_WRITE);
}

void gs_blas_scal(gs_call *call)
{
    gs_blas blas;
    if (gs_blas_open(&blas, call, BLAS_BIT(BLAS_N) | BLAS_BIT(BLAS_INCX)) &&
        gs_blas_factor(&blas, BLAS_ALPHA) != GS_SCALAR_IS_ONE)
        touch_vector(&blas, BLAS_X, GS_ACCESS_WRITE);
}

/* Also copy, which has no alpha. */
void gs_blas_axpy(gs_call *call)
{
    gs_blas blas;
    if (!gs_blas_open(&blas, call, BLAS_BIT(BLAS_N)) || !gs_blas_uses(&blas, gs_blas_factor(&blas, BLAS_ALPHA), BLAS_X))
        return;
    touch_vector(&blas, BLAS_X, GS_ACCESS_READ);
    touch_vector(&blas, BLAS_Y, GS_ACCESS_WRITE);
}

/* Also rotm, and swap, which has no scalars. */
void gs_blas_rot(gs_call *call)
{
    gs_blas blas;
    if (!gs_blas_open(&blas, call, BLAS_BIT(BLAS_N)))
        return;
    touch_vector(&blas, BLAS_X, GS_ACCESS_WRITE);
    touch_vector(&blas, BLAS_Y, GS_ACCESS_WRITE);
    if (gs_blas_has(&blas, BLAS_COSINE))
        gs_blas_scalars(&blas, BLAS_COSINE, GS_ACCESS_READ, gs_blas_type_of(&blas, BLAS_COSINE).part_bits, 1);
    touch_scalar(&blas, BLAS_SINE, GS_ACCESS_READ);
    touch_scalar(&blas, BLAS_PARAM, GS_ACCESS_READ);
}

/* Also rotmg. */
void gs_blas_rotg(gs_call *call)
{
    gs_blas blas;
    if (!gs_blas_open(&blas, call, 0))
        return;
    touch_scalar(&blas, BLAS_A, GS_ACCESS_WRITE);
    touch_scalar(&blas, BLAS_B, GS_ACCESS_WRITE);
    touch_scalar(&blas, BLAS_X, GS_ACCESS_WRITE);
    touch_scalar(&blas, BLAS_Y, GS_ACCESS_READ);
    if (gs_blas_has(&blas, BLAS_COSINE))
        gs_blas_scalars(&blas, BLAS_COSINE, GS_ACCESS_WRITE, gs_blas_type_of(&blas, BLAS_COSINE).part_bits, 1);
    touch_scalar(&blas, BLAS_SINE, GS_ACCESS_WRITE);
    touch_scalar(&blas, BLAS_PARAM, GS_ACCESS_WRITE);
}

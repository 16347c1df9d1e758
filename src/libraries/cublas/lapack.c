/* The batched factorisations and solvers. Where `info` is one int on the host, it is left alone. */
#include "libraries/cublas/routines.h"

static const gs_blas_size one = {NULL, 1};

void gs_blas_getrf(gs_call *call)
{
    gs_blas blas;
    if (!gs_blas_open(&blas, call, BLAS_SHAPE))
        return;
    gs_blas_size n = gs_blas_size_of(&blas, BLAS_N);
    gs_blas_matrix(&blas, BLAS_A, GS_ACCESS_WRITE, n, n);
    gs_blas_integers(&blas, BLAS_PIVOTS, GS_ACCESS_WRITE, n);
    gs_blas_integers(&blas, BLAS_INFO, GS_ACCESS_WRITE, one);
}

void gs_blas_getrs(gs_call *call)
{
    gs_blas blas;
    if (!gs_blas_open(&blas, call, BLAS_SHAPE | BLAS_BIT(BLAS_K)))
        return;
    gs_blas_size n = gs_blas_size_of(&blas, BLAS_N);
    gs_blas_matrix(&blas, BLAS_A, GS_ACCESS_READ, n, n);
    gs_blas_integers(&blas, BLAS_PIVOTS, GS_ACCESS_READ, n);
    gs_blas_matrix(&blas, BLAS_B, GS_ACCESS_WRITE, n, gs_blas_size_of(&blas, BLAS_K));
}

/* Also matinv, which has no pivots. */
void gs_blas_getri(gs_call *call)
{
    gs_blas blas;
    if (!gs_blas_open(&blas, call, BLAS_SHAPE))
        return;
    gs_blas_size n = gs_blas_size_of(&blas, BLAS_N);
    gs_blas_matrix(&blas, BLAS_A, GS_ACCESS_READ, n, n);
    gs_blas_integers(&blas, BLAS_PIVOTS, GS_ACCESS_READ, n);
    gs_blas_matrix(&blas, BLAS_C, GS_ACCESS_WRITE, n, n);
    gs_blas_integers(&blas, BLAS_INFO, GS_ACCESS_WRITE, one);
}

/* Also gels, which has right-hand sides in place of tau. */
void gs_blas_geqrf(gs_call *call)
{
    gs_blas blas;
    if (!gs_blas_open(&blas, call, BLAS_SHAPE | BLAS_BIT(BLAS_K)))
        return;
    gs_blas_size m = gs_blas_size_of(&blas, BLAS_M);
    gs_blas_size n = gs_blas_size_of(&blas, BLAS_N);
    gs_blas_matrix(&blas, BLAS_A, GS_ACCESS_WRITE, m, n);
    if (gs_blas_has(&blas, BLAS_C)) {
        gs_blas_matrix(&blas, BLAS_C, GS_ACCESS_WRITE, m, gs_blas_size_of(&blas, BLAS_K));
        gs_blas_integers(&blas, BLAS_INFO, GS_ACCESS_WRITE, one);
    } else {
        gs_blas_array(&blas, BLAS_PACKED, GS_ACCESS_WRITE, m.value < n.value ? m : n);
    }
}

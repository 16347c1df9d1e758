/* routines.h: what each family of cuBLAS's routines touches. These are the functions of its rows. */
#ifndef GS_LIBRARIES_CUBLAS_ROUTINES_H
#define GS_LIBRARIES_CUBLAS_ROUTINES_H
#include "libraries/cublas/parameters.h"

typedef void gs_blas_routine(gs_call *call);

/* level1.c */
gs_blas_routine gs_blas_norm, gs_blas_extreme, gs_blas_dot, gs_blas_scal, gs_blas_axpy, gs_blas_rot, gs_blas_rotg;
/* level2.c */
gs_blas_routine gs_blas_gemv, gs_blas_trmv, gs_blas_ger, gs_blas_repack;
/* level3.c */
gs_blas_routine gs_blas_gemm, gs_blas_grouped_gemm, gs_blas_syrk, gs_blas_symm, gs_blas_geam, gs_blas_dgmm;
/* lapack.c */
gs_blas_routine gs_blas_getrf, gs_blas_getrs, gs_blas_getri, gs_blas_geqrf;
/* transfers.c */
gs_blas_routine gs_blas_move_vector, gs_blas_move_matrix, gs_blas_set_workspace;

/* A matrix of that order that is symmetric or triangular, in whatever storage the call has. In level2.c. */
void gs_blas_triangle(const gs_blas *blas, gs_access access, gs_blas_size order);
#endif

#include "base/arena.h"
#include "libraries/cublas/routines.h"
#include "libraries/cublas/statuses.h"

#define GEMV "handle trans m n alpha "
#define GEMV_BATCHED GEMV "Aarray lda xarray incx beta yarray incy batchCount"
#define GEMV_STRIDED GEMV "A lda strideA x incx stridex beta y incy stridey batchCount"
#define SYMV "handle uplo n alpha A lda x incx beta y incy"
#define SBMV "handle uplo n k alpha A lda x incx beta y incy"
#define SPMV "handle uplo n alpha AP x incx beta y incy"
#define GER "handle m n alpha x incx y incy A lda"
#define SYR "handle uplo n alpha x incx "
#define GEMM "handle transa transb m n k alpha "
#define GEMM_PLAIN GEMM "A lda B ldb beta C ldc"
#define GEMM_EX GEMM "A Atype lda B Btype ldb beta C Ctype ldc"
#define GEMM_BATCHED GEMM "Aarray lda Barray ldb beta Carray ldc batchCount"
#define GEMM_STRIDED GEMM "A lda strideA B ldb strideB beta C ldc strideC batchCount"
#define GEMM_GROUPED "handle transa_array transb_array m_array n_array k_array alpha_array Aarray "
#define SYRK "handle uplo trans n k alpha A lda beta C ldc"
#define SYRK_EX "handle uplo trans n k alpha A Atype lda beta C Ctype ldc"
#define SYR2K "handle uplo trans n k alpha A lda B ldb beta C ldc"
#define SYMM "handle side uplo m n alpha A lda B ldb beta C ldc"
#define TRSM "handle side uplo trans diag m n alpha A lda B ldb"

enum {
    REAL_SCALARS = BLAS_REAL_ALPHA | BLAS_REAL_BETA,
    HALF = BLAS_FLOAT_SCALARS,
    HALF_TO_FLOAT = BLAS_FLOAT_SCALARS | BLAS_FLOAT_Y,
};

/* The letter in brackets is that of the elements' type. */
/* clang-format off */
static const gs_call_row rows[] = {
    {"cublasSetWorkspace_v2", "handle workspace workspaceSizeInBytes", gs_blas_set_workspace, NULL, 0},
    {"cublasSetVector", "n elemSize x incx devicePtr incy", gs_blas_move_vector, NULL, 0},
    {"cublasGetVector", "n elemSize x incx y incy", gs_blas_move_vector, NULL, BLAS_TO_HOST},
    {"cublasSetVectorAsync", "n elemSize hostPtr incx devicePtr incy stream", gs_blas_move_vector, NULL, 0},
    {"cublasGetVectorAsync", "n elemSize devicePtr incx hostPtr incy stream", gs_blas_move_vector, NULL, BLAS_TO_HOST},
    {"cublasSetMatrix", "rows cols elemSize A lda B ldb", gs_blas_move_matrix, NULL, 0},
    {"cublasGetMatrix", "rows cols elemSize A lda B ldb", gs_blas_move_matrix, NULL, BLAS_TO_HOST},
    {"cublasSetMatrixAsync", "rows cols elemSize A lda B ldb stream", gs_blas_move_matrix, NULL, 0},
    {"cublasGetMatrixAsync", "rows cols elemSize A lda B ldb stream", gs_blas_move_matrix, NULL, BLAS_TO_HOST},

    {"cublas[SD]nrm2_v2", "handle n x incx result", gs_blas_norm, NULL, 0},
    {"cublasS[c]nrm2_v2", "handle n x incx result", gs_blas_norm, NULL, 0},
    {"cublasD[z]nrm2_v2", "handle n x incx result", gs_blas_norm, NULL, 0},
    {"cublasNrm2Ex", "handle n x xType incx result resultType executionType", gs_blas_norm, NULL, 0},
    {"cublas[SD]asum_v2", "handle n x incx result", gs_blas_norm, NULL, 0},
    {"cublasS[c]asum_v2", "handle n x incx result", gs_blas_norm, NULL, 0},
    {"cublasD[z]asum_v2", "handle n x incx result", gs_blas_norm, NULL, 0},
    {"cublasAsumEx", "handle n x xType incx result resultType executiontype", gs_blas_norm, NULL, 0},
    {"cublasI[sdcz]amax_v2", "handle n x incx result", gs_blas_extreme, NULL, 0},
    {"cublasI[sdcz]amin_v2", "handle n x incx result", gs_blas_extreme, NULL, 0},
    {"cublasIamaxEx", "handle n x xType incx result", gs_blas_extreme, NULL, 0},
    {"cublasIaminEx", "handle n x xType incx result", gs_blas_extreme, NULL, 0},
    {"cublas[SD]dot_v2", "handle n x incx y incy result", gs_blas_dot, NULL, 0},
    {"cublas[CZ]dotu_v2", "handle n x incx y incy result", gs_blas_dot, NULL, 0},
    {"cublas[CZ]dotc_v2", "handle n x incx y incy result", gs_blas_dot, NULL, 0},
    {"cublasDotEx", "handle n x xType incx y yType incy result resultType executionType", gs_blas_dot, NULL, 0},
    {"cublasDotcEx", "handle n x xType incx y yType incy result resultType executionType", gs_blas_dot, NULL, 0},
    {"cublas[SDCZ]scal_v2", "handle n alpha x incx", gs_blas_scal, NULL, 0},
    {"cublas[C]sscal_v2", "handle n alpha x incx", gs_blas_scal, NULL, BLAS_REAL_ALPHA},
    {"cublas[Z]dscal_v2", "handle n alpha x incx", gs_blas_scal, NULL, BLAS_REAL_ALPHA},
    {"cublasScalEx", "handle n alpha alphaType x xType incx executionType", gs_blas_scal, NULL, 0},
    {"cublas[SDCZ]axpy_v2", "handle n alpha x incx y incy", gs_blas_axpy, NULL, 0},
    {"cublasAxpyEx", "handle n alpha alphaType x xType incx y yType incy executiontype", gs_blas_axpy, NULL, 0},
    {"cublas[SDCZ]copy_v2", "handle n x incx y incy", gs_blas_axpy, NULL, 0},
    {"cublasCopyEx", "handle n x xType incx y yType incy", gs_blas_axpy, NULL, 0},
    {"cublas[SDCZ]swap_v2", "handle n x incx y incy", gs_blas_rot, NULL, 0},
    {"cublasSwapEx", "handle n x xType incx y yType incy", gs_blas_rot, NULL, 0},
    {"cublas[SDCZ]rot_v2", "handle n x incx y incy c s", gs_blas_rot, NULL, 0},
    {"cublas[C]srot_v2", "handle n x incx y incy c s", gs_blas_rot, NULL, BLAS_REAL_SINE},
    {"cublas[Z]drot_v2", "handle n x incx y incy c s", gs_blas_rot, NULL, BLAS_REAL_SINE},
    {"cublasRotEx", "handle n x xType incx y yType incy c s csType executiontype", gs_blas_rot, NULL, 0},
    {"cublas[SD]rotm_v2", "handle n x incx y incy param", gs_blas_rot, NULL, 0},
    {"cublasRotmEx", "handle n x xType incx y yType incy param paramType executiontype", gs_blas_rot, NULL, 0},
    {"cublas[SDCZ]rotg_v2", "handle a b c s", gs_blas_rotg, NULL, 0},
    {"cublasRotgEx", "handle a b abType c s csType executiontype", gs_blas_rotg, NULL, 0},
    {"cublas[SD]rotmg_v2", "handle d1 d2 x1 y1 param", gs_blas_rotg, NULL, 0},
    {"cublasRotmgEx", "handle d1 d1Type d2 d2Type x1 x1Type y1 y1Type param paramType executiontype",
     gs_blas_rotg, NULL, 0},

    {"cublas[SDCZ]gemv_v2", GEMV "A lda x incx beta y incy", gs_blas_gemv, NULL, 0},
    {"cublas[SDCZ]gemvBatched", GEMV_BATCHED, gs_blas_gemv, NULL, BLAS_POINTERS},
    {"cublas[H]SHgemvBatched", GEMV_BATCHED, gs_blas_gemv, NULL, BLAS_POINTERS | HALF},
    {"cublas[T]STgemvBatched", GEMV_BATCHED, gs_blas_gemv, NULL, BLAS_POINTERS | HALF},
    {"cublas[HT]SSgemvBatched", GEMV_BATCHED, gs_blas_gemv, NULL, BLAS_POINTERS | HALF_TO_FLOAT},
    {"cublas[SDCZ]gemvStridedBatched", GEMV_STRIDED, gs_blas_gemv, NULL, 0},
    {"cublas[H]SHgemvStridedBatched", GEMV_STRIDED, gs_blas_gemv, NULL, HALF},
    {"cublas[T]STgemvStridedBatched", GEMV_STRIDED, gs_blas_gemv, NULL, HALF},
    {"cublas[HT]SSgemvStridedBatched", GEMV_STRIDED, gs_blas_gemv, NULL, HALF_TO_FLOAT},
    {"cublas[SDCZ]gbmv_v2", "handle trans m n kl ku alpha A lda x incx beta y incy", gs_blas_gemv, NULL, 0},
    {"cublas[SDCZ]symv_v2", SYMV, gs_blas_gemv, NULL, 0},
    {"cublas[CZ]hemv_v2", SYMV, gs_blas_gemv, NULL, 0},
    {"cublas[SD]sbmv_v2", SBMV, gs_blas_gemv, NULL, 0},
    {"cublas[CZ]hbmv_v2", SBMV, gs_blas_gemv, NULL, 0},
    {"cublas[SD]spmv_v2", SPMV, gs_blas_gemv, NULL, 0},
    {"cublas[CZ]hpmv_v2", SPMV, gs_blas_gemv, NULL, 0},
    {"cublas[SDCZ]trmv_v2", "handle uplo trans diag n A lda x incx", gs_blas_trmv, NULL, 0},
    {"cublas[SDCZ]trsv_v2", "handle uplo trans diag n A lda x incx", gs_blas_trmv, NULL, 0},
    {"cublas[SDCZ]tbmv_v2", "handle uplo trans diag n k A lda x incx", gs_blas_trmv, NULL, 0},
    {"cublas[SDCZ]tbsv_v2", "handle uplo trans diag n k A lda x incx", gs_blas_trmv, NULL, 0},
    {"cublas[SDCZ]tpmv_v2", "handle uplo trans diag n AP x incx", gs_blas_trmv, NULL, 0},
    {"cublas[SDCZ]tpsv_v2", "handle uplo trans diag n AP x incx", gs_blas_trmv, NULL, 0},
    {"cublas[SD]ger_v2", GER, gs_blas_ger, NULL, 0},
    {"cublas[CZ]geru_v2", GER, gs_blas_ger, NULL, 0},
    {"cublas[CZ]gerc_v2", GER, gs_blas_ger, NULL, 0},
    {"cublas[SDCZ]syr_v2", SYR "A lda", gs_blas_ger, NULL, 0},
    {"cublas[CZ]her_v2", SYR "A lda", gs_blas_ger, NULL, BLAS_REAL_ALPHA},
    {"cublas[SD]spr_v2", SYR "AP", gs_blas_ger, NULL, 0},
    {"cublas[CZ]hpr_v2", SYR "AP", gs_blas_ger, NULL, BLAS_REAL_ALPHA},
    {"cublas[SDCZ]syr2_v2", SYR "y incy A lda", gs_blas_ger, NULL, 0},
    {"cublas[CZ]her2_v2", SYR "y incy A lda", gs_blas_ger, NULL, 0},
    {"cublas[SD]spr2_v2", SYR "y incy AP", gs_blas_ger, NULL, 0},
    {"cublas[CZ]hpr2_v2", SYR "y incy AP", gs_blas_ger, NULL, 0},
    {"cublas[SDCZ]tpttr", "handle uplo n AP A lda", gs_blas_repack, NULL, 0},
    {"cublas[SDCZ]trttp", "handle uplo n A lda AP", gs_blas_repack, NULL, 0},

    {"cublas[SDCZ]gemm_v2", GEMM_PLAIN, gs_blas_gemm, NULL, 0},
    {"cublas[H]gemm", GEMM_PLAIN, gs_blas_gemm, NULL, 0},
    {"cublas[CZ]gemm3m", GEMM_PLAIN, gs_blas_gemm, NULL, 0},
    {"cublas[SC]gemmEx", GEMM_EX, gs_blas_gemm, NULL, 0},
    {"cublas[C]gemm3mEx", GEMM_EX, gs_blas_gemm, NULL, 0},
    {"cublasGemmEx", GEMM_EX " computeType algo", gs_blas_gemm, NULL, 0},
    {"cublas[HSDCZ]gemmBatched", GEMM_BATCHED, gs_blas_gemm, NULL, BLAS_POINTERS},
    {"cublas[C]gemm3mBatched", GEMM_BATCHED, gs_blas_gemm, NULL, BLAS_POINTERS},
    {"cublasGemmBatchedEx", GEMM "Aarray Atype lda Barray Btype ldb beta Carray Ctype ldc batchCount computeType algo",
     gs_blas_gemm, NULL, BLAS_POINTERS},
    {"cublas[HSDCZ]gemmStridedBatched", GEMM_STRIDED, gs_blas_gemm, NULL, 0},
    {"cublas[C]gemm3mStridedBatched", GEMM_STRIDED, gs_blas_gemm, NULL, 0},
    {"cublasGemmStridedBatchedEx",
     GEMM "A Atype lda strideA B Btype ldb strideB beta C Ctype ldc strideC batchCount computeType algo",
     gs_blas_gemm, NULL, 0},
    {"cublas[SD]gemmGroupedBatched",
     GEMM_GROUPED "lda_array Barray ldb_array beta_array Carray ldc_array group_count group_size",
     gs_blas_grouped_gemm, NULL, BLAS_POINTERS},
    {"cublasGemmGroupedBatchedEx",
     GEMM_GROUPED "Atype lda_array Barray Btype ldb_array beta_array Carray Ctype ldc_array group_count group_size "
     "computeType", gs_blas_grouped_gemm, NULL, BLAS_POINTERS},
    {"cublas[SDCZ]syrk_v2", SYRK, gs_blas_syrk, NULL, 0},
    {"cublas[C]syrkEx", SYRK_EX, gs_blas_syrk, NULL, 0},
    {"cublas[C]syrk3mEx", SYRK_EX, gs_blas_syrk, NULL, 0},
    {"cublas[CZ]herk_v2", SYRK, gs_blas_syrk, NULL, REAL_SCALARS},
    {"cublas[C]herkEx", SYRK_EX, gs_blas_syrk, NULL, REAL_SCALARS},
    {"cublas[C]herk3mEx", SYRK_EX, gs_blas_syrk, NULL, REAL_SCALARS},
    {"cublas[SDCZ]syr2k_v2", SYR2K, gs_blas_syrk, NULL, 0},
    {"cublas[SDCZ]syrkx", SYR2K, gs_blas_syrk, NULL, 0},
    {"cublas[CZ]her2k_v2", SYR2K, gs_blas_syrk, NULL, BLAS_REAL_BETA},
    {"cublas[CZ]herkx", SYR2K, gs_blas_syrk, NULL, BLAS_REAL_BETA},
    {"cublas[SDCZ]symm_v2", SYMM, gs_blas_symm, NULL, 0},
    {"cublas[CZ]hemm_v2", SYMM, gs_blas_symm, NULL, 0},
    {"cublas[SDCZ]trmm_v2", TRSM " C ldc", gs_blas_symm, NULL, 0},
    {"cublas[SDCZ]trsm_v2", TRSM, gs_blas_symm, NULL, 0},
    {"cublas[SDCZ]trsmBatched", TRSM " batchCount", gs_blas_symm, NULL, BLAS_POINTERS},
    {"cublas[SDCZ]geam", "handle transa transb m n alpha A lda beta B ldb C ldc", gs_blas_geam, NULL, 0},
    {"cublas[SDCZ]dgmm", "handle mode m n A lda x incx C ldc", gs_blas_dgmm, NULL, 0},

    {"cublas[SDCZ]getrfBatched", "handle n A lda P info batchSize", gs_blas_getrf, NULL, BLAS_POINTERS},
    {"cublas[SDCZ]getrsBatched", "handle trans n nrhs Aarray lda devIpiv Barray ldb info batchSize",
     gs_blas_getrs, NULL, BLAS_POINTERS},
    {"cublas[SDCZ]getriBatched", "handle n A lda P C ldc info batchSize", gs_blas_getri, NULL, BLAS_POINTERS},
    {"cublas[SDCZ]matinvBatched", "handle n A lda Ainv lda_inv info batchSize", gs_blas_getri, NULL, BLAS_POINTERS},
    {"cublas[SDCZ]geqrfBatched", "handle m n Aarray lda TauArray info batchSize", gs_blas_geqrf, NULL, BLAS_POINTERS},
    {"cublas[SDCZ]gelsBatched", "handle trans m n nrhs Aarray lda Carray ldc info devInfoArray batchSize",
     gs_blas_geqrf, NULL, BLAS_POINTERS},
};
/* clang-format on */
_Static_assert(GS_COUNT_OF(rows) <= GS_MAX_BLAS_ROWS, "parameters.c has no room for so many");

const gs_library gs_cublas = {
    .file = "cublas",
    .rows = rows,
    .row_count = GS_COUNT_OF(rows),
    .twin_suffix = "_64",
    .getters = {[BLAS_GET_STREAM] = "cublasGetStream_v2", [BLAS_GET_POINTER_MODE] = "cublasGetPointerMode_v2"},
    .refusals = GS_CUBLAS_REFUSALS,
};

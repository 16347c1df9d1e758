#include <limits.h>
#include <string.h>

#include "base/arena.h"
#include "libraries/cublas/routines.h"

/* An operand that is `rows` by `columns` once the option has been applied. */
static void read_operand(const gs_blas *blas, gs_scalar_value factor, gs_blas_role role, gs_blas_role option,
                         gs_blas_size rows, gs_blas_size columns)
{
    bool is_transposed = gs_blas_is_set(blas, option);
    if (gs_blas_uses(blas, factor, role))
        gs_blas_matrix(blas, role, GS_ACCESS_READ, is_transposed ? columns : rows, is_transposed ? rows : columns);
}

/* With k of 0 there is no product, as with an alpha of 0. Returns false if C stays as it is, too. */
static bool find_alpha(const gs_blas *blas, gs_scalar_value *alpha)
{
    bool is_empty = gs_blas_has(blas, BLAS_K) && gs_blas_size_of(blas, BLAS_K).value <= 0;
    *alpha = is_empty ? GS_SCALAR_IS_ZERO : gs_blas_factor(blas, BLAS_ALPHA);
    return gs_blas_factor(blas, BLAS_BETA) != GS_SCALAR_IS_ONE || *alpha != GS_SCALAR_IS_ZERO;
}

static void multiply(const gs_blas *blas)
{
    gs_blas_size m = gs_blas_size_of(blas, BLAS_M);
    gs_blas_size n = gs_blas_size_of(blas, BLAS_N);
    gs_blas_size k = gs_blas_size_of(blas, BLAS_K);
    gs_scalar_value alpha;
    if (!find_alpha(blas, &alpha))
        return;
    read_operand(blas, alpha, BLAS_A, BLAS_TRANS_A, m, k);
    read_operand(blas, alpha, BLAS_B, BLAS_TRANS_B, k, n);
    gs_blas_matrix(blas, BLAS_C, GS_ACCESS_WRITE, m, n);
}

void gs_blas_gemm(gs_call *call)
{
    gs_blas blas;
    if (gs_blas_open(&blas, call, BLAS_SHAPE))
        multiply(&blas);
}

/* Replaces each of the host's arrays by its entry for one group. Returns false if one is missing. */
static bool select_group(const gs_blas *blas, int64_t group, uint64_t *words)
{
    static const gs_blas_role roles[] = {BLAS_TRANS_A, BLAS_TRANS_B, BLAS_M,     BLAS_N,     BLAS_K,   BLAS_LDA,
                                         BLAS_LDB,     BLAS_LDC,     BLAS_BATCH, BLAS_ALPHA, BLAS_BETA};
    gs_scalar_type scalar = gs_blas_type_of(blas, BLAS_ALPHA);
    for (size_t i = 0; i < GS_COUNT_OF(roles); i++) {
        uint64_t array = gs_blas_word(blas, roles[i]);
        uint64_t *word = &words[gs_blas_position(blas, roles[i])];
        bool is_option = roles[i] == BLAS_TRANS_A || roles[i] == BLAS_TRANS_B;
        if (!array)
            return false;
        if (roles[i] == BLAS_ALPHA || roles[i] == BLAS_BETA)
            *word = array + (uint64_t)group * ((scalar.part_bits << scalar.is_complex) / CHAR_BIT);
        else if (blas->call->bound->is_twin && !is_option)
            *word = ((const uint64_t *)(uintptr_t)array)[group];
        else
            *word = ((const uint32_t *)(uintptr_t)array)[group];
    }
    return true;
}

void gs_blas_grouped_gemm(gs_call *call)
{
    gs_blas blas;
    if (!gs_blas_open(&blas, call, BLAS_BIT(BLAS_GROUPS)))
        return;
    uint64_t words[GS_MAX_CALL_WORDS];
    memcpy(words, call->words, sizeof words);
    gs_blas group = blas;
    group.words = words;
    for (int64_t i = 0; i < gs_blas_size_of(&blas, BLAS_GROUPS).value && select_group(&blas, i, words); i++) {
        int64_t members = gs_blas_size_of(&group, BLAS_BATCH).value;
        if (members < 0 || members > INT32_MAX)
            return;
        if (members && gs_blas_size_of(&group, BLAS_M).value > 0 && gs_blas_size_of(&group, BLAS_N).value > 0)
            multiply(&group);
        group.first_member += members;
    }
}

/* Every update of rank k or 2k. */
void gs_blas_syrk(gs_call *call)
{
    gs_blas blas;
    gs_scalar_value alpha;
    if (!gs_blas_open(&blas, call, BLAS_SHAPE) || !find_alpha(&blas, &alpha))
        return;
    gs_blas_size n = gs_blas_size_of(&blas, BLAS_N);
    gs_blas_size k = gs_blas_size_of(&blas, BLAS_K);
    read_operand(&blas, alpha, BLAS_A, BLAS_TRANS_A, n, k);
    read_operand(&blas, alpha, BLAS_B, BLAS_TRANS_A, n, k);
    gs_blas_matrix(&blas, BLAS_C, GS_ACCESS_WRITE, n, n);
}

/* Also trmm, and trsm, which has no C and overwrites B. */
void gs_blas_symm(gs_call *call)
{
    gs_blas blas;
    gs_scalar_value alpha;
    if (!gs_blas_open(&blas, call, BLAS_SHAPE) || !find_alpha(&blas, &alpha))
        return;
    gs_blas_size m = gs_blas_size_of(&blas, BLAS_M);
    gs_blas_size n = gs_blas_size_of(&blas, BLAS_N);
    bool has_c = gs_blas_has(&blas, BLAS_C);
    if (gs_blas_uses(&blas, alpha, BLAS_A))
        gs_blas_triangle(&blas, GS_ACCESS_READ, gs_blas_is_set(&blas, BLAS_SIDE) ? n : m);
    if (has_c && gs_blas_uses(&blas, alpha, BLAS_B))
        gs_blas_matrix(&blas, BLAS_B, GS_ACCESS_READ, m, n);
    gs_blas_matrix(&blas, has_c ? BLAS_C : BLAS_B, GS_ACCESS_WRITE, m, n);
}

void gs_blas_geam(gs_call *call)
{
    gs_blas blas;
    if (!gs_blas_open(&blas, call, BLAS_SHAPE))
        return;
    gs_blas_size m = gs_blas_size_of(&blas, BLAS_M);
    gs_blas_size n = gs_blas_size_of(&blas, BLAS_N);
    read_operand(&blas, gs_blas_factor(&blas, BLAS_ALPHA), BLAS_A, BLAS_TRANS_A, m, n);
    read_operand(&blas, gs_blas_factor(&blas, BLAS_BETA), BLAS_B, BLAS_TRANS_B, m, n);
    gs_blas_matrix(&blas, BLAS_C, GS_ACCESS_WRITE, m, n);
}

void gs_blas_dgmm(gs_call *call)
{
    gs_blas blas;
    if (!gs_blas_open(&blas, call, BLAS_SHAPE))
        return;
    gs_blas_size m = gs_blas_size_of(&blas, BLAS_M);
    gs_blas_size n = gs_blas_size_of(&blas, BLAS_N);
    gs_blas_matrix(&blas, BLAS_A, GS_ACCESS_READ, m, n);
    gs_blas_vector(&blas, BLAS_X, GS_ACCESS_READ, gs_blas_is_set(&blas, BLAS_SIDE) ? n : m);
    gs_blas_matrix(&blas, BLAS_C, GS_ACCESS_WRITE, m, n);
}

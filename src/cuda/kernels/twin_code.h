/* twin_code.h: what a rewriter is given, and what it gives back. */
#ifndef GS_CUDA_KERNELS_TWIN_CODE_H
#define GS_CUDA_KERNELS_TWIN_CODE_H
#include "base/text.h"
#include "binary/kernel/bindings.h"
#include "cuda/context/modules.h"
#include "plan/plan.h"
#include "plan/variant.h"

/* Why a kernel cannot be checked, in the words of a gs_gap_event. */
typedef struct {
    gs_problem reason;
    const char *advice;
} gs_skip_reason;

#define GS_ADVICE_TO_KEEP_PTX                                                                                          \
    "build with -lineinfo (NVCC_APPEND_FLAGS=-lineinfo works with any build system), or add a code=compute_XX target"

#define GS_ADVICE_TO_FIX_ROUNDING "build it with -fmad=false, or write the products that it adds with fma or __fmul_rn"

/* A rewriter gives either PTX, with the options to compile it by, or a cubin. An outline of PTX has neither. */
typedef struct {
    gs_text ptx;
    gs_text cubin;                     /* jit.h also fills this, when it compiles the PTX ahead of loading */
    const gs_cubin_bindings *bindings; /* in the plan; only for a cubin that was made from machine code */
    int optimisation_level;            /* the original's, or -1 */
    unsigned max_registers;            /* the original's, if that is below the variant's; or 0 */
    unsigned target;                   /* the capability to compile for; 0: that of the current context */
    bool bypasses_l1;
    bool is_original; /* the PTX is a whole module as the program loaded it, to be compiled and then patched */
} gs_twin_code;

typedef enum {
    GS_REWRITE_MADE,         /* the caller releases the code and the plan */
    GS_REWRITE_REFUSED,      /* for this kernel or variant, and `skip` says why */
    GS_REWRITE_INAPPLICABLE, /* to every kernel of the module, on a GPU of this capability */
} gs_rewrite_result;

/* Makes a twin of a kernel of function->module. It is thread-safe, and leaves nothing to release unless it succeeds. */
typedef gs_rewrite_result gs_rewriter(const gs_function *function, unsigned capability, gs_variant variant,
                                      gs_twin_code *code, gs_plan *plan, gs_skip_reason *skip);

/* A kernel's twins must all have the same inputs. So once its usual twin is not made from PTX for a kind of GPU, all
 * come from machine code. */
static inline bool gs_ptx_is_refused(const gs_function *function, unsigned capability)
{
    return function->ptx_refusals >> capability % 64 & 1;
}

static inline void gs_refuse_ptx(gs_function *function, unsigned capability)
{
    function->ptx_refusals |= UINT64_C(1) << capability % 64;
}

/* Whether the PTX was refused only because its twin could round differently. It still serves for proofs. */
static inline bool gs_ptx_is_replaced(const gs_function *function, unsigned capability)
{
    return function->ptx_replacements >> capability % 64 & 1;
}

static inline void gs_replace_ptx(gs_function *function, unsigned capability, const gs_plan *plan)
{
    function->replaced_checks |= plan->ptx_only_checks;
    function->ptx_replacements |= UINT64_C(1) << capability % 64;
    gs_refuse_ptx(function, capability);
}
#endif

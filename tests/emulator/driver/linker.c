/* The linker, for one unit of PTX. There is no compiler, so what it hands back is that PTX. */
#include <stdlib.h>

#include "base/text.h"
#include "device/numbers.h"
#include "driver/modules.h"

struct CUlinkState_st {
    gs_text ptx;
};

CUresult cuLinkCreate(unsigned count, CUjit_option *names, void **values, CUlinkState *state)
{
    IN_CONTEXT();
    if (count && (!names || !values))
        return CUDA_ERROR_INVALID_VALUE;
    *state = vm_zeroed(1, sizeof **state);
    return CUDA_SUCCESS;
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void *data, size_t size, const char *name,
                       unsigned count, CUjit_option *names, void **values)
{
    if (type != CU_JIT_INPUT_PTX || state->ptx.length)
        vm_stop("unknown driver call cuLinkAddData, of %s, which is not a first unit of PTX", name);
    if (count && (!names || !values))
        return CUDA_ERROR_INVALID_VALUE;
    gs_text_append(&state->ptx, data, size);
    return CUDA_SUCCESS;
}

CUresult cuLinkComplete(CUlinkState state, void **cubin, size_t *size)
{
    *cubin = state->ptx.bytes;
    *size = state->ptx.length;
    return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState state)
{
    gs_text_release(&state->ptx);
    free(state);
    return CUDA_SUCCESS;
}

/* The stack limit, which is raised for the twins of recursive kernels. */
#include "cuda/hooks/hook.h"
#include "cuda/kernels/stack_room.h"
#include "cuda/memory/memory.h"

GS_EXPORT CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    if (!gs_checking())
        return gs_driver.cuCtxSetLimit(limit, value);
    CUresult result;
    do
        result = limit == CU_LIMIT_STACK_SIZE ? gs_stack_limit_set(value) : gs_driver.cuCtxSetLimit(limit, value);
    while (gs_memory_made_room(result));
    return result;
}

GS_EXPORT CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    return gs_checking() && limit == CU_LIMIT_STACK_SIZE ? gs_stack_limit_get(value)
                                                         : gs_driver.cuCtxGetLimit(value, limit);
}

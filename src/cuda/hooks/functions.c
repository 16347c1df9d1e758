/* Calls that load a kernel ahead of its launch, or change its settings. Queries are answered by the original. */
#include "cuda/hooks/hook.h"
#include "cuda/kernels.h"

static CUresult preload(CUresult result, void *handle)
{
    if (result == CUDA_SUCCESS && gs_checking())
        gs_kernel_preload(handle);
    return result;
}

GS_EXPORT CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    gs_driver_open();
    return preload(gs_driver.cuFuncGetAttribute(value, attribute, function), function);
}

GS_EXPORT CUresult cuFuncLoad(CUfunction function)
{
    gs_driver_open();
    return preload(gs_driver.cuFuncLoad(function), function);
}

GS_EXPORT CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    bool is_checking = gs_checking();
    CUresult result = gs_driver.cuKernelGetFunction(function, kernel);
    if (is_checking && result == CUDA_SUCCESS)
        gs_modules_add_instance(*function, kernel);
    return preload(result, kernel);
}

/* The twins catch up at their next launch. */
static CUresult note_setting(CUresult result, const void *handle, const CUfunc_cache *cache_config)
{
    bool is_kernel;
    gs_function *function =
        result == CUDA_SUCCESS && gs_checking() ? gs_modules_find_function(handle, &is_kernel) : NULL;
    if (function && cache_config)
        function->cache_config = *cache_config;
    if (function)
        function->settings_version++;
    return result;
}

GS_EXPORT CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    gs_driver_open();
    return note_setting(gs_driver.cuFuncSetAttribute(function, attribute, value), function, NULL);
}

GS_EXPORT CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device)
{
    gs_driver_open();
    return note_setting(gs_driver.cuKernelSetAttribute(attribute, value, kernel, device), kernel, NULL);
}

GS_EXPORT CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache config)
{
    gs_driver_open();
    return note_setting(gs_driver.cuFuncSetCacheConfig(function, config), function, &config);
}

GS_EXPORT CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice device)
{
    gs_driver_open();
    return note_setting(gs_driver.cuKernelSetCacheConfig(kernel, config, device), kernel, &config);
}

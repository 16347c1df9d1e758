/* Calls that load a kernel ahead of its launch, or change its settings. Queries are answered by the original. */
#include "base/hash.h"
#include "cuda/hooks/hook.h"
#include "cuda/kernels/kernel_table.h"

static CUresult preload(CUresult result, void *handle)
{
    if (result == CUDA_SUCCESS && gs_checking())
        gs_kernel_preload(handle);
    return result;
}

#define LOADING_HOOK(name, parameters, arguments)                                                                      \
    GS_EXPORT CUresult name parameters                                                                                 \
    {                                                                                                                  \
        gs_driver_open();                                                                                              \
        return preload(gs_driver.name arguments, function);                                                            \
    }

/* clang-format off */
LOADING_HOOK(cuFuncGetAttribute,
             (int *value, CUfunction_attribute attribute, CUfunction function), (value, attribute, function))
LOADING_HOOK(cuFuncLoad, (CUfunction function), (function))
LOADING_HOOK(cuOccupancyAvailableDynamicSMemPerBlock,
             (size_t *bytes, CUfunction function, int blocks, int threads), (bytes, function, blocks, threads))
LOADING_HOOK(cuOccupancyMaxActiveBlocksPerMultiprocessor,
             (int *blocks, CUfunction function, int threads, size_t bytes), (blocks, function, threads, bytes))
LOADING_HOOK(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
             (int *blocks, CUfunction function, int threads, size_t bytes, unsigned flags),
             (blocks, function, threads, bytes, flags))
LOADING_HOOK(cuOccupancyMaxActiveClusters,
             (int *clusters, CUfunction function, const CUlaunchConfig *config), (clusters, function, config))
LOADING_HOOK(cuOccupancyMaxPotentialBlockSize,
             (int *blocks, int *threads, CUfunction function, CUoccupancyB2DSize bytes_for, size_t bytes, int limit),
             (blocks, threads, function, bytes_for, bytes, limit))
LOADING_HOOK(cuOccupancyMaxPotentialBlockSizeWithFlags,
             (int *blocks, int *threads, CUfunction function, CUoccupancyB2DSize bytes_for, size_t bytes, int limit,
              unsigned flags),
             (blocks, threads, function, bytes_for, bytes, limit, flags))
LOADING_HOOK(cuOccupancyMaxPotentialClusterSize,
             (int *blocks, CUfunction function, const CUlaunchConfig *config), (blocks, function, config))
/* clang-format on */

GS_EXPORT CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    bool is_checking = gs_checking();
    CUresult result = gs_driver.cuKernelGetFunction(function, kernel);
    if (is_checking && result == CUDA_SUCCESS)
        gs_modules_add_instance(*function, kernel);
    return preload(result, kernel);
}

static gs_function *function_set(CUresult result, const void *handle)
{
    bool is_kernel;
    return result == CUDA_SUCCESS && gs_checking() ? gs_modules_find_function(handle, &is_kernel) : NULL;
}

/* Twins copy the settings at their next launch. That is slow, and many programs repeat a setting before each launch,
 * so only a changed value counts. */
static CUresult note_attribute(CUresult result, const void *handle, CUdevice device, CUfunction_attribute attribute,
                               int value)
{
    gs_function *function = function_set(result, handle);
    if (function && (unsigned)attribute < 64)
        function->set_attributes |= UINT64_C(1) << attribute;
    uint64_t setting =
        gs_hash_step(gs_hash_step((uintptr_t)handle, (uint64_t)device << 32 | attribute), (uint32_t)value);
    if (function && atomic_exchange(&function->last_settings[attribute % GS_REMEMBERED_SETTINGS], setting) != setting)
        function->settings_version++;
    return result;
}

static CUresult note_cache_config(CUresult result, const void *handle, CUfunc_cache config)
{
    gs_function *function = function_set(result, handle);
    if (function) {
        function->cache_config = config;
        function->settings_version++;
    }
    return result;
}

GS_EXPORT CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    gs_driver_open();
    return note_attribute(gs_driver.cuFuncSetAttribute(function, attribute, value), function, -1, attribute, value);
}

GS_EXPORT CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device)
{
    gs_driver_open();
    return note_attribute(gs_driver.cuKernelSetAttribute(attribute, value, kernel, device), kernel, device, attribute,
                          value);
}

GS_EXPORT CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache config)
{
    gs_driver_open();
    return note_cache_config(gs_driver.cuFuncSetCacheConfig(function, config), function, config);
}

GS_EXPORT CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice device)
{
    gs_driver_open();
    return note_cache_config(gs_driver.cuKernelSetCacheConfig(kernel, config, device), kernel, config);
}

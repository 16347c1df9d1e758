#include "cuda/launch/kernel_families.h"

#include <dlfcn.h>
#include <string.h>

#include "base/text.h"
#include "rules/toolchains.h"

bool gs_is_pytorchs_kernel(const char *kernel)
{
    return gs_starts_with(kernel, "_ZN2at6native");
}

bool gs_keeps_to_itself(const char *kernel)
{
    return gs_is_pytorchs_kernel(kernel) || gs_starts_with(kernel, "_ZN3cub") ||
           gs_starts_with(kernel, "_ZN2at4cuda3cub") || gs_starts_with(kernel, "_ZN14at_cuda_detail3cub");
}

bool gs_may_meet_other_streams(const gs_function *function)
{
    return !function || !function->module->is_vendors || strstr(function->name, "nccl") ||
           strstr(function->name, "nvshmem");
}

/* XLA holds a stream up while it queues a kernel to time, but for a tenth of a second at most. */
bool gs_ends_by_itself(const gs_function *function)
{
    return !gs_may_meet_other_streams(function) ||
           (function && gs_starts_with(function->name, "_ZN15stream_executor") &&
            strstr(function->name, "DelayKernel"));
}

/* XLA queues one after each program that it runs, to tell its own threads. */
bool gs_host_function_ends_by_itself(const void *function)
{
    static _Atomic(const void *) xlas;
    if (function == xlas)
        return true;
    Dl_info library;
    const gs_toolchain *toolchain = dladdr(function, &library) ? gs_toolchain_of(library.dli_fname) : NULL;
    if (!toolchain || strcmp(toolchain->name, "XLA") != 0)
        return false;
    xlas = function;
    return true;
}

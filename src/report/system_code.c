#include "report/system_code.h"

#include <fnmatch.h>
#include <string.h>

#include "base/arena.h"
#include "report/fields.h"

/* A folder named "cuda" or "include" proves nothing, since users have those too. */
static const char *const system_sources[] = {
    "/usr/include/*",
    "/usr/lib/*",
    "/usr/local/include/*",
    "*/include/c++/*",
    "*/CL/cl*.hpp",
    "*/CL/opencl.hpp",
    "*/lib/clang/*/include/*",
    "*/lib/gcc/*",
    /* The toolkit, as NVIDIA's installers, conda and pip lay it out. */
    "*/targets/*-linux/include/*",
    "/usr/local/cuda*/include/*",
    "/opt/cuda*/include/*",
    "*/bin/..*/include/*",
    "*-packages/nvidia/*/include/*",
    "*/include/crt/*",
    "*/include/cuda_runtime.h",
    "*/include/cuda_[bf][fp][0-9]*.h*",
    "*/include/sm_[0-9]*.h*",
    "*/include/device_*functions.h*",
    "*/include/cooperative_groups*",
    "*.cudafe1.*",
    /* CCCL, which projects also copy into their own trees. */
    "*/include/cccl/*",
    "*/include/cub/*",
    "*/include/thrust/*",
    "*/include/cuda/std/*",
    "*/libcudacxx/include/*",
    "*/cub/cub/*",
    "*/thrust/thrust/*",
    "*-packages/triton/language/*",
};

static const char *const system_modules[] = {
    "/lib/*",         "/lib64/*",       "/usr/lib/*",    "/usr/lib64/*",    "*/libcuda.so*",
    "*/libcudart*",   "*/libcublas*",   "*/libcudnn*",   "*/libcufft*",     "*/libcurand*",
    "*/libcusolver*", "*/libcusparse*", "*/libnccl.so*", "*/libstdc++.so*",
};

static const char *const system_namespaces[] = {
    "_ZSt*", "_ZNSt*", "_ZNKSt*", "_ZN6thrust*", "_ZNK6thrust*", "_ZN3cub*", "_ZNK3cub*", "_ZN4cuda3std*",
};

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; name && i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

bool gs_is_system_source(const char *path)
{
    return matches_any(path, system_sources, GS_COUNT_OF(system_sources));
}

bool gs_is_system_module(const char *path)
{
    return matches_any(path, system_modules, GS_COUNT_OF(system_modules));
}

bool gs_is_system_function(const char *mangled)
{
    return matches_any(mangled, system_namespaces, GS_COUNT_OF(system_namespaces));
}

bool gs_file_name_starts(const char *path, const char *prefix)
{
    return path && strncmp(basename(path), prefix, strlen(prefix)) == 0;
}

size_t gs_user_frame_index(const json_t *stack)
{
    for (size_t i = 0; i < json_array_size(stack); i++)
        if (!gs_field_flag(json_array_get(stack, i), "system"))
            return i;
    return 0;
}

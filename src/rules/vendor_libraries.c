#include "rules/vendor_libraries.h"

#include <ctype.h>
#include <fnmatch.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"

/* Whole names, since users' libraries have names such as libnccl_helpers. */
static const char *const libraries[] = {
    "cublas?(Lt|mp)",
    "nvblas",
    "cudnn?(_@(adv|cnn|ops)?(_infer|_train)|_graph|_heuristic|_ext|_engines_+([a-z_]))",
    "cufft?(w|Mp)",
    "cufile?(_rdma)",
    "curand",
    "cusolver?(Mg|Mp)",
    "cusparse?(Lt)",
    "cudss",
    "cupti",
    "cutensor?(Mg|Mp|net)",
    "custatevec",
    "cudensitymat",
    "nccl",
    "npp@(c|ial|icc|icom|idei|if|ig|im|ist|isu|itc|s)",
    "nvjpeg?(2k)",
    "nvtiff",
    "nvcomp",
    "nvshmem_host",
    "nvinfer?(_plugin|_vc_plugin|_lean|_dispatch|_builder_resource*([a-z0-9_]))",
    "nvoptix",
    "nvcuvid",
    "nvidia-@(encode|opticalflow)",
};

/* A program that defines one of these has that library linked into it. */
static const char *const entry_points[] = {
    "cublasCreate_v2",  "cublasLtCreate",   "cudnnCreate",         "cufftCreate",      "curandCreateGenerator",
    "cusolverDnCreate", "cusolverSpCreate", "cusparseCreate",      "cusparseLtInit",   "cudssCreate",
    "cutensorCreate",   "ncclCommInitRank", "nppGetStreamContext", "nppGetLibVersion", "nvjpegCreateEx",
};

/* So has a stripped program with one of these among its constants. Most are the names that kernels are registered by.
 */
static const char *const telltales[] = {
    "INVALID cublasOperation_t TYPE",
    "_ZN8cublasLt",
    "_ZN5cudnn",
    "regular_fft",
    "_Z13gen_sequenced",
    "CUSOLVERDN_LOG",
    "_ZN8cusparse",
    "_Z21ncclDevKernel_Generic",
};

/* A wheel that bundles a library adds a hash to its name. */
bool gs_is_library_named(const char *path, const char *name)
{
    char pattern[128];
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    /* This is asked of every library that is loaded, and fnmatch is slow. */
    if (strncmp(file, "lib", strlen("lib")) != 0 || (isalpha((unsigned char)*name) && file[strlen("lib")] != *name))
        return false;
    (void)snprintf(pattern, sizeof pattern, "lib%s*(-+([0-9a-f])).so?(.*)", name);
    /* In a multibyte locale fnmatch takes the lock that iconv_open holds as it loads a converter. The C locale is a
     * constant, which needs no freeing. */
    locale_t programs = uselocale(newlocale(LC_ALL_MASK, "C", NULL));
    bool matches = fnmatch(pattern, file, FNM_EXTMATCH) == 0;
    uselocale(programs);
    return matches;
}

bool gs_is_vendors_library(const char *path)
{
    for (size_t i = 0; i < GS_COUNT_OF(libraries); i++)
        if (gs_is_library_named(path, libraries[i]))
            return true;
    return false;
}

bool gs_is_vendors_entry_point(const char *name)
{
    for (size_t i = 0; i < GS_COUNT_OF(entry_points); i++)
        if (strcmp(name, entry_points[i]) == 0)
            return true;
    return false;
}

bool gs_has_vendors_constant(const void *bytes, size_t size)
{
    for (size_t i = 0; size && i < GS_COUNT_OF(telltales); i++)
        if (memmem(bytes, size, telltales[i], strlen(telltales[i])))
            return true;
    return false;
}

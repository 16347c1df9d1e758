#include "cuda/driver/vendors.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "cuda/driver/host_files.h"
#include "runtime/host.h"
#include "runtime/stacks.h"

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

/* A wheel that bundles a library adds a hash to its name. */
static bool is_library(const char *path, const char *name)
{
    char pattern[128];
    const char *slash = strrchr(path, '/');
    (void)snprintf(pattern, sizeof pattern, "lib%s*(-+([0-9a-f])).so?(.*)", name);
    return fnmatch(pattern, slash ? slash + 1 : path, FNM_EXTMATCH) == 0;
}

bool gs_is_vendors_library(const char *path)
{
    for (size_t i = 0; i < GS_COUNT_OF(libraries); i++)
        if (is_library(path, libraries[i]))
            return true;
    return false;
}

bool gs_is_vendors_call(gs_host_stack stack)
{
    size_t caller = 0;
    while (caller < stack.count && is_library(stack.frames[caller].module, "cudart"))
        caller++;
    return caller < stack.count && gs_is_vendors_library(stack.frames[caller].module);
}

bool gs_is_vendors_image(const void *image)
{
    gs_segment segment;
    if (image && gs_host_find_segment((uintptr_t)image, &segment))
        return gs_is_vendors_library(segment.path);
    gs_arena arena = {0};
    bool answer = gs_is_vendors_call(gs_stack_resolve(gs_stack_capture(), &arena));
    gs_arena_release(&arena);
    return answer;
}

static bool is_entry_point(const char *name)
{
    for (size_t i = 0; i < GS_COUNT_OF(entry_points); i++)
        if (strcmp(name, entry_points[i]) == 0)
            return true;
    return false;
}

/* NVIDIA's units can be recognised because their local symbols are stripped or renamed, or because they were built
 * with --keep for several architectures. */
static bool is_users_symbol(const char *name, const char *source)
{
    bool is_kept = source && fnmatch("*.compute_*.cudafe1.cpp", source, 0) == 0 && fnmatch("tmpxft_*", source, 0) != 0;
    return !is_kept && fnmatch("lib*_static_*", name, 0) != 0;
}

static bool is_vendors_wrapper(const gs_elf *elf, uint64_t address, bool is_nccls_kernel)
{
    gs_elf_symbols symbols = gs_elf_symbols_of(elf);
    const char *source = NULL;
    bool has_library = false;
    Elf64_Sym symbol;
    for (const char *name; (name = gs_elf_next_symbol(&symbols, &symbol));) {
        unsigned type = ELF64_ST_TYPE(symbol.st_info);
        if (type == STT_FILE)
            source = name;
        else if (type == STT_OBJECT && symbol.st_value == address && !is_nccls_kernel && is_users_symbol(name, source))
            return false;
        else if (type == STT_FUNC && symbol.st_shndx != SHN_UNDEF && (name[0] == 'c' || name[0] == 'n'))
            has_library |= is_nccls_kernel ? strcmp(name, "ncclCommInitRank") == 0 : is_entry_point(name);
    }
    /* With no STT_FILE symbol at all, the user's units were stripped too, and cannot be told from NVIDIA's. */
    return has_library && source;
}

bool gs_is_vendors_unit(uint64_t wrapper, const char *kernel)
{
    gs_segment segment;
    gs_host_file file;
    if (!gs_host_find_segment(wrapper, &segment) || !gs_host_file_open(segment.path, segment.load_bias, &file))
        return false;
    /* NCCL's symbols look like a user's, so its kernels are recognised by name. */
    bool is_nccls_kernel = fnmatch("_Z+([0-9])nccl?(Dev|Sym|SymkDev)Kernel_*", kernel, FNM_EXTMATCH) == 0;
    bool answer = wrapper - file.wrappers < file.wrappers_bytes &&
                  is_vendors_wrapper(&file.elf, wrapper - segment.load_bias, is_nccls_kernel);
    gs_host_file_close(&file);
    return answer;
}

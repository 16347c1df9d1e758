#include "cuda/driver/static_vendors.h"

#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "binary/fatbin.h"
#include "binary/image.h"
#include "cuda/driver/host_files.h"
#include "rules/vendor_libraries.h"
#include "runtime/host.h"
#include "runtime/send_error.h"

/* Each of NVIDIA's libraries has machine code for at least this many generations of GPU. */
enum { RELEASED_GENERATIONS = 4, REMEMBERED_FILES = 64 };

static const char nccls_kernels[] = "_Z+([0-9])nccl?(Dev|Sym|SymkDev)Kernel_*";

/* The kernels that the libraries unpack, compile or load by themselves. */
static const char *const kernels[] = {
    "_ZN@(6cublas|8cublasLt|5cudnn|5cufft|8cusolver|8cusparse|4xmma)*",
    "*_+([0-9])x_@(cublas|cudnn)*",
    "@(sm+([0-9])_xmma|nvjet|cublasLt|cudnn|cutlass3x|fmha_fprop|fmha_dgrad)_*",
    "@(maxwell|volta|turing|ampere)_*@(gemm|cudnn)*",
    "_ZN7cutlass[67]Kernel?(2)I+([0-9])cutlass_*",
    "_Z+([0-9])@(regular|vector|prime|multi|composite)*([a-z0-9_])_fft*",
    "_Z+([0-9])@(mgpu_distribute|separate_callback|generate_chirp|scale_conjugate|packR2C|unpackC2R)*",
    "_Z+([0-9])@(kernel_wrapper|preprocess_kernel|postprocess_kernel|convert)I*",
    "*_onerank_cu_*",
    nccls_kernels,
};

/* Only a name's start is compared, since these patterns take quadratic time. */
static bool matches(const char *pattern, const char *name)
{
    char start[NAME_MAX + 1];
    (void)snprintf(start, sizeof start, "%s", name);
    return fnmatch(pattern, start, FNM_EXTMATCH) == 0;
}

static bool has_vendors_name(const char *kernel)
{
    for (size_t i = 0; i < GS_COUNT_OF(kernels); i++)
        if (matches(kernels[i], kernel))
            return true;
    return false;
}

static bool has_telltale(const gs_elf *elf, const char *section)
{
    gs_span constants = gs_elf_section_at(elf, gs_elf_find_section(elf, section)).contents;
    return gs_has_vendors_constant(constants.bytes, constants.size);
}

typedef enum { NO_LIBRARY, WITH_SYMBOLS, STRIPPED } linkage;

static linkage read_linkage(const gs_elf *elf)
{
    gs_elf_symbols symbols = gs_elf_symbols_of(elf);
    bool has_library = false;
    bool has_sources = false;
    Elf64_Sym symbol;
    for (const char *name; (name = gs_elf_next_symbol(&symbols, &symbol));) {
        unsigned type = ELF64_ST_TYPE(symbol.st_info);
        has_sources |= type == STT_FILE;
        if (type == STT_FUNC && symbol.st_shndx != SHN_UNDEF && (name[0] == 'c' || name[0] == 'n'))
            has_library |= gs_is_vendors_entry_point(name);
    }
    if (has_sources)
        return has_library ? WITH_SYMBOLS : NO_LIBRARY;
    return has_library || has_telltale(elf, ".rodata") || has_telltale(elf, ".lrodata") ? STRIPPED : NO_LIBRARY;
}

/* A file can have hundreds of megabytes to search, and as many modules. */
static linkage linkage_of(const gs_host_file *file, uint64_t load_bias)
{
    static _Atomic uint64_t answers[REMEMBERED_FILES]; /* a hash of the file's place and size, then two bits */
    uint64_t key = gs_hash_word(gs_hash_step(load_bias, file->elf.file.size)) >> 2;
    _Atomic uint64_t *place = &answers[key % REMEMBERED_FILES];
    uint64_t answer = *place;
    if (answer >> 2 != key)
        *place = answer = key << 2 | read_linkage(&file->elf);
    return (linkage)(answer & 3);
}

static int has_library(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    gs_host_file file;
    if (gs_is_vendors_library(object->dlpi_name) || !gs_host_file_open(object->dlpi_name, object->dlpi_addr, &file))
        return false;
    /* cuFFT registers no unit, and keeps its kernels among large data. */
    bool has_kernels = file.wrappers_bytes || gs_elf_find_section(&file.elf, ".ldata");
    bool answer = has_kernels && linkage_of(&file, object->dlpi_addr) != NO_LIBRARY;
    gs_host_file_close(&file);
    return answer;
}

bool gs_is_vendors_kernel(const char *kernel)
{
    return has_vendors_name(kernel) && dl_iterate_phdr(has_library, NULL);
}

/* NVIDIA's units have their local symbols stripped or renamed, or were built with --keep for several architectures. */
static bool has_users_symbol(const gs_elf *elf, uint64_t address)
{
    gs_elf_symbols symbols = gs_elf_symbols_of(elf);
    /* Names are read only where they matter, since a large file has megabytes of them. */
    gs_elf_symbols nameless = {.rest = symbols.rest};
    uint32_t source_at = 0;
    for (Elf64_Sym symbol; gs_elf_next_symbol(&nameless, &symbol);) {
        unsigned type = ELF64_ST_TYPE(symbol.st_info);
        source_at = type == STT_FILE ? symbol.st_name : source_at;
        if (type != STT_OBJECT || symbol.st_value != address)
            continue;
        const char *name = gs_span_string(symbols.names, symbol.st_name);
        const char *source = gs_span_string(symbols.names, source_at);
        if (!(name && matches("lib*_static_*", name)) &&
            (!source || !matches("*.compute_*.cudafe1.cpp", source) || matches("tmpxft_*", source)))
            return true;
    }
    return false;
}

typedef enum { BUILT_PLAINLY, BUILT_WITH_LINES, BUILT_AS_RELEASE } build_style;

static build_style style_of(const gs_host_file *file, uint64_t wrapper)
{
    gs_image image;
    gs_problem unused;
    gs_fatbin fatbin;
    if (!gs_host_file_image(file, wrapper, &image) ||
        !gs_fatbin_open(&(gs_span){.bytes = image.bytes, .size = image.size}, &fatbin, &unused))
        return BUILT_PLAINLY;
    uint32_t generations = 0;
    for (gs_fatbin_entry entry; gs_fatbin_next(&fatbin, &entry);) {
        if (entry.names_source)
            return BUILT_WITH_LINES;
        if (entry.kind == GS_ENTRY_CUBIN)
            generations |= UINT32_C(1) << entry.architecture / 10 % 32;
    }
    return __builtin_popcount(generations) >= RELEASED_GENERATIONS ? BUILT_AS_RELEASE : BUILT_PLAINLY;
}

static bool finds_release(const gs_host_file *file, uint64_t wrapper, int64_t step)
{
    for (; wrapper - file->wrappers < file->wrappers_bytes; wrapper += (uint64_t)step)
        if (style_of(file, wrapper) == BUILT_AS_RELEASE)
            return true;
    return false;
}

/* The linker keeps an archive's units together, so its few units for one architecture lie among the others. */
static bool is_vendors_stripped_unit(const gs_host_file *file, uint64_t wrapper, const char *kernel)
{
    static atomic_bool gap_is_sent;
    if (style_of(file, wrapper) == BUILT_WITH_LINES)
        return false;
    if (has_vendors_name(kernel))
        return true;
    if (!finds_release(file, wrapper, -(int64_t)sizeof(void *)) || !finds_release(file, wrapper, sizeof(void *)))
        return false;
    gs_send_gap_once(&gap_is_sent,
                     (gs_gap_event){.reason = "a stripped file has one of NVIDIA's libraries linked in, so its kernels "
                                              "that are built for many GPUs are taken to be NVIDIA's",
                                    .advice = "if yours are among them, build with -lineinfo or do not strip the file",
                                    .way = GS_WAY_GUARDED,
                                    .hides_nothing = true});
    return true;
}

static bool is_vendors_wrapper(const gs_host_file *file, uint64_t load_bias, uint64_t wrapper, const char *kernel)
{
    linkage found = linkage_of(file, load_bias);
    if (found == STRIPPED)
        return is_vendors_stripped_unit(file, wrapper, kernel);
    /* NCCL's symbols look like a user's. */
    return found == WITH_SYMBOLS &&
           (matches(nccls_kernels, kernel) || !has_users_symbol(&file->elf, wrapper - load_bias));
}

/* PyTorch and XLA link some of the libraries in, and their files take long to search. */
static bool is_frameworks(const char *kernel)
{
    return strstr(kernel, "N2at6native") || strstr(kernel, "N3c10") || strstr(kernel, "N15stream_executor");
}

bool gs_is_vendors_unit(uint64_t loaded_from, const char *kernel)
{
    if (is_frameworks(kernel))
        return false;
    gs_segment segment;
    gs_host_file file;
    if (!gs_host_find_segment(loaded_from, &segment) || !gs_host_file_open(segment.path, segment.load_bias, &file))
        return gs_is_vendors_kernel(kernel);
    bool is_wrapper = loaded_from - file.wrappers < file.wrappers_bytes;
    bool answer = is_wrapper && is_vendors_wrapper(&file, segment.load_bias, loaded_from, kernel);
    gs_host_file_close(&file);
    return is_wrapper ? answer : gs_is_vendors_kernel(kernel);
}

#include "cuda/kernels/jit.h"

#include <stdlib.h>
#include <string.h>

#include "cache/cache.h"

typedef struct {
    CUjit_option names[5];
    void *values[5];
    unsigned count;
} jit_options;

static void add_option(jit_options *options, CUjit_option name, uintptr_t value)
{
    options->names[options->count] = name;
    options->values[options->count++] = (void *)value;
}

static jit_options options_of(const gs_twin_source *source)
{
    jit_options options = {0};
    if (source->optimisation_level >= 0)
        add_option(&options, CU_JIT_OPTIMIZATION_LEVEL, (uintptr_t)source->optimisation_level);
    if (source->max_registers)
        add_option(&options, CU_JIT_MAX_REGISTERS, source->max_registers);
    if (source->bypasses_l1)
        add_option(&options, CU_JIT_CACHE_MODE, CU_JIT_CACHE_OPTION_CG);
    return options;
}

/* The linker is the one part of the driver that hands machine code back. */
static bool link_alone(gs_twin_source *source, jit_options *options)
{
    CUlinkState state;
    void *cubin = NULL;
    size_t size_bytes = 0;
    if (gs_driver.cuLinkCreate_v2(options->count, options->names, options->values, &state) != CUDA_SUCCESS)
        return false;
    if (gs_driver.cuLinkAddData_v2(state, CU_JIT_INPUT_PTX, source->ptx.bytes, source->ptx.length + 1, "twin", 0, NULL,
                                   NULL) == CUDA_SUCCESS &&
        gs_driver.cuLinkComplete(state, &cubin, &size_bytes) == CUDA_SUCCESS)
        gs_text_append(&source->cubin, cubin, size_bytes);
    gs_driver.cuLinkDestroy(state);
    return source->cubin.length && !source->cubin.failed;
}

/* Code that is compiled to be linked loses setmaxnreg, and the program's own calls need more stack. */
static bool links_unchanged(const gs_twin_source *source)
{
    return !strstr(source->ptx.bytes, "setmaxnreg") && !gs_twin_has_program_functions(source->ptx.bytes);
}

static bool obtain(gs_twin_source *source, unsigned capability, bool may_compile)
{
    if (!links_unchanged(source))
        return false;
    jit_options options = options_of(source);
    int driver_version = 0;
    gs_driver.cuDriverGetVersion(&driver_version);
    gs_text key = {0};
    gs_text_printf(&key, "cubin from driver %d for sm_%u", driver_version, capability);
    for (unsigned i = 0; i < options.count; i++)
        gs_text_printf(&key, ", %d=%p", (int)options.names[i], options.values[i]);
    gs_text_append(&key, source->ptx.bytes, source->ptx.length);
    bool is_compiled = !key.failed && gs_cache_get(gs_bytes_of(&key), &source->cubin);
    if (!is_compiled && !key.failed && may_compile && (is_compiled = link_alone(source, &options)))
        gs_cache_put(gs_bytes_of(&key), gs_bytes_of(&source->cubin), GS_CACHE_BYTES);
    gs_text_release(&key);
    if (!is_compiled)
        gs_text_release(&source->cubin);
    return is_compiled;
}

bool gs_jit_find(gs_twin_source *source, unsigned capability)
{
    return obtain(source, capability, false);
}

bool gs_jit_compile(gs_twin_source *source, unsigned capability)
{
    return obtain(source, capability, true);
}

static bool driver_has_cache(void)
{
    const char *is_disabled = getenv("CUDA_CACHE_DISABLE");
    return !is_disabled || strcmp(is_disabled, "1") != 0;
}

CUresult gs_jit_load(gs_twin_source *source, unsigned capability, CUmodule *module, gs_skip_reason *obstacle)
{
    if (!source->cubin.length && !driver_has_cache())
        gs_jit_compile(source, capability);
    if (source->cubin.length && gs_driver.cuModuleLoadData(module, source->cubin.bytes) == CUDA_SUCCESS)
        return CUDA_SUCCESS;
    char log[sizeof obstacle->reason.message] = "";
    jit_options options = options_of(source);
    add_option(&options, CU_JIT_ERROR_LOG_BUFFER, (uintptr_t)log);
    add_option(&options, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, sizeof log - 1);
    CUresult result =
        gs_driver.cuModuleLoadDataEx(module, source->ptx.bytes, options.count, options.names, options.values);
    if (result != CUDA_SUCCESS) {
        *module = NULL;
        gs_fail(&obstacle->reason, "the driver refused its checked form with error %d%s%.*s", (int)result,
                log[0] ? ": " : "", (int)strcspn(log, "\n"), log);
    }
    return result;
}

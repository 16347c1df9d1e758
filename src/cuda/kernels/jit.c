#include "cuda/kernels/jit.h"

#include <stdlib.h>
#include <string.h>

#include "cache/cache.h"
#include "instrument/ptx/rewrite.h"
#include "runtime/clock.h"

typedef struct {
    CUjit_option names[6];
    void *values[6];
    unsigned count;
} jit_options;

static _Atomic uint64_t waited_ns;

static void add_option(jit_options *options, CUjit_option name, uintptr_t value)
{
    options->names[options->count] = name;
    options->values[options->count++] = (void *)value;
}

static jit_options options_of(const gs_twin_code *code)
{
    jit_options options = {0};
    if (code->optimisation_level >= 0)
        add_option(&options, CU_JIT_OPTIMIZATION_LEVEL, (uintptr_t)code->optimisation_level);
    if (code->max_registers)
        add_option(&options, CU_JIT_MAX_REGISTERS, code->max_registers);
    if (code->target)
        add_option(&options, CU_JIT_TARGET, code->target);
    if (code->bypasses_l1)
        add_option(&options, CU_JIT_CACHE_MODE, CU_JIT_CACHE_OPTION_CG);
    return options;
}

/* The linker is the one part of the driver that hands machine code back. */
static bool link_alone(gs_twin_code *code, jit_options *options)
{
    CUlinkState state;
    void *cubin = NULL;
    size_t size_bytes = 0;
    if (gs_driver.cuLinkCreate_v2(options->count, options->names, options->values, &state) != CUDA_SUCCESS)
        return false;
    if (gs_driver.cuLinkAddData_v2(state, CU_JIT_INPUT_PTX, code->ptx.bytes, code->ptx.length + 1,
                                   code->is_original ? "original" : "twin", 0, NULL, NULL) == CUDA_SUCCESS &&
        gs_driver.cuLinkComplete(state, &cubin, &size_bytes) == CUDA_SUCCESS)
        gs_text_append(&code->cubin, cubin, size_bytes);
    gs_driver.cuLinkDestroy(state);
    return code->cubin.length && !code->cubin.failed;
}

/* Whether the linker gives the same code as a load would. It drops setmaxnreg, and its calls need more stack. */
static bool links_unchanged(const gs_twin_code *code)
{
    return !strstr(code->ptx.bytes, "setmaxnreg") && !gs_twin_has_program_functions(code->ptx.bytes);
}

static bool obtain(gs_twin_code *code, unsigned capability, bool may_compile)
{
    if (code->cubin.length)
        return true;
    if (!code->is_original && !links_unchanged(code))
        return false;
    jit_options options = options_of(code);
    int driver_version = 0;
    gs_driver.cuDriverGetVersion(&driver_version);
    gs_text key = {0};
    gs_text_printf(&key, "cubin from driver %d for sm_%u", driver_version, capability);
    for (unsigned i = 0; i < options.count; i++)
        gs_text_printf(&key, ", %d=%p", (int)options.names[i], options.values[i]);
    gs_text_append(&key, code->ptx.bytes, code->ptx.length);
    bool is_compiled = !key.failed && gs_cache_get(gs_bytes_of(&key), &code->cubin);
    if (!is_compiled && !key.failed && may_compile && (is_compiled = link_alone(code, &options)))
        gs_cache_put(gs_bytes_of(&key), gs_bytes_of(&code->cubin), GS_CACHE_BYTES);
    gs_text_release(&key);
    if (!is_compiled)
        gs_text_release(&code->cubin);
    return is_compiled;
}

bool gs_jit_find(gs_twin_code *code, unsigned capability)
{
    return obtain(code, capability, false);
}

bool gs_jit_compile(gs_twin_code *code, unsigned capability)
{
    return obtain(code, capability, true);
}

static bool driver_has_cache(void)
{
    const char *is_disabled = getenv("CUDA_CACHE_DISABLE");
    return !is_disabled || strcmp(is_disabled, "1") != 0;
}

CUresult gs_jit_load(gs_twin_code *code, unsigned capability, CUmodule *module, gs_skip_reason *skip)
{
    bool has_only_ptx = !code->cubin.length;
    uint64_t start_us = gs_thread_cpu_us();
    if (has_only_ptx && !driver_has_cache())
        gs_jit_compile(code, capability);
    CUresult result =
        code->cubin.length ? gs_driver.cuModuleLoadData(module, code->cubin.bytes) : CUDA_ERROR_INVALID_IMAGE;
    char log[sizeof skip->reason.message] = "";
    if (result != CUDA_SUCCESS && code->ptx.length) {
        jit_options options = options_of(code);
        add_option(&options, CU_JIT_ERROR_LOG_BUFFER, (uintptr_t)log);
        add_option(&options, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, sizeof log - 1);
        result = gs_driver.cuModuleLoadDataEx(module, code->ptx.bytes, options.count, options.names, options.values);
    }
    if (result != CUDA_SUCCESS) {
        *module = NULL;
        gs_fail(&skip->reason, "the driver refused its checked form with error %d%s%.*s", (int)result,
                log[0] ? ": " : "", (int)strcspn(log, "\n"), log);
    }
    waited_ns += has_only_ptx ? 1000 * (gs_thread_cpu_us() - start_us) : 0;
    return result;
}

uint64_t gs_jit_waited_ns(void)
{
    return waited_ns;
}

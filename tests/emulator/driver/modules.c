/* Modules and libraries. Only their PTX is used, never their machine code. */
#include "driver/modules.h"

#include <stdlib.h>
#include <string.h>

#include "binary/jump_table.h"
#include "device/memory.h"
#include "device/numbers.h"

enum { REGISTERS_PER_THREAD = 32, BLOCKS_PER_MULTIPROCESSOR = 32, RESERVED_SHARED_BYTES = 1024, WARP_THREADS = 32 };

/* A CUlibrary is one of these too. */
struct CUmod_st {
    vm_module *code;
    gs_string_map functions;
};

CUresult cuModuleLoadData(CUmodule *module, const void *loaded)
{
    IN_CONTEXT();
    gs_image image;
    gs_ptx_source source;
    gs_problem problem = {"it has only machine code"};
    if (!gs_image_measure(loaded, &image, &problem) ||
        gs_image_ptx_for_device(image, CAPABILITY, &source, &problem) != GS_PTX_FOUND)
        vm_stop("a module has no PTX that can be run: %s", problem.message);
    *module = vm_zeroed(1, sizeof **module);
    (*module)->code = vm_module_load(source.text, source.length);
    gs_ptx_source_release(&source);
    gs_image_each_function_number(image, CAPABILITY, vm_module_number_function, (*module)->code);
    return CUDA_SUCCESS;
}

/* The options are for a compiler, and there is none. */
CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *names, void **values)
{
    return count && (!names || !values) ? CUDA_ERROR_INVALID_VALUE : cuModuleLoadData(module, image);
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *names, void **values, unsigned count,
                           CUlibraryOption *library_names, void **library_values, unsigned library_count)
{
    if (library_count && (!library_names || !library_values))
        return CUDA_ERROR_INVALID_VALUE;
    return cuModuleLoadDataEx((CUmodule *)library, image, count, names, values);
}

CUresult cuModuleUnload(CUmodule module)
{
    LOCKED();
    vm_module_unload(module->code);
    free(module);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    *mode = CU_MODULE_LAZY_LOADING;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size_bytes, CUmodule module, const char *name)
{
    const vm_object *variable = vm_module_variable(module->code, name);
    if (variable && address)
        *address = variable->base;
    if (variable && size_bytes)
        *size_bytes = variable->size_bytes;
    return variable ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size_bytes, CUlibrary library, const char *name)
{
    return cuModuleGetGlobal(address, size_bytes, (CUmodule)library, name);
}

CUresult cuLibraryGetManaged(CUdeviceptr *address, size_t *size_bytes, CUlibrary library, const char *name)
{
    IN_CONTEXT();
    const vm_object *variable = vm_module_variable(((CUmodule)library)->code, name);
    bool is_managed = variable && vm_memory_find(variable->base)->kind == VM_MANAGED;
    return is_managed ? cuLibraryGetGlobal(address, size_bytes, library, name) : CUDA_ERROR_NOT_FOUND;
}

static uint32_t max_threads_of(const gs_ptx_function *kernel)
{
    GS_EACH (const gs_ptx_tuning, tuning, kernel->tunings) {
        if (strcmp(tuning->name, ".maxntid") != 0 && strcmp(tuning->name, ".reqntid") != 0)
            continue;
        uint32_t threads = 1;
        for (char *rest = (char *)tuning->arguments; *rest; rest += strspn(rest, ", \t"))
            threads *= (uint32_t)strtoul(rest, &rest, 0);
        return threads;
    }
    return THREADS_PER_BLOCK;
}

CUresult cuModuleGetFunction(CUfunction *handle, CUmodule module, const char *name)
{
    IN_CONTEXT();
    vm_kernel *code = vm_kernel_named(module->code, name);
    if (!code)
        return CUDA_ERROR_NOT_FOUND;
    gs_string_map_item *entry = gs_string_map_entry_at(&module->code->arena, &module->functions, code);
    if (!entry->value) {
        function *added = entry->value = GS_NEW(&module->code->arena, function, 1);
        *added = (function){added, added, code, max_threads_of(code->routines.items[0]->function),
                            USUAL_SHARED_BYTES - code->static_shared_bytes};
    }
    *handle = (CUfunction) & ((function *)entry->value)->as_function;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule module)
{
    *count = 0;
    GS_EACH (gs_ptx_function *, each, module->code->ir->functions)
        *count += (*each)->is_kernel && (*each)->has_body;
    return CUDA_SUCCESS;
}

CUresult cuModuleEnumerateFunctions(CUfunction *handles, unsigned room, CUmodule module)
{
    GS_EACH (gs_ptx_function *, each, module->code->ir->functions)
        if ((*each)->is_kernel && (*each)->has_body && room &&
            cuModuleGetFunction(handles++, module, (*each)->name) == CUDA_SUCCESS)
            room--;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction handle)
{
    *name = function_behind(handle)->code->routines.items[0]->function->name;
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
    CUfunction handle = NULL;
    CUresult result = cuModuleGetFunction(&handle, (CUmodule)library, name);
    if (result == CUDA_SUCCESS)
        *kernel = (CUkernel)&function_behind(handle)->as_kernel;
    return result;
}

CUresult cuKernelGetFunction(CUfunction *handle, CUkernel kernel)
{
    *handle = (CUfunction)&function_behind(kernel)->as_function;
    return CUDA_SUCCESS;
}

static uint32_t local_bytes(const vm_kernel *kernel)
{
    uint64_t total = 0;
    GS_EACH (vm_routine *, routine, kernel->routines)
        GS_EACH (const vm_slot, slot, (*routine)->slots)
            total += slot->variable->space == GS_PTX_LOCAL ? slot->variable->size_bytes : 0;
    return (uint32_t)total;
}

static uint32_t value_of(const function *subject, CUfunction_attribute attribute)
{
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return subject->max_threads;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        return subject->code->static_shared_bytes;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return subject->max_dynamic_shared_bytes;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        return local_bytes(subject->code);
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return REGISTERS_PER_THREAD;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
        return subject->code->module->ir->architecture;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return (uint32_t)CU_SHAREDMEM_CARVEOUT_DEFAULT;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
        return 0;
    default:
        vm_stop("unknown function attribute %d", (int)attribute);
    }
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle)
{
    IN_CONTEXT();
    *value = (int)value_of(function_behind(handle), attribute);
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value)
{
    IN_CONTEXT();
    function *subject = function_behind(handle);
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        vm_stop("setting function attribute %d is not modelled", (int)attribute);
    if ((uint32_t)value > MOST_SHARED_BYTES - subject->code->static_shared_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    subject->max_dynamic_shared_bytes = (uint32_t)value;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetCacheConfig(CUfunction handle, CUfunc_cache config)
{
    return handle && config <= CU_FUNC_CACHE_PREFER_EQUAL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

uint32_t resident_blocks(const function *subject, uint32_t threads, size_t dynamic_shared_bytes)
{
    uint64_t by_threads = THREADS_PER_MULTIPROCESSOR / vm_round_up(threads, WARP_THREADS);
    uint64_t by_memory = (MOST_SHARED_BYTES + RESERVED_SHARED_BYTES) /
                         (subject->code->static_shared_bytes + dynamic_shared_bytes + RESERVED_SHARED_BYTES);
    uint64_t blocks = by_threads < by_memory ? by_threads : by_memory;
    return blocks < BLOCKS_PER_MULTIPROCESSOR ? (uint32_t)blocks : BLOCKS_PER_MULTIPROCESSOR;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction handle, int threads, size_t dynamic_bytes)
{
    if (threads <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    *blocks = (int)resident_blocks(function_behind(handle), (uint32_t)threads, dynamic_bytes);
    return CUDA_SUCCESS;
}

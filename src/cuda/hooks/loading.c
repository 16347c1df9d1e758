/* Calls that load or unload modules and libraries, or that find things in them. */
#include "cuda/context/unseen_modules.h"
#include "cuda/hooks/hook.h"
#include "cuda/kernels/kernel_table.h"
#include "cuda/memory/memory.h"
#include "cuda/teardown.h"

static bool succeeded(CUresult result)
{
    return result == CUDA_SUCCESS && gs_checking();
}

static CUresult note_module(CUresult result, const CUmodule *module, const void *image, gs_jit_options options)
{
    if (succeeded(result))
        gs_modules_add_image(*module, false, image, options);
    return result;
}

GS_EXPORT CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    gs_driver_open();
    return note_module(gs_driver.cuModuleLoadData(module, image), module, image, (gs_jit_options){0});
}

GS_EXPORT CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image)
{
    gs_driver_open();
    return note_module(gs_driver.cuModuleLoadFatBinary(module, image), module, image, (gs_jit_options){0});
}

GS_EXPORT CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *names,
                                      void **values)
{
    gs_driver_open();
    return note_module(gs_driver.cuModuleLoadDataEx(module, image, count, names, values), module, image,
                       (gs_jit_options){count, names, values});
}

GS_EXPORT CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    gs_driver_open();
    CUresult result = gs_driver.cuModuleLoad(module, path);
    if (succeeded(result))
        gs_modules_add_file(*module, false, path, (gs_jit_options){0});
    return result;
}

GS_EXPORT CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *names, void **values,
                                     unsigned count, CUlibraryOption *library_names, void **library_values,
                                     unsigned library_count)
{
    gs_driver_open();
    CUresult result =
        gs_driver.cuLibraryLoadData(library, image, names, values, count, library_names, library_values, library_count);
    if (succeeded(result))
        gs_modules_add_image(*library, true, image, (gs_jit_options){count, names, values});
    return result;
}

GS_EXPORT CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *names, void **values,
                                         unsigned count, CUlibraryOption *library_names, void **library_values,
                                         unsigned library_count)
{
    gs_driver_open();
    CUresult result = gs_driver.cuLibraryLoadFromFile(library, path, names, values, count, library_names,
                                                      library_values, library_count);
    if (succeeded(result))
        gs_modules_add_file(*library, true, path, (gs_jit_options){count, names, values});
    return result;
}

GS_EXPORT CUresult cuModuleUnload(CUmodule module)
{
    if (gs_checking())
        gs_teardown_module(module);
    return gs_driver.cuModuleUnload(module);
}

GS_EXPORT CUresult cuLibraryUnload(CUlibrary library)
{
    if (gs_checking())
        gs_teardown_module(library);
    return gs_driver.cuLibraryUnload(library);
}

GS_EXPORT CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library)
{
    gs_driver_open();
    CUresult result = gs_driver.cuLibraryGetModule(module, library);
    if (succeeded(result))
        gs_modules_add_view(*module, library);
    return result;
}

GS_EXPORT CUresult cuFuncGetModule(CUmodule *module, CUfunction handle)
{
    gs_driver_open();
    CUresult result = gs_driver.cuFuncGetModule(module, handle);
    bool is_kernel;
    const gs_function *function = succeeded(result) ? gs_modules_find_function(handle, &is_kernel) : NULL;
    if (function && function->module->is_library)
        gs_modules_add_view(*module, function->module->handle);
    return result;
}

GS_EXPORT CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    gs_driver_open();
    CUresult result = gs_driver.cuModuleGetFunction(function, module, name);
    if (succeeded(result)) {
        gs_unseen_module_adopt(module, name);
        gs_modules_add_function(*function, module, name);
        gs_kernel_preload(*function);
    }
    return result;
}

GS_EXPORT CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
    gs_driver_open();
    CUresult result = gs_driver.cuLibraryGetKernel(kernel, library, name);
    CUmoduleLoadingMode mode;
    if (succeeded(result)) {
        gs_modules_add_function(*kernel, library, name);
        if (gs_driver.cuModuleGetLoadingMode(&mode) == CUDA_SUCCESS && mode == CU_MODULE_EAGER_LOADING)
            gs_kernel_preload(*kernel);
    }
    return result;
}

GS_EXPORT CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned room, CUmodule module)
{
    gs_driver_open();
    CUresult result = gs_driver.cuModuleEnumerateFunctions(functions, room, module);
    unsigned count = 0;
    if (succeeded(result))
        gs_driver.cuModuleGetFunctionCount(&count, module);
    const char *name;
    for (unsigned i = 0; i < count && i < room; i++)
        if (gs_driver.cuFuncGetName(&name, functions[i]) == CUDA_SUCCESS)
            gs_modules_add_function(functions[i], module, name);
    return result;
}

GS_EXPORT CUresult cuLibraryEnumerateKernels(CUkernel *kernels, unsigned room, CUlibrary library)
{
    gs_driver_open();
    CUresult result = gs_driver.cuLibraryEnumerateKernels(kernels, room, library);
    unsigned count = 0;
    if (succeeded(result))
        gs_driver.cuLibraryGetKernelCount(&count, library);
    const char *name;
    for (unsigned i = 0; i < count && i < room; i++)
        if (gs_driver.cuKernelGetName(&name, kernels[i]) == CUDA_SUCCESS)
            gs_modules_add_function(kernels[i], library, name);
    return result;
}

/* The program may pass NULL for the address or the size, but recording the object needs both. */
#define VARIABLE_HOOK(name, type, owner)                                                                               \
    GS_EXPORT CUresult name(CUdeviceptr *address, size_t *size_bytes, type container, const char *variable)            \
    {                                                                                                                  \
        gs_driver_open();                                                                                              \
        size_t own_size_bytes;                                                                                         \
        if (address && !size_bytes)                                                                                    \
            size_bytes = &own_size_bytes;                                                                              \
        CUresult result = gs_driver.name(address, size_bytes, container, variable);                                    \
        if (address && succeeded(result))                                                                              \
            gs_memory_note(GS_OBJECT_VARIABLE, *address, *size_bytes, owner);                                          \
        return result;                                                                                                 \
    }

VARIABLE_HOOK(cuModuleGetGlobal_v2, CUmodule, gs_modules_owner(container))
VARIABLE_HOOK(cuLibraryGetGlobal, CUlibrary, container)
VARIABLE_HOOK(cuLibraryGetManaged, CUlibrary, container)

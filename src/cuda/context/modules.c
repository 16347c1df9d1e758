#include "cuda/context/modules.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "cuda/driver/static_vendors.h"
#include "cuda/driver/vendors.h"
#include "runtime/host.h"
#include "runtime/hot_memory.h"
#include "runtime/memo.h"
#include "runtime/striped_lock.h"

/* What a CUlibrary, CUmodule, CUkernel or CUfunction stands for. */
typedef struct {
    gs_module *module;
    gs_function *function; /* NULL for the first two */
    CUcontext context;     /* NULL for handles that belong to no context */
} meaning;

static gs_striped_lock lock = {.rank = GS_RANK_MODULES};
static gs_map modules, meanings; /* both by handle */
static _Atomic uint64_t last_serial;

static CUcontext current_context(void)
{
    CUcontext context = NULL;
    gs_driver.cuCtxGetCurrent(&context);
    return context;
}

static meaning *meaning_of(const void *handle)
{
    return gs_map_get(&meanings, (uintptr_t)handle);
}

static void define(const void *handle, meaning value)
{
    meaning *entry = meaning_of(handle);
    if (entry)
        gs_memo_forget();
    else
        entry = malloc(sizeof *entry);
    if (entry && gs_map_put(&meanings, (uintptr_t)handle, entry))
        *entry = value;
    else
        free(entry);
}

static void keep_problem(gs_module *module, const gs_problem *problem)
{
    module->image = (gs_image){0};
    module->problem = malloc(sizeof *problem);
    if (module->problem)
        *module->problem = *problem;
}

/* The program may reuse its buffer as soon as the driver returns, unless that is a constant. */
static bool keep_image(gs_module *module, const void *loaded, gs_problem *problem)
{
    gs_image *image = &module->image;
    if (!gs_image_measure(loaded, image, problem))
        return false;
    gs_segment segment;
    if (gs_host_find_segment((uintptr_t)image->bytes, &segment) && !segment.is_writable &&
        image->size <= segment.end - (uintptr_t)image->bytes)
        return true;
    unsigned char *copy = malloc(image->size);
    if (!copy)
        return gs_fail(problem, "there was no memory for a copy of it");
    image->bytes = memcpy(copy, image->bytes, image->size);
    module->owns_image = true;
    return true;
}

static bool keep_file(gs_module *module, const char *path, gs_problem *problem)
{
    FILE *file = fopen(path, "rbe");
    struct stat status;
    size_t size = file && fstat(fileno(file), &status) == 0 ? (size_t)status.st_size : 0;
    unsigned char *bytes = size ? malloc(size) : NULL;
    module->owns_image = bytes && fread(bytes, 1, size, file) == size;
    if (file)
        (void)fclose(file);
    if (!module->owns_image) {
        free(bytes);
        return gs_fail(problem, "%s could not be read", path);
    }
    module->image = (gs_image){.bytes = bytes, .size = size};
    return true;
}

static void keep_options(gs_module *module, gs_jit_options options)
{
    module->optimisation_level = -1;
    for (unsigned i = 0; i < options.count; i++) {
        unsigned value = (unsigned)(uintptr_t)options.values[i];
        if (options.names[i] == CU_JIT_OPTIMIZATION_LEVEL)
            module->optimisation_level = (int)value;
        else if (options.names[i] == CU_JIT_MAX_REGISTERS)
            module->max_registers = value;
        else if (options.names[i] == CU_JIT_CACHE_MODE)
            module->bypasses_l1 = value == CU_JIT_CACHE_OPTION_CG;
    }
}

static gs_module *make(void *handle, bool is_library, gs_jit_options options)
{
    gs_module *module = calloc(1, sizeof *module);
    if (module) {
        module->handle = handle;
        module->is_library = is_library;
        module->context = is_library ? NULL : current_context();
        keep_options(module, options);
    }
    return module;
}

static void publish(gs_module *module)
{
    gs_lock_to_write(&lock);
    module->serial = ++last_serial;
    if (gs_map_put(&modules, (uintptr_t)module->handle, module))
        define(module->handle, (meaning){.module = module, .context = module->context});
    else
        gs_module_release(module);
    gs_unlock(&lock);
}

static void add(void *handle, bool is_library, const void *image, const char *path, gs_jit_options options)
{
    int saved_errno = errno;
    gs_module *module = make(handle, is_library, options);
    if (module) {
        gs_problem problem;
        module->loaded_from = (uintptr_t)image;
        module->is_vendors = gs_is_vendors_image(image);
        if (!module->is_vendors && !(path ? keep_file(module, path, &problem) : keep_image(module, image, &problem)))
            keep_problem(module, &problem);
        publish(module);
    }
    errno = saved_errno;
}

void gs_modules_add_image(void *handle, bool is_library, const void *image, gs_jit_options options)
{
    add(handle, is_library, image, NULL, options);
}

void gs_modules_add_file(void *handle, bool is_library, const char *path, gs_jit_options options)
{
    add(handle, is_library, NULL, path, options);
}

void gs_modules_add_without_image(CUmodule handle, const char *problem)
{
    gs_module *module = make(handle, false, (gs_jit_options){0});
    if (!module)
        return;
    module->is_vendors = !problem;
    if (problem) {
        gs_problem kept;
        gs_fail(&kept, "%s", problem);
        keep_problem(module, &kept);
    }
    publish(module);
}

bool gs_modules_know(const void *handle)
{
    gs_lock_to_read(&lock);
    bool is_known = meaning_of(handle) != NULL;
    gs_unlock(&lock);
    return is_known;
}

uint64_t gs_modules_last_serial(void)
{
    return last_serial;
}

bool gs_modules_any(CUcontext context, bool test(gs_module *module, const void *argument), const void *argument)
{
    bool is_found = false;
    gs_lock_to_read(&lock);
    for (size_t i = 0; !is_found && i < modules.capacity; i++) {
        gs_module *module = modules.entries[i].value;
        is_found = module && (!module->context || module->context == context) && test(module, argument);
    }
    gs_unlock(&lock);
    return is_found;
}

/* Records `handle` as the current context's instance of `general`. */
static void add_instance(const void *handle, const void *general)
{
    CUcontext context = current_context();
    gs_lock_to_write(&lock);
    const meaning *known = meaning_of(general);
    const meaning *own = meaning_of(handle);
    if (known && !(own && own->module == known->module && own->function == known->function && own->context == context))
        define(handle, (meaning){known->module, known->function, context});
    gs_unlock(&lock);
}

void gs_modules_add_view(CUmodule view, CUlibrary library)
{
    add_instance(view, library);
}

/* Libraries repeat this at each launch, so a known instance takes no lock. */
void gs_modules_add_instance(CUfunction instance, CUkernel kernel)
{
    bool is_kernel;
    const gs_function *known = gs_modules_find_function(instance, &is_kernel);
    if (!known || known != gs_modules_find_function(kernel, &is_kernel))
        add_instance(instance, kernel);
}

const void *gs_modules_owner(CUmodule handle)
{
    gs_lock_to_write(&lock);
    const meaning *known = meaning_of(handle);
    const void *owner = known ? known->module->handle : handle;
    gs_unlock(&lock);
    return owner;
}

bool gs_module_has_image(const gs_module *module, gs_problem *problem)
{
    gs_segment segment;
    if (!module->image.bytes)
        return gs_fail(problem, "%s", module->problem ? module->problem->message : "out of memory");
    return module->owns_image || gs_host_find_segment((uintptr_t)module->image.bytes, &segment) ||
           gs_fail(problem, "the library that held it was closed");
}

bool gs_function_is_vendors(const gs_function *function)
{
    gs_module *module = function->module;
    /* Linking with -rdc puts a library's kernels into one module with the program's. */
    if (module->image.units && module->image.units[0] && gs_is_vendors_kernel(function->name))
        return true;
    if (!module->origin_is_known && !module->is_vendors && gs_is_vendors_unit(module->loaded_from, function->name))
        module->is_vendors = true;
    module->origin_is_known = true;
    return module->is_vendors;
}

bool gs_module_variable(const gs_module *module, const char *name, CUdeviceptr *address, size_t *size_bytes)
{
    if (!module->is_library)
        return gs_driver.cuModuleGetGlobal_v2(address, size_bytes, module->handle, name) == CUDA_SUCCESS;
    return gs_driver.cuLibraryGetManaged(address, size_bytes, module->handle, name) == CUDA_SUCCESS ||
           gs_driver.cuLibraryGetGlobal(address, size_bytes, module->handle, name) == CUDA_SUCCESS;
}

static void release_function(gs_function *function)
{
    gs_hot_free(function, sizeof *function + strlen(function->name) + 1);
}

static gs_function *function_named(gs_module *module, const char *name)
{
    size_t length = strlen(name);
    uint64_t hash = gs_hash_bytes(name, length);
    gs_function *function = gs_map_get(&module->functions, hash);
    if (function)
        return strcmp(function->name, name) == 0 ? function : NULL;
    function = gs_hot_alloc(sizeof *function + length + 1);
    if (!function)
        return NULL;
    function->module = module;
    memcpy(function->name, name, length + 1);
    if (gs_map_put(&module->functions, hash, function))
        return function;
    release_function(function);
    return NULL;
}

void gs_modules_add_function(void *handle, void *container, const char *name)
{
    gs_lock_to_write(&lock);
    const meaning *known = meaning_of(container);
    if (known)
        define(handle, (meaning){known->module, function_named(known->module, name), known->context});
    gs_unlock(&lock);
}

gs_function *gs_modules_find_function(const void *handle, bool *is_kernel)
{
    const uintptr_t kernel_bit = 1;
    uintptr_t answer = gs_memo_get(&meanings, handle);
    if (!answer) {
        gs_lock_to_read(&lock);
        const meaning *known = meaning_of(handle);
        answer = known ? (uintptr_t)known->function | (known->context ? 0 : kernel_bit) : 0;
        gs_memo_put(&meanings, handle, answer);
        gs_unlock(&lock);
    }
    *is_kernel = answer & kernel_bit;
    return (gs_function *)(answer & ~kernel_bit);
}

static bool take_meaning(void *value, void *module_or_context)
{
    meaning *entry = value;
    bool matches = (void *)entry->module == module_or_context || (void *)entry->context == module_or_context;
    if (matches)
        free(entry);
    return matches;
}

gs_module *gs_modules_detach(const void *handle)
{
    gs_lock_to_write(&lock);
    gs_memo_forget();
    gs_module *module = gs_map_remove(&modules, (uintptr_t)handle);
    if (module)
        gs_map_sweep(&meanings, take_meaning, module);
    gs_unlock(&lock);
    return module;
}

static bool take_function(void *function, void *unused)
{
    (void)unused;
    release_function(function);
    return true;
}

void gs_module_release(gs_module *module)
{
    gs_map_sweep(&module->functions, take_function, NULL);
    gs_map_release(&module->functions);
    if (module->owns_image)
        free((void *)module->image.bytes);
    free(module->problem);
    free(module);
}

static bool take_module(void *value, void *context)
{
    gs_module *module = value;
    bool matches = module->context == context;
    if (matches)
        gs_module_release(module);
    return matches;
}

void gs_modules_drop_context(CUcontext context)
{
    gs_lock_to_write(&lock);
    gs_memo_forget();
    gs_map_sweep(&meanings, take_meaning, context);
    gs_map_sweep(&modules, take_module, context);
    gs_unlock(&lock);
}

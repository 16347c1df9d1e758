#include "cuda/guard/signatures.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "runtime/lock.h"

enum { MAX_SIGNATURES = 1 << 16 };

static gs_mutex lock = GS_MUTEX(GS_RANK_SIGNATURES);
static gs_map by_contents;

static uint32_t read_parameters(void *handle, bool is_kernel, gs_parameter_place *places)
{
    uint32_t count = 0;
    size_t offset;
    size_t size_bytes;
    while (count < GS_MAX_PARAMETERS &&
           (is_kernel ? gs_driver.cuKernelGetParamInfo(handle, count, &offset, &size_bytes)
                      : gs_driver.cuFuncGetParamInfo(handle, count, &offset, &size_bytes)) == CUDA_SUCCESS)
        places[count++] = (gs_parameter_place){(uint32_t)offset, (uint32_t)size_bytes};
    return count;
}

static const gs_signature *intern(const char *name, const gs_parameter_place *places, uint32_t count)
{
    size_t places_bytes = count * sizeof *places;
    size_t name_bytes = strlen(name) + 1;
    uint64_t key = gs_hash_word(gs_hash_bytes(name, name_bytes)) ^ gs_hash_bytes(places, places_bytes);
    gs_mutex_lock(&lock);
    gs_signature *signature = gs_map_get(&by_contents, key);
    if (!signature && by_contents.count < MAX_SIGNATURES) {
        signature = malloc(sizeof *signature + places_bytes + name_bytes);
        if (signature && gs_map_put(&by_contents, key, signature)) {
            signature->parameter_count = count;
            memcpy(signature->parameters, places, places_bytes);
            signature->name = memcpy(&signature->parameters[count], name, name_bytes);
        } else {
            free(signature);
            signature = NULL;
        }
    }
    gs_mutex_unlock(&lock);
    return signature;
}

/* For a handle that gpusan did not see created. It could be reused at any time, so nothing can be cached, and its
 * parameters are not worth asking for at each launch. */
static const gs_signature *of_stranger(void *handle)
{
    const char *name = NULL;
    gs_parameter_place none;
    bool has_name = handle && (gs_driver.cuFuncGetName(&name, handle) == CUDA_SUCCESS ||
                               gs_driver.cuKernelGetName(&name, handle) == CUDA_SUCCESS);
    return has_name && name ? intern(name, &none, 0) : NULL;
}

__attribute__((noinline)) const gs_signature *gs_signature_read(void *handle, bool is_kernel, const char *name)
{
    gs_parameter_place places[GS_MAX_PARAMETERS];
    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    uint32_t count = read_parameters(handle, is_kernel, places);
    gs_driver_scope_leave(scope);
    return intern(name, places, count);
}

static const gs_signature *learn(void *handle, gs_function *function)
{
    bool is_kernel;
    gs_modules_find_function(handle, &is_kernel);
    const gs_signature *signature = gs_signature_read(handle, is_kernel, function->name);
    function->signature = signature;
    return signature;
}

const gs_signature *gs_signature_of(void *handle, gs_function *function)
{
    if (!function)
        return of_stranger(handle);
    const gs_signature *known = function->signature;
    return known ? known : learn(handle, function);
}

#include "runtime/registry.h"

#include <pthread.h>

#include "base/map.h"
#include "device/stop.h"

typedef struct symbol {
    struct binary *binary;
    const char *name;
    struct symbol *next_managed;
    void **managed_pointer; /* through which the host reaches a __managed__ variable */
} symbol;

typedef struct binary {
    const void *wrapper;
    CUlibrary library;
    symbol *managed;
} binary;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gs_map symbols;

static symbol *add_symbol(binary *owner, const void *on_host, const char *name)
{
    symbol *added = vm_zeroed(1, sizeof *added);
    *added = (symbol){.binary = owner, .name = name};
    if (!gs_map_put(&symbols, (uintptr_t)on_host, added))
        vm_stop("host memory ran out");
    return added;
}

static CUresult load(binary *wanted)
{
    CUresult result = CUDA_SUCCESS;
    pthread_mutex_lock(&lock);
    if (!wanted->library) {
        result = driver()->cuLibraryLoadData(&wanted->library, wanted->wrapper, NULL, NULL, 0, NULL, NULL, 0);
        for (const symbol *each = wanted->managed; each && result == CUDA_SUCCESS; each = each->next_managed)
            result =
                driver()->cuLibraryGetManaged((CUdeviceptr *)each->managed_pointer, NULL, wanted->library, each->name);
    }
    pthread_mutex_unlock(&lock);
    return result;
}

static const symbol *symbol_at(const void *on_host)
{
    const symbol *found = gs_map_get(&symbols, (uintptr_t)on_host);
    if (!found)
        vm_stop("no kernel or variable was registered at %p", on_host);
    return found;
}

CUresult registered_kernel(const void *stub, CUkernel *kernel)
{
    const symbol *found = symbol_at(stub);
    CUresult result = load(found->binary);
    return result ? result : driver()->cuLibraryGetKernel(kernel, found->binary->library, found->name);
}

CUresult registered_variable(const void *shadow, CUdeviceptr *address, size_t *size_bytes)
{
    const symbol *found = symbol_at(shadow);
    CUresult result = load(found->binary);
    return result ? result : driver()->cuLibraryGetGlobal(address, size_bytes, found->binary->library, found->name);
}

/* These leave out the last parameters that nvcc passes, which they do not need. */

FOR_NVCC(binary *__cudaRegisterFatBinary(const void *wrapper))
{
    binary *added = vm_zeroed(1, sizeof *added);
    added->wrapper = wrapper;
    return added;
}

FOR_NVCC(void __cudaRegisterFunction(binary *owner, const void *stub, const char *name))
{
    add_symbol(owner, stub, name);
}

FOR_NVCC(void __cudaRegisterVar(binary *owner, const void *shadow, const char *name))
{
    add_symbol(owner, shadow, name);
}

FOR_NVCC(void __cudaRegisterManagedVar(binary *owner, void **pointer, const char *name))
{
    symbol *added = add_symbol(owner, pointer, name);
    added->managed_pointer = pointer;
    added->next_managed = owner->managed;
    owner->managed = added;
}

FOR_NVCC(char __cudaInitModule(binary *wanted))
{
    return (char)(load(wanted) == CUDA_SUCCESS);
}

/* A binary needs no finishing, and stays loaded until the process ends. */
FOR_NVCC(void __cudaRegisterFatBinaryEnd(void))
{
}

FOR_NVCC(void __cudaUnregisterFatBinary(void))
{
}

/* Only the allocator's allocate method knows the size before rounding, so its object gets a virtual table of ours. */
#include "frameworks/torch.h"

#include <dlfcn.h>
#include <string.h>

#include "cuda/faults/process.h"
#include "cuda/objects/suballocations.h"
#include "runtime/host.h"
#include "runtime/lock.h"

/* A virtual table has the offset of its object and its type before it. Two destructors come before allocate. */
enum { TABLE_PREFIX = 2, ALLOCATE_SLOT = 2, MAX_SLOTS = 256 };

/* c10::DataPtr */
typedef struct {
    void *data, *deleter, *context;
    int8_t device_type, device_index;
} data_pointer;

typedef data_pointer allocator(void *self, size_t size_bytes);

static allocator *real_allocate;

static void *find_in_library(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    void *found = handle ? dlsym(handle, name) : NULL;
    if (handle)
        dlclose(handle);
    dlerror();
    return found;
}

/* RTLD_NEXT does not search the libraries that Python loads. */
void *gs_torch_find(gs_torch_function *function, const void *caller)
{
    if (function->address)
        return function->address;
    void *found = dlsym(RTLD_NEXT, function->name);
    Dl_info library;
    if (!found && dladdr(caller, &library))
        found = find_in_library(library.dli_fname, function->name);
    /* After a tail call, the caller may be any library. */
    function->address = found ? found : find_in_library("libtorch_cpu.so", function->name);
    return function->address;
}

static data_pointer allocate(void *self, size_t size_bytes)
{
    data_pointer result = real_allocate(self, size_bytes);
    if (gs_checking())
        gs_suballocations_trim((uintptr_t)result.data, size_bytes);
    return result;
}

static bool is_native_allocator(void *const *table)
{
    const char *const *type = table[-1];
    return type && strstr(type[1], "NativeCachingAllocator");
}

void gs_follow_torch(void)
{
    static gs_mutex lock = GS_MUTEX(GS_RANK_TORCH);
    static void *own_table[TABLE_PREFIX + MAX_SLOTS];
    void ***const *current = find_in_library("libc10_cuda.so", "_ZN3c104cuda20CUDACachingAllocator9allocatorE");
    void ***object = current ? *current : NULL;
    gs_segment segment;
    gs_mutex_lock(&lock);
    if (object && !real_allocate && is_native_allocator(*object) &&
        gs_host_find_segment((uintptr_t)*object, &segment)) {
        size_t bytes = segment.end - (uintptr_t)(*object - TABLE_PREFIX);
        memcpy(own_table, *object - TABLE_PREFIX, bytes < sizeof own_table ? bytes : sizeof own_table);
        real_allocate = (allocator *)(*object)[ALLOCATE_SLOT];
        own_table[TABLE_PREFIX + ALLOCATE_SLOT] = (void *)allocate;
        __atomic_store_n(object, own_table + TABLE_PREFIX, __ATOMIC_RELEASE);
    }
    gs_mutex_unlock(&lock);
}

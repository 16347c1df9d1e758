/* Only an allocator's allocate method knows the size before rounding, so its object gets a virtual table of ours. */
#include "frameworks/torch.h"

#include <dlfcn.h>
#include <string.h>

#include "base/map.h"
#include "cuda/faults/process.h"
#include "cuda/objects/suballocations.h"
#include "runtime/host.h"
#include "runtime/lock.h"

/* A virtual table has the offset of its object and its type before it. Two destructors come before allocate. */
enum { TABLE_PREFIX = 2, ALLOCATE_SLOT = 2, MAX_SLOTS = 256 };

typedef void deleter(void *context);

/* c10::DataPtr */
typedef struct {
    void *data;
    deleter *deleter;
    void *context;
    int8_t device_type, device_index;
} data_pointer;

typedef data_pointer allocator(void *self, size_t size_bytes);

typedef struct {
    allocator *real_allocate;
    void *table[TABLE_PREFIX + MAX_SLOTS];
} wrapping;

static gs_mutex lock = GS_MUTEX(GS_RANK_TORCH);
static wrapping device, pinned;
static gs_map pinned_blocks; /* by their deleter's context */
static _Atomic(deleter *) real_delete_pinned;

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
    if (function->was_sought)
        return function->address;
    void *found = dlsym(RTLD_NEXT, function->name);
    Dl_info library;
    if (!found && dladdr(caller, &library))
        found = find_in_library(library.dli_fname, function->name);
    /* After a tail call, the caller may be any library. */
    function->address = found ? found : find_in_library("libtorch_cpu.so", function->name);
    function->was_sought = true;
    return function->address;
}

static data_pointer allocate(void *self, size_t size_bytes)
{
    data_pointer result = device.real_allocate(self, size_bytes);
    if (gs_checking())
        gs_suballocations_trim((uintptr_t)result.data, size_bytes);
    return result;
}

static void delete_pinned(void *context)
{
    if (gs_checking()) {
        gs_mutex_lock(&lock);
        void *data = gs_map_remove(&pinned_blocks, (uintptr_t)context);
        gs_mutex_unlock(&lock);
        if (data)
            gs_suballocations_free((uintptr_t)data);
    }
    real_delete_pinned(context);
}

/* The pool of pinned memory tells no profiler, so its blocks get a deleter of ours. */
static data_pointer allocate_pinned(void *self, size_t size_bytes)
{
    data_pointer result = pinned.real_allocate(self, size_bytes);
    if (!result.data || !gs_checking())
        return result;
    gs_mutex_lock(&lock);
    bool is_followed = gs_map_put(&pinned_blocks, (uintptr_t)result.context, result.data);
    gs_mutex_unlock(&lock);
    if (is_followed) {
        real_delete_pinned = result.deleter;
        result.deleter = delete_pinned;
        gs_suballocations_add(GS_TORCH_POOL, (uintptr_t)result.data, size_bytes);
    }
    return result;
}

static bool has_type(void *const *table, const char *name)
{
    const char *const *type = table[-1];
    return type && strstr(type[1], name);
}

static void wrap(wrapping *own, void ***object, const char *type, allocator *replacement)
{
    gs_segment segment;
    gs_mutex_lock(&lock);
    if (object && !own->real_allocate && has_type(*object, type) &&
        gs_host_find_segment((uintptr_t)*object, &segment)) {
        size_t bytes = segment.end - (uintptr_t)(*object - TABLE_PREFIX);
        memcpy(own->table, *object - TABLE_PREFIX, bytes < sizeof own->table ? bytes : sizeof own->table);
        own->real_allocate = (allocator *)(*object)[ALLOCATE_SLOT];
        own->table[TABLE_PREFIX + ALLOCATE_SLOT] = (void *)replacement;
        __atomic_store_n(object, own->table + TABLE_PREFIX, __ATOMIC_RELEASE);
    }
    gs_mutex_unlock(&lock);
}

void gs_follow_torch(void)
{
    void ***const *current = find_in_library("libc10_cuda.so", "_ZN3c104cuda20CUDACachingAllocator9allocatorE");
    wrap(&device, current ? *current : NULL, "NativeCachingAllocator", allocate);
    void ***(*host_allocator_of)(int8_t) =
        (void ***(*)(int8_t))find_in_library("libtorch_cpu.so", "_ZN2at16getHostAllocatorEN3c1010DeviceTypeE");
    wrap(&pinned, host_allocator_of ? host_allocator_of(GS_TORCH_CUDA) : NULL, "CUDACachingHostAllocator",
         allocate_pinned);
}

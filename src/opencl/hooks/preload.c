/* For loaders with no layers. A program reaches the hooks by their exported names or through dlsym, and the first to
 * be called finds the loader. That is started first: if it then loads the layer, the layer's table is used instead. */
#include "opencl/hooks/preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "opencl/hooks/hook.h"

#define FIRST_CALL "clGetPlatformIDs"

typedef struct {
    const char *name;
    gs_any_function hook;
} hook_entry;

static const hook_entry hooks[] = {
#define GS_HOOK(name) {#name, (gs_any_function)(name)},
#define GS_CALL(name)
#include "opencl/driver/calls.def"
#undef GS_HOOK
#undef GS_CALL
};

static _Atomic(void *) opened_loader; /* the one that the program's dlsym calls were for, or the one in use */
static atomic_bool is_starting, is_preloaded;

static void *open_library_of(const void *function)
{
    Dl_info library;
    return function && dladdr(function, &library) ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static int note_loader_path(struct dl_phdr_info *library, size_t size, void *path)
{
    (void)size;
    return strncmp(basename(library->dlpi_name), "libOpenCL", strlen("libOpenCL")) == 0 &&
           snprintf(path, PATH_MAX, "%s", library->dlpi_name) < PATH_MAX;
}

/* A Python module's loader is not in the global scope, where RTLD_NEXT looks. */
static void *open_linked_loader(void)
{
    char path[PATH_MAX];
    void *loader = open_library_of(gs_real_dlsym()(RTLD_NEXT, FIRST_CALL));
    return loader || !dl_iterate_phdr(note_loader_path, path) ? loader : dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
}

static void start_loader(void)
{
    void *loader = opened_loader ? opened_loader : open_linked_loader();
    __typeof__(clGetPlatformIDs) *first_call = loader ? gs_real_dlsym()(loader, FIRST_CALL) : NULL;
    if (!first_call)
        return;
    opened_loader = loader;
    is_starting = true;
    first_call(0, NULL, &(cl_uint){0});
    is_starting = false;
    if (gs_cl_has_calls())
        return;
    loader = opened_loader;
    gs_cl_calls calls = {
#define GS_CALL(name) .name = (__typeof__(name) *)gs_real_dlsym()(loader, #name),
#define GS_HOOK(name) GS_CALL(name)
#include "opencl/driver/calls.def"
    };
    is_preloaded = true;
    gs_cl_use_calls(&calls);
}

bool gs_cl_enter(void)
{
    if (!gs_cl_has_calls()) {
        int saved_errno = errno;
        start_loader();
        (void)dlerror();
        errno = saved_errno;
    }
    return gs_cl_is_checking();
}

static const hook_entry *hook_named(const char *name)
{
    for (size_t i = 0; i < GS_COUNT_OF(hooks); i++)
        if (strcmp(hooks[i].name, name) == 0)
            return &hooks[i];
    return NULL;
}

/* Whether the hooks call, or will call, the library that this function is in. A wrapper that opens the real loader
 * when it is started gives way to it: else the hooks would call the wrapper, and the wrapper the hooks. */
static bool is_below_hooks(const void *function)
{
    void *library = open_library_of(function);
    bool is_loader = library && gs_real_dlsym()(library, FIRST_CALL);
    if (is_loader && !gs_cl_has_calls() && (!opened_loader || is_starting)) {
        opened_loader = library;
        return true;
    }
    if (library)
        dlclose(library);
    return is_loader && library == opened_loader && (is_preloaded || !gs_cl_has_calls());
}

static void *look_up(void *handle, const char *name)
{
    const hook_entry *entry = hook_named(name);
    void *found = gs_real_dlsym()(handle, name);
    /* The caller's default scope may have a loader that gpusan's has not. */
    void *loader = !found && handle == RTLD_DEFAULT ? open_linked_loader() : NULL;
    if (!found)
        found = gs_real_dlsym()(loader ? loader : handle, name);
    if (!found)
        return NULL;
    bool is_hooked = gs_sender_settings() && is_below_hooks(found);
    (void)dlerror();
    return entry && is_hooked ? (void *)entry->hook : found;
}

gs_dlsym_function *gs_cl_route_dlsym(const char *name)
{
    /* Loaders ask their drivers for this one. */
    if (strcmp(name, "clGetExtensionFunctionAddress") == 0)
        return NULL;
    return hook_named(name) || (is_starting && strcmp(name, FIRST_CALL) == 0) ? look_up : NULL;
}

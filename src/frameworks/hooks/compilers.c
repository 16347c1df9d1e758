/* A cubin that is compiled at run time holds its PTX only with -lineinfo, which changes none of its code.
 * A process can have several versions of a compiler, so each real function gets a hook of its own. */
#include "frameworks/hooks/compilers.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "cuda/driver/vendors.h"
#include "events/sender.h"
#include "runtime/host.h"

/* nvrtcCompileProgram and nvJitLinkCreate have this shape. */
typedef int compiler(void *subject, int count, const char *const *options);

enum { INTERNAL_ERROR = 6 }; /* in both libraries, a failure that no program retries */

static bool is_hooked(const char *name)
{
    static const char versioned[] = "__nvJitLinkCreate_";
    return strcmp(name, "nvrtcCompileProgram") == 0 || strcmp(name, "nvJitLinkCreate") == 0 ||
           strncmp(name, versioned, strlen(versioned)) == 0;
}

static bool rules_out_lines(const char *option)
{
    static const char *const names[] = {"lineinfo", "generate-line-info", "G", "g", "device-debug", "optix-ir"};
    for (size_t i = 0; option && i < GS_COUNT_OF(names); i++)
        if (strcmp(option + strspn(option, "-"), names[i]) == 0)
            return true;
    return !option;
}

/* The user cannot fix the kernels that NVIDIA's libraries compile for themselves. */
static bool wants_lines(const void *caller, int count, const char *const *options)
{
    const gs_settings *settings = gs_sender_settings();
    gs_segment segment;
    if (!settings || !settings->rewrite_kernels || count < 0 || (count && !options) ||
        (gs_host_find_segment((uintptr_t)caller, &segment) &&
         gs_is_vendors_call((gs_host_stack){&(gs_host_frame){.module = segment.path}, 1})))
        return false;
    for (int i = 0; i < count; i++)
        if (rules_out_lines(options[i]))
            return false;
    return true;
}

static int compile(compiler *real, const void *caller, void *subject, int count, const char *const *options)
{
    const char **longer =
        real && wants_lines(caller, count, options) ? calloc((size_t)count + 1, sizeof *longer) : NULL;
    if (!longer)
        return real ? real(subject, count, options) : INTERNAL_ERROR;
    for (int i = 0; i < count; i++)
        longer[i] = options[i];
    longer[count] = "-lineinfo";
    int result = real(subject, count + 1, longer);
    free(longer);
    return result;
}

static bool is_own(const void *function)
{
    gs_segment own;
    gs_segment other;
    return gs_host_find_segment((uintptr_t)is_own, &own) && gs_host_find_segment((uintptr_t)function, &other) &&
           own.path == other.path;
}

/* Finds the function that the caller would have been linked to. RTLD_NEXT does not search a Python extension
 * module's libraries. */
static compiler *linked_to(const void *caller, const char *name)
{
    gs_segment segment;
    void *handle = gs_host_find_segment((uintptr_t)caller, &segment) && segment.path[0]
                       ? dlopen(segment.path, RTLD_LAZY | RTLD_NOLOAD)
                       : NULL;
    void *found = handle ? gs_real_dlsym()(handle, name) : NULL;
    if (handle)
        dlclose(handle);
    if (!found || is_own(found))
        found = gs_real_dlsym()(RTLD_NEXT, name);
    const char *const libraries[] = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvJitLink.so.13",
                                     "libnvJitLink.so.12"};
    /* After a tail call, the caller is not the one that was linked. */
    for (size_t i = 0; !found && i < GS_COUNT_OF(libraries); i++) {
        handle = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
        found = handle ? gs_real_dlsym()(handle, name) : NULL;
        if (handle)
            dlclose(handle);
    }
    return (compiler *)found;
}

#define EXPORTED_HOOK(hook, name)                                                                                      \
    GS_EXPORT compiler hook __asm__(name);                                                                             \
    int hook(void *subject, int count, const char *const *options)                                                     \
    {                                                                                                                  \
        const void *caller = __builtin_return_address(0);                                                              \
        return compile(linked_to(caller, name), caller, subject, count, options);                                      \
    }
#define LINKER_HOOK(version) EXPORTED_HOOK(create_linker_##version, "__nvJitLinkCreate_" #version)

EXPORTED_HOOK(compile_program, "nvrtcCompileProgram")
EXPORTED_HOOK(create_linker, "nvJitLinkCreate")
/* A linked program names the version of its headers. These are all that CUDA 12 and 13 can have. */
/* clang-format off */
#define LINKER_HOOKS(major) \
    LINKER_HOOK(major##_0) LINKER_HOOK(major##_1) LINKER_HOOK(major##_2) LINKER_HOOK(major##_3) LINKER_HOOK(major##_4) \
    LINKER_HOOK(major##_5) LINKER_HOOK(major##_6) LINKER_HOOK(major##_7) LINKER_HOOK(major##_8) LINKER_HOOK(major##_9)
/* clang-format on */
LINKER_HOOKS(12)
LINKER_HOOKS(13)

enum { SLOT_COUNT = 4 };
static _Atomic(compiler *) reals[SLOT_COUNT];

#define SLOT_HOOK(slot)                                                                                                \
    static int hook_##slot(void *subject, int count, const char *const *options)                                       \
    {                                                                                                                  \
        return compile(reals[slot], __builtin_return_address(0), subject, count, options);                             \
    }

SLOT_HOOK(0)
SLOT_HOOK(1)
SLOT_HOOK(2)
SLOT_HOOK(3)

static void *look_up_compiler(void *handle, const char *name)
{
    static compiler *const hooks[SLOT_COUNT] = {hook_0, hook_1, hook_2, hook_3};
    void *volatile found = gs_real_dlsym()(handle, name);
    /* Our own export must not be mistaken for a compiler that is not loaded. */
    if (found && is_own(found))
        found = gs_real_dlsym()(RTLD_NEXT, name);
    for (size_t slot = 0; found && slot < SLOT_COUNT; slot++) {
        compiler *present = NULL;
        if (atomic_compare_exchange_strong(&reals[slot], &present, (compiler *)found) || present == (compiler *)found)
            return (void *)hooks[slot];
    }
    return found;
}

gs_dlsym_function *gs_compilers_route_dlsym(const char *name)
{
    return is_hooked(name) ? look_up_compiler : NULL;
}

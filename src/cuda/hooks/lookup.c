/* Programs find driver functions by linking to them, through dlsym, or through cuGetProcAddress. The first reaches
 * the hooks by their exported names; this file handles the other two. */
#include "cuda/hooks/lookup.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#include "base/arena.h"
#include "cuda/hooks/hook.h"

typedef struct {
    const char *name;
    int version;
    gs_any_function hook;
    size_t real_offset; /* in gs_driver */
} hook_entry;

static const hook_entry hooks[] = {
#define GS_HOOK(name, version) {#name, version, (gs_any_function)(name), offsetof(gs_driver_calls, name)},
#define GS_CALL(name)
#include "cuda/driver/calls.def"
};

static gs_any_function real_function(const hook_entry *entry)
{
    gs_any_function real;
    memcpy(&real, (const char *)&gs_driver + entry->real_offset, sizeof real);
    return real;
}

static const hook_entry *hook_named(const char *name)
{
    for (size_t i = 0; i < GS_COUNT_OF(hooks); i++)
        if (strcmp(hooks[i].name, name) == 0)
            return &hooks[i];
    return NULL;
}

/* The driver need not answer with the address that it exports, so ask it what it answers for this very variant. */
static bool is_answer_for(const hook_entry *entry, const char *symbol, const void *answer)
{
    cuuint64_t flags =
        strstr(entry->name, "_pt") ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
    void *variant = NULL;
    return gs_driver_provides(real_function(entry)) &&
           gs_driver.cuGetProcAddress(symbol, &variant, entry->version, flags) == CUDA_SUCCESS && variant == answer;
}

static bool is_variant_of(const hook_entry *entry, const char *symbol)
{
    size_t length = strcspn(entry->name, "_");
    return strncmp(entry->name, symbol, length) == 0 && symbol[length] == '\0';
}

static CUresult substitute(CUresult result, const char *symbol, void **answer)
{
    if (result != CUDA_SUCCESS || !*answer)
        return result;
    const hook_entry *match = NULL;
    for (size_t i = 0; !match && i < GS_COUNT_OF(hooks); i++)
        if ((void *)real_function(&hooks[i]) == *answer || (void *)hooks[i].hook == *answer)
            match = &hooks[i];
    for (size_t i = 0; !match && i < GS_COUNT_OF(hooks); i++)
        if (is_variant_of(&hooks[i], symbol) && is_answer_for(&hooks[i], symbol, *answer))
            match = &hooks[i];
    if (match)
        *answer = (void *)match->hook;
    return result;
}

GS_EXPORT CUresult cuGetProcAddress(const char *symbol, void **answer, int version, cuuint64_t flags)
{
    gs_driver_open();
    return substitute(gs_driver.cuGetProcAddress(symbol, answer, version, flags), symbol, answer);
}

GS_EXPORT CUresult cuGetProcAddress_v2(const char *symbol, void **answer, int version, cuuint64_t flags,
                                       CUdriverProcAddressQueryResult *status)
{
    gs_driver_open();
    return substitute(gs_driver.cuGetProcAddress_v2(symbol, answer, version, flags, status), symbol, answer);
}

static void *look_up_hooked_name(void *handle, const char *name)
{
    const hook_entry *entry = hook_named(name);
    bool driver_has_it = gs_driver_open() && gs_driver_provides(real_function(entry));
    void *found = gs_real_dlsym()(handle, name);
    if (driver_has_it)
        return found == (void *)real_function(entry) ? (void *)entry->hook : found;
    if (found != (void *)entry->hook)
        return found;
    /* Our own export must not be mistaken for a driver that is not loaded. The volatile prevents a tail call, which
     * would make RTLD_NEXT start from our caller. */
    void *volatile next = gs_real_dlsym()(RTLD_NEXT, name);
    return next;
}

gs_dlsym_function *gs_cuda_route_dlsym(const char *name)
{
    return hook_named(name) ? look_up_hooked_name : NULL;
}

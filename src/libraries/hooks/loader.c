/* Hooking dlopen would change where it searches, which depends on its caller. But the start-up code of every library
 * calls __gmon_start__ if there is one: after the loader has relocated all that is new, and before the constructors. */
#include <dlfcn.h>

#include "libraries/redirect.h"

GS_EXPORT void note_library_start(void) __asm__("__gmon_start__");

/* Until gpusan's own turn, a sanitizer or the C library may not be ready. */
static atomic_bool has_started;

__attribute__((no_sanitize("address", "thread", "undefined"))) void note_library_start(void)
{
    if (has_started)
        gs_redirect_libraries();
}

__attribute__((constructor)) static void start(void)
{
    has_started = true;
    gs_redirect_libraries();
}

/* Programs find a library's file by the address of one of its functions. Looking up the real dladdr would clear
 * what dlerror has to tell, so its sibling does the work. */
GS_EXPORT int dladdr(const void *address, Dl_info *info)
{
    const gs_bound_call *call = gs_redirected_call(address);
    int is_found = dladdr1(call ? (const void *)call->real : address, info, NULL, 0);
    if (call && is_found) {
        info->dli_sname = call->name;
        info->dli_saddr = (void *)address;
    }
    return is_found;
}

#include "runtime/symbols.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>

/* A sanitizer's run-time library calls dlsym before its shadow memory exists. */
__attribute__((no_sanitize("address", "thread", "undefined"))) gs_dlsym_function *gs_real_dlsym(void)
{
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"};
    static _Atomic(gs_dlsym_function *) known;
    gs_dlsym_function *real = known;
    for (size_t i = 0; !real && i < sizeof versions / sizeof versions[0]; i++)
        known = real = (gs_dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return real;
}

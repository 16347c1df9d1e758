/* A library that keeps what dlsym gives it in a variable with the function's own name. */
#include <dlfcn.h>
#include <stdlib.h>

__attribute__((visibility("default"))) void *clFinish;

__attribute__((constructor)) static void load(void)
{
    if (clFinish)
        abort();
    clFinish = dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), "clFinish");
}

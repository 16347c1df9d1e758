/* Stands in for libgpusan.so in a real CUDA program. The runtime's first call looks for the driver, from deep inside
 * itself, so that is where this takes a stack and reports it. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "events/sender.h"
#include "own_stack.h"

__attribute__((visibility("default"))) void *dlopen(const char *file, int mode)
{
    (void)mode;
    if (!file || !strstr(file, "libcuda.so"))
        return NULL;
    gs_send(&(gs_event){.type = GS_EVENT_ERROR,
                        .error = {.kernel = getenv("KERNEL"), .call = "cuInit", .count = 1, .stack = own_stack()}});
    _exit(0);
}

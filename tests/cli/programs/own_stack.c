#include "own_stack.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>

enum { DEPTH = 64 };

gs_host_stack own_stack(void)
{
    static gs_host_frame frames[DEPTH];
    static char program[PATH_MAX];
    void *addresses[DEPTH];
    int depth = realpath("/proc/self/exe", program) ? backtrace(addresses, DEPTH) : 0;
    size_t count = 0;
    for (int i = 0; i < depth; i++) {
        Dl_info symbol;
        struct link_map *module = NULL;
        bool is_outside = count || addresses[i] == __builtin_return_address(0);
        if (is_outside && dladdr1(addresses[i], &symbol, (void **)&module, RTLD_DL_LINKMAP))
            frames[count++] = (gs_host_frame){.module = module->l_name[0] ? module->l_name : program,
                                              .address = (uintptr_t)addresses[i] - module->l_addr};
    }
    return (gs_host_stack){.frames = frames, .count = count};
}

/* gpusan takes a missing driver call for an old driver, and carries on. So each call that it knows is defined here,
 * to stop the process, unless another file defines it properly. */
#include "device/stop.h"

#define GS_HOOK(name, version) GS_CALL(name)
#define GS_CALL(name)                                                                                                  \
    __attribute__((weak, visibility("default"))) void name(void);                                                      \
    void name(void)                                                                                                    \
    {                                                                                                                  \
        vm_stop("unknown driver call %s", #name);                                                                      \
    }
#include "cuda/driver/calls.def"

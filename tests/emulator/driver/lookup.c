#include <string.h>

#include "base/arena.h"
#include "driver/state.h"

CUresult cuGetProcAddress(const char *symbol, void **answer, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *status)
{
    static const struct {
        const char *name;
        void (*function)(void);
    } offered[] = {
#define OFFERED(name) {#name, (void (*)(void))(name)},
#include "driver/offered.def"
    };
    for (size_t i = 0; i < GS_COUNT_OF(offered); i++)
        if (strcmp(offered[i].name, symbol) == 0) {
            if (version != CUDA_VERSION || flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
                vm_stop("only the usual variant of %s is modelled", symbol);
            *answer = (void *)offered[i].function;
            if (status)
                *status = CU_GET_PROC_ADDRESS_SUCCESS;
            return CUDA_SUCCESS;
        }
    vm_stop("unknown driver call %s", symbol);
}

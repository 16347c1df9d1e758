#include "cuda/objects/serials.h"

#include <stdatomic.h>

static _Atomic uint32_t last_serial;

uint32_t gs_next_launch_serial(void)
{
    return ++last_serial;
}

uint32_t gs_last_launch_serial(void)
{
    return last_serial;
}

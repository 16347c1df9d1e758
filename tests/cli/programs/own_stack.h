#ifndef GS_TEST_OWN_STACK_H
#define GS_TEST_OWN_STACK_H
#include "events/event.h"

/* The caller's stack as libgpusan.so would send it. It holds until the next call. */
gs_host_stack own_stack(void);
#endif

/* clock.h: a clock, for waits that have a time limit. */
#ifndef GS_RUNTIME_CLOCK_H
#define GS_RUNTIME_CLOCK_H
#include <stdbool.h>
#include <stdint.h>

/* A monotonic clock. */
uint64_t gs_now_us(void);
/* The processor time of this thread, which does not depend on what else the machine does. */
uint64_t gs_thread_cpu_us(void);

/* For a loop that polls. Returns false once the limit has passed, and sleeps briefly once the wait has grown long. */
bool gs_keep_waiting(uint64_t start_us, unsigned limit_ms);
#endif

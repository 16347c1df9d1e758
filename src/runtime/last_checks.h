/* last_checks.h: collects the reports of kernels in flight when the process ends or is replaced. Thread-safe.
 *
 * _exit and exec may be called from a signal handler, or under any lock. So there the checks run on a background
 * thread, and the caller only waits for them, with a time limit. */
#ifndef GS_RUNTIME_LAST_CHECKS_H
#define GS_RUNTIME_LAST_CHECKS_H
#include <stdbool.h>

/* `is_at_exit`: exit handlers are running, and the driver is about to be torn down. */
typedef void gs_last_check(bool is_at_exit);

/* Once for each driver, after its first use, so that at exit the check runs before the driver's own handlers. */
void gs_last_checks_add(gs_last_check *check);

/* For _exit and exec. Async-signal-safe, and does nothing in a forked child. Other threads that try to end the
 * process from now on are held back, so that this one's status stands. */
void gs_last_checks_run(void);
/* Follows an exec that failed. */
void gs_last_checks_resume(void);
#endif

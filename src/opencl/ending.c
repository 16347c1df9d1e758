#include "opencl/ending.h"

#include <stdlib.h>

#include "opencl/checks.h"
#include "opencl/registry.h"
#include "opencl/waits.h"

/* Short, since a kernel that nobody waited for may never run, or be compiled by a driver that is being torn down. */
enum { BUSY_LIMIT_MS = 100 };

static void drain_at_exit(gs_cl_queue *queue, void *unused)
{
    (void)unused;
    gs_cl_drain(queue, BUSY_LIMIT_MS);
}

static void make_last_checks(void)
{
    if (!gs_cl_is_checking())
        return;
    gs_cl_checks_prepare_for_exit();
    gs_cl_queues_visit(drain_at_exit, NULL);
}

void gs_cl_watch_exit(void)
{
    static atomic_bool is_watching;
    /* Registered after the driver's own exit handlers, so it runs while the driver still works. */
    if (!is_watching && !atomic_exchange(&is_watching, true))
        (void)atexit(make_last_checks);
}

static void report_leaks(int status, void *unused)
{
    (void)status;
    (void)unused;
    gs_leak_list leaks = {0};
    gs_cl_list_leaks(&leaks);
    gs_leak_list_tell(&leaks, NULL);
}

/* Other libraries' destructors may still release objects. A handler registered now runs after all of them. */
__attribute__((destructor)) static void schedule_leak_report(void)
{
    if (gs_cl_is_checking() && gs_sender_settings()->leak_check && on_exit(report_leaks, NULL) != 0)
        report_leaks(0, NULL);
}

#include "opencl/commands/ending.h"

#include <stdlib.h>

#include "opencl/commands/waits.h"
#include "opencl/driver/user_events.h"
#include "opencl/guard/checks.h"
#include "opencl/objects/registry.h"
#include "runtime/last_checks.h"

/* The short limit is for kernels that nobody waited for. They may never run, or may need compiling by a driver that is
 * being torn down. */
enum { SHORT_LIMIT_MS = 100, LONG_LIMIT_MS = 3000 };

static void drain(gs_cl_queue *queue, void *limit_ms)
{
    gs_cl_drain(queue, *(unsigned *)limit_ms);
}

static void make_last_checks(bool is_at_exit)
{
    if (!gs_cl_is_checking())
        return;
    if (is_at_exit)
        gs_cl_checks_prepare_for_exit();
    unsigned limit_ms = is_at_exit || gs_cl_has_open_user_events() ? SHORT_LIMIT_MS : LONG_LIMIT_MS;
    gs_cl_queues_visit(drain, &limit_ms);
}

void gs_cl_watch_exit(void)
{
    static atomic_bool is_watching;
    if (!is_watching && !atomic_exchange(&is_watching, true))
        gs_last_checks_add(make_last_checks);
}

static void report_leaks(int status, void *unused)
{
    (void)status;
    (void)unused;
    gs_leak_list leaks = {0};
    gs_cl_list_leaks(&leaks);
    gs_leak_list_send(&leaks, NULL);
}

/* Other libraries' destructors may still release objects. A handler registered now runs after all of them. */
__attribute__((destructor)) static void schedule_leak_report(void)
{
    if (gs_cl_is_checking() && gs_sender_settings()->leak_check && on_exit(report_leaks, NULL) != 0)
        report_leaks(0, NULL);
}

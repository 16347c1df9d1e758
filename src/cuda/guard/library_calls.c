#include "cuda/guard/library_calls.h"

#include <stdatomic.h>

#include "runtime/striped_lock.h"

enum { KEPT_REPORTS = 256 };

static _Thread_local struct {
    const uint32_t *ticket;
    uint32_t number; /* 0 until somebody asks for it */
    bool is_open, has_launched, has_erred;
} own GS_QUICK_TLS;

static _Atomic uint32_t last_number, report_count;
static struct {
    _Atomic uint32_t call; /* 0: vacant */
    atomic_bool is_captured;
    _Atomic uint64_t start, end;
} reports[KEPT_REPORTS];

bool gs_library_call_begin(const uint32_t *ticket)
{
    if (own.is_open)
        return false;
    own.is_open = true;
    own.ticket = ticket;
    return true;
}

void gs_library_call_end(void)
{
    own.number = own.has_launched ? 0 : own.number;
    own.is_open = own.has_launched = own.has_erred = false;
}

uint32_t gs_library_call_number(void)
{
    while (own.is_open && !own.number)
        own.number = ++last_number;
    return own.is_open ? own.number : 0;
}

uint32_t gs_library_call_of_launch(void)
{
    own.has_launched = own.is_open;
    return gs_library_call_number();
}

uint32_t gs_library_calls_note_report(gs_reported_call report)
{
    uint32_t ticket = report_count++ % KEPT_REPORTS;
    reports[ticket].call = 0;
    reports[ticket].is_captured = report.is_captured;
    reports[ticket].start = report.start;
    reports[ticket].end = report.end;
    reports[ticket].call = report.call;
    return ticket;
}

void gs_library_calls_withdraw_report(uint32_t ticket)
{
    reports[ticket].call = 0;
}

void gs_library_calls_catch_up(void)
{
    gs_read_scans(own.has_launched ? *own.ticket : 0);
}

bool gs_library_calls_explain_damage(uint64_t start, uint64_t end)
{
    for (uint32_t i = 0; i < KEPT_REPORTS; i++)
        if (reports[i].call && start < reports[i].end && end > reports[i].start && reports[i].start < reports[i].end)
            return true;
    return false;
}

bool gs_library_calls_explain_fault(uint32_t call, bool is_in_graph)
{
    for (uint32_t i = 0; i < KEPT_REPORTS; i++)
        if (reports[i].call && (is_in_graph ? reports[i].is_captured : reports[i].call == call))
            return true;
    return false;
}

bool gs_library_call_explains_copy(void)
{
    bool is_explained = own.is_open && gs_library_calls_explain_fault(own.number, false);
    own.has_erred |= is_explained;
    return is_explained;
}

bool gs_library_call_has_erred(void)
{
    return own.has_erred;
}

#include "cli/status.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "report/escape.h"
#include "report/output.h"

static const char *complaint_prefix = "gpusan: ";

void gs_set_complaint_prefix(const char *prefix)
{
    complaint_prefix = prefix;
}

int gs_complain(const char *format, ...)
{
    gs_text raw = {0};
    gs_text_puts(&raw, complaint_prefix);
    va_list arguments;
    va_start(arguments, format);
    gs_text_vprintf(&raw, format, arguments);
    va_end(arguments);
    gs_text line = {0};
    gs_append_printable(&line, raw.failed ? "out of memory" : raw.bytes);
    (void)fprintf(stderr, "%s\n", line.failed ? "out of memory" : line.bytes);
    gs_text_release(&raw);
    gs_text_release(&line);
    return GS_EXIT_FAILED;
}

int gs_print(gs_text *text)
{
    gs_problem problem;
    gs_output output;
    bool opened = gs_output_share(&output, STDOUT_FILENO, "standard output", &problem);
    gs_output_write(&output, text);
    return opened && gs_output_close(&output, &problem) ? 0 : gs_complain("%s", problem.message);
}

void gs_die_by_signal(int signal_number)
{
    /* The limit alone does not stop a dump that is piped to a crash handler. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    prctl(PR_SET_DUMPABLE, 0);
    (void)signal(signal_number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    (void)raise(signal_number);
    /* A container's first process cannot be killed from within. */
    _exit(128 + signal_number);
}

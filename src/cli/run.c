#include "cli/run.h"

#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/family.h"
#include "cli/program.h"
#include "cli/signals.h"
#include "cli/status.h"
#include "report/report.h"
#include "report/summary.h"

/* The idle wait only covers a sender that dies between writing an event and ringing for it. */
enum { IDLE_WAIT_MS = 1000, ORPHAN_WAIT_MS = 1000, ORPHAN_POLL_MS = 10, EVENTS_PER_ROUND = 1000 };

typedef struct {
    const gs_options *options;
    gs_findings findings;
    gs_report report;
    gs_receiver *receiver;
    gs_family family;
    bool halted;
} run;

static gs_event unchecked(const char *reason, const char *advice)
{
    return (gs_event){.type = GS_EVENT_GAP, .gap = {.reason = reason, .advice = advice, .way = GS_WAY_UNCHECKED}};
}

static void note_unchecked(run *self, const char *reason, const char *advice)
{
    gs_event gap = unchecked(reason, advice);
    gs_report_add_event(&self->report, &gap);
}

static void warn_of_obstacle(run *self)
{
    const char *obstacle = gs_preload_obstacle(self->options->operands[0]);
    if (!obstacle)
        return;
    gs_text reason = {0};
    gs_text_printf(&reason, "%s %s, so gpusan cannot be loaded into it", self->options->operands[0], obstacle);
    if (!reason.failed) {
        gs_complain("warning: %s", reason.bytes);
        note_unchecked(self, reason.bytes, NULL);
    }
    gs_text_release(&reason);
}

/* Returns true if more events may be waiting. Rounds are bounded, so that a flood cannot hide the program's end. */
static bool report_events(run *self)
{
    for (int i = 0; i < EVENTS_PER_ROUND; i++) {
        const gs_event *event = gs_receiver_next(self->receiver);
        if (!event)
            return false;
        gs_report_add_event(&self->report, event);
        if (event->type == GS_EVENT_ERROR && self->options->halt_on_error && !self->halted) {
            self->halted = true;
            gs_family_kill(&self->family);
        }
    }
    return true;
}

static void attend(run *self, unsigned wait_ms)
{
    if (!report_events(self) && !self->halted)
        gs_receiver_wait(self->receiver, wait_ms);
    gs_family_reap(&self->family);
}

static long long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* Workers often end just after their parent, but a daemon never does. */
static void await_orphans(run *self)
{
    long long deadline = now_ms() + ORPHAN_WAIT_MS;
    while (!self->halted && gs_family_is_running(&self->family)) {
        if (now_ms() >= deadline) {
            note_unchecked(self, "the program left processes running, and their later work is not in this report",
                           "make the program wait for its child processes");
            return;
        }
        attend(self, ORPHAN_POLL_MS);
    }
}

static void follow_program(run *self)
{
    gs_signals_forward(self->family.program, self->receiver);
    while (self->family.program && !self->halted)
        attend(self, IDLE_WAIT_MS);
    await_orphans(self);
    gs_receiver_stop(self->receiver);
    while (report_events(self))
        continue;
    if (self->halted)
        note_unchecked(self, "--halt-on-error ended the program at its first error", NULL);
    gs_tally tally = gs_receiver_tally(self->receiver);
    if (!GS_CHECKS_CUDA && !tally.saw_gpu)
        note_unchecked(self, "this gpusan was built without CUDA's headers, so it sees no CUDA call",
                       "install the CUDA toolkit, 12.8 or later, and build gpusan again");
    gs_summary_add_tally(self->findings.summary, &tally);
    gs_report_finish(&self->report);
}

/* Returns 0 if the program ran, else the exit status. */
static int check_program(run *self)
{
    const gs_options *options = self->options;
    gs_settings settings = {.leak_check = options->leak_check,
                            .rewrite_kernels = options->mode == GS_MODE_EXACT,
                            .native_allocator = options->allocator == GS_ALLOCATOR_NATIVE,
                            .no_proofs = options->no_proofs,
                            .halt_on_error = options->halt_on_error,
                            .skip_host_calls = options->skip_host_calls,
                            .comparison = (gs_comparison)options->comparison};
    gs_problem problem;
    gs_signals_take_over();
    self->receiver = gs_receiver_open(&settings, &problem);
    if (!self->receiver)
        return gs_complain("%s", problem.message);

    warn_of_obstacle(self);
    const char *folder = gs_receiver_folder(self->receiver);
    int status = gs_prepare_environment(folder, &problem) ? gs_family_start(&self->family, options->operands)
                                                          : gs_complain("%s", problem.message);
    if (status == 0)
        follow_program(self);
    gs_signals_forward(0, NULL);
    gs_clean_up_environment(folder);
    gs_receiver_close(self->receiver);
    return status;
}

static gs_outcome run_with_report(run *self)
{
    gs_report_options outputs = {.json_path = self->options->json_path,
                                 .log_path = self->options->log_path,
                                 .copy_path = self->options->copy_path,
                                 .line_prefix = self->options->line_prefix,
                                 .text_descriptor = STDERR_FILENO,
                                 .color = (gs_color_choice)self->options->color};
    gs_problem problem;
    if (!gs_report_open(&self->report, &self->findings, &outputs, &problem))
        return (gs_outcome){.start_failure = gs_complain("%s", problem.message)};
    int start_failure = check_program(self);
    bool report_written = gs_report_close(&self->report, &problem);
    if (!report_written)
        gs_complain("%s", problem.message);
    return (gs_outcome){.start_failure = start_failure,
                        .wait_status = self->family.wait_status,
                        .found_errors = self->findings.place_count > 0,
                        .halted = self->halted,
                        .is_complete = report_written && gs_summary_is_complete(self->findings.summary)};
}

gs_outcome gs_run(const gs_options *options)
{
    /* This reaches an outer gpusan, if there is one, whose report will lack what is found here. */
    gs_event nested = unchecked("a nested gpusan checked part of the run, and made its own report", NULL);
    gs_send(&nested);

    run self = {.options = options};
    gs_outcome outcome = gs_findings_init(&self.findings) ? run_with_report(&self)
                                                          : (gs_outcome){.start_failure = gs_complain("out of memory")};
    gs_findings_release(&self.findings);
    return outcome;
}

int gs_settle_status(const gs_outcome *outcome, int error_exit_code)
{
    if (outcome->start_failure)
        return outcome->start_failure;
    if (outcome->found_errors && error_exit_code)
        return error_exit_code;
    if (!outcome->is_complete)
        return GS_EXIT_FAILED;
    if (outcome->halted)
        return GS_EXIT_FOUND;
    if (WIFSIGNALED(outcome->wait_status))
        gs_die_by_signal(WTERMSIG(outcome->wait_status));
    return WEXITSTATUS(outcome->wait_status);
}

int gs_command_run(const gs_options *options)
{
    gs_outcome outcome = gs_run(options);
    return gs_settle_status(&outcome, options->error_exit_code);
}

#include "cli/run.h"

#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/listeners.h"
#include "cli/reporting.h"
#include "cli/requirements.h"
#include "cli/status.h"
#include "cli/watch.h"
#include "report/summary.h"

typedef struct {
    const gs_options *options;
    gs_reporting reporting;
    gs_requirements requirements;
    gs_listeners listeners;
} run;

static void begin_report(const char *channel_folder, void *context)
{
    run *self = context;
    self->listeners.channel_folder = self->options->halt_on_error ? NULL : channel_folder;
    gs_reporting_begin(&self->reporting);
}

static bool report_event(const gs_event *event, void *context)
{
    run *self = context;
    if (event->type == GS_EVENT_GAP)
        gs_requirements_add_gap(&self->requirements, &event->gap);
    if (event->type == GS_EVENT_ERROR)
        gs_listeners_add_error(&self->listeners, &event->error);
    else if (event->type == GS_EVENT_LISTENER)
        gs_listeners_follow(&self->listeners, &event->listener);
    else
        gs_report_add_event(&self->reporting.report, event);
    return self->options->halt_on_error && self->reporting.findings.place_count;
}

static void note_unchecked(run *self, const char *reason)
{
    gs_event gap = gs_unchecked_event(reason, NULL);
    report_event(&gap, self);
}

static gs_settings settings_of(const gs_options *options, const gs_choices *choices)
{
    int races = options->stream_races;
    return (gs_settings){.leak_check = options->leak_check,
                         .rewrite_kernels = options->mode == GS_MODE_EXACT,
                         .native_allocator = options->allocator == GS_ALLOCATOR_NATIVE,
                         .allows_cross_object = options->allows_cross_object,
                         .no_proofs = options->no_proofs,
                         .forces_proofs = options->forces_proofs,
                         .stand_ins = (gs_stand_in_policy)options->stand_ins,
                         .stats = options->stats,
                         .shows_progress = !options->quiet && isatty(STDERR_FILENO),
                         .waits_for_launches = options->waits_for_launches,
                         .guard_pages = options->guard_pages,
                         .guards_start = options->guards_start,
                         .guard_alignment_halvings = (uint8_t)options->guard_alignment_halvings,
                         .halt_on_error = options->halt_on_error,
                         .skip_host_calls = options->skip_host_calls,
                         .comparison = (gs_comparison)options->comparison,
                         .ignores_racing_free = races == GS_RACES_BEFORE_ALLOCATION || races == GS_RACES_NONE,
                         .reports_api_errors = options->api_errors != 0,
                         .skips_children = options->skips_children,
                         .launch_skip = (uint64_t)options->launch_skip,
                         .launch_count = (uint64_t)options->launch_count,
                         .rules = gs_bytes_of(&choices->rules)};
}

static gs_watch_result check_program(run *self)
{
    if (!gs_apply_to_environment(self->options))
        return (gs_watch_result){.start_failure = gs_complain("out of memory")};
    gs_settings settings = settings_of(self->options, &self->reporting.choices);
    gs_watch_result result = gs_watch(self->options->operands, &settings, begin_report, report_event, self);
    if (result.start_failure)
        return result;
    gs_listeners_end(&self->listeners);
    if (result.halted)
        note_unchecked(self, "--halt-on-error ended the program at its first error");
    if (result.tally.saw_left_out_process)
        note_unchecked(self, "--target-processes or its filter left out processes that use the GPU");
    gs_summary_add_tally(self->reporting.findings.summary, &result.tally);
    gs_requirements_end(&self->requirements, &result.tally);
    self->reporting.report.page.shows_gaps |= result.wait_status != 0; /* a gap may say why the program failed */
    gs_report_finish(&self->reporting.report);
    return result;
}

static gs_outcome run_with_report(run *self)
{
    const gs_findings *findings = &self->reporting.findings;
    gs_requirements_begin(&self->requirements, self->options, findings->summary);
    gs_watch_result result = check_program(self);
    gs_requirements_release(&self->requirements);
    bool report_written = gs_reporting_close(&self->reporting);
    /* A failed test must fail the run, even if the program drops its runner's status. */
    bool found_errors = self->listeners.has_unclaimed || (self->listeners.has_failed && result.wait_status == 0);
    return (gs_outcome){.start_failure = result.start_failure,
                        .wait_status = result.wait_status,
                        .found_errors = found_errors,
                        .halted = result.halted,
                        .is_complete = report_written && gs_summary_is_sound(findings->summary)};
}

gs_outcome gs_run(const gs_options *options)
{
    run self = {.options = options, .listeners.report = &self.reporting.report};
    bool is_ready = gs_reporting_prepare(&self.reporting, options) && gs_reporting_open(&self.reporting, options);
    gs_outcome outcome = is_ready ? run_with_report(&self) : (gs_outcome){.start_failure = GS_EXIT_FAILED};
    gs_reporting_release(&self.reporting);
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

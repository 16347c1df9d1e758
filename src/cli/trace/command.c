/* gpusan trace. */
#include <inttypes.h>
#include <string.h>

#include "base/programs.h"
#include "cli/commands.h"
#include "cli/output_checks.h"
#include "cli/run.h"
#include "cli/status.h"
#include "cli/trace/omissions.h"
#include "cli/trace/recording.h"
#include "cli/watch.h"
#include "report/draft.h"

typedef struct {
    gs_recording recording;
    gs_omissions omissions;
} session;

/* The library also sends gaps that concern only its checks. Those do not matter to a recording. */
static bool is_about_recording(const gs_gap_event *gap)
{
    return gap->way == GS_WAY_UNCHECKED || (gap->way == GS_WAY_CHECKED && gap->subject);
}

static void note_gap(session *self, const gs_gap_event *gap)
{
    gs_omissions_add(&self->omissions, gs_trace_text(gap->reason), gs_trace_text(gap->subject), gap->advice, 0);
    if (!gap->subject)
        gs_recording_add_gap(&self->recording, gap->reason);
}

static bool see(const gs_event *event, void *context)
{
    session *self = context;
    gs_trace_item item;
    if (event->type == GS_EVENT_GAP && is_about_recording(&event->gap))
        note_gap(self, &event->gap);
    if (event->type != GS_EVENT_TRAFFIC)
        return false;
    if (gs_item_of_traffic(&event->traffic, &item) && item.type == GS_TRACE_UNSEEN)
        gs_omissions_add(&self->omissions, item.unseen.reason, item.unseen.name, NULL, 1);
    gs_recording_add(&self->recording, &event->traffic);
    return false;
}

static void summarise(session *self, const char *path)
{
    const gs_recording *recording = &self->recording;
    uint64_t all_launches = recording->launches + self->omissions.launches;
    if (recording->lost_records)
        gs_complain("warning: at least %" PRIu64 " records were lost", recording->lost_records);
    if (recording->lost_messages)
        gs_complain("warning: %" PRIu64 " of the recorder's messages were lost", recording->lost_messages);
    if (!all_launches)
        gs_complain("warning: the program launched no CUDA kernel");
    gs_complain("%s has %" PRIu64 " of %" PRIu64 " launch%s, with %" PRIu64 " records, and %" PRIu64 " transfer%s",
                path, recording->launches, all_launches, all_launches == 1 ? "" : "es", recording->records,
                recording->transfers, recording->transfers == 1 ? "" : "s");
}

static bool may_replace(const char *path)
{
    gs_problem problem;
    return gs_outputs_are_replaceable(&(gs_output_file){"--output", path, .kind = GS_OUTPUT_TRACE}, 1, &problem) ||
           GS_GIVE_UP("%s", problem.message);
}

/* Complains, and returns false, unless the file is whole. */
static bool finish(session *self, gs_draft *draft, bool has_run)
{
    gs_problem problem;
    bool is_written = gs_recording_finish(&self->recording, &problem);
    if (has_run && !is_written)
        gs_complain("cannot write to %s: %s", draft->path, problem.message);
    /* The program may have written a file of that name. */
    is_written = is_written && has_run && may_replace(draft->path);
    if (!gs_close_draft(draft, is_written, &problem)) {
        gs_complain("%s", problem.message);
        is_written = false;
    }
    gs_omissions_tell(&self->omissions);
    if (is_written)
        summarise(self, draft->path);
    return is_written;
}

int gs_command_trace(const gs_options *options)
{
    const gs_trace_options *wanted = &options->trace;
    if (gs_is_standard_output(wanted->path) && strcmp(wanted->path, "/dev/null") != 0)
        return gs_complain("the trace cannot share the standard output with the program; name a file or a pipe");
    if (gs_name_one_file(wanted->path, options->operands[0]))
        return gs_complain("the trace would overwrite the program %s", options->operands[0]);
    if (gs_find_program(options->operands[0], (char[PATH_MAX]){0}) && !may_replace(wanted->path))
        return GS_EXIT_FAILED;
    gs_problem problem;
    gs_draft draft;
    if (!gs_open_draft(&draft, wanted->path, &problem))
        return gs_complain("%s", problem.message);

    gs_settings settings = {.records = true,
                            .native_allocator = true,
                            .skip_host_calls = true,
                            .skip_sizes = wanted->skip_sizes,
                            .block_limit = (uint32_t)wanted->block_limit,
                            .launch_limit = (uint32_t)wanted->launch_limit};
    session self = {.recording = {.writer.stream = draft.stream,
                                  .program = basename(options->operands[0]),
                                  .block_limit = settings.block_limit}};
    gs_watch_result result = gs_watch(options->operands, &settings, NULL, see, &self);
    self.recording.lost_messages += result.tally.lost_events;
    gs_outcome outcome = {.start_failure = result.start_failure,
                          .wait_status = result.wait_status,
                          .is_complete = finish(&self, &draft, !result.start_failure)};
    return gs_settle_status(&outcome, 0);
}

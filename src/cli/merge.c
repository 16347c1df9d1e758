/* `gpusan report FILE...`: several JSON reports as one. */
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/reporting.h"
#include "cli/status.h"
#include "report/allocation.h"
#include "report/reader.h"
#include "report/summary.h"

enum { MAX_REPORT_BYTES = 512 << 20 };

static void complain_of_line(const char *file, size_t line, const char *reason)
{
    gs_complain("%s: line %zu: %s", file, line, reason);
}

static int merge(const gs_options *options, gs_reporting *reporting)
{
    gs_findings *findings = &reporting->findings;
    bool understood = true;
    for (char **path = options->operands; *path; path++) {
        gs_input input;
        gs_problem problem;
        if (!gs_input_read(&input, *path, MAX_REPORT_BYTES, &problem))
            return gs_complain("%s: %s", *path, problem.message);
        understood &= gs_read_report(findings, *path, input.bytes, input.size, complain_of_line);
        gs_input_release(&input);
        if (gs_json_has_run_out_of_memory())
            return gs_complain("%s: out of memory", *path);
    }

    if (!gs_reporting_open(reporting, options))
        return GS_EXIT_FAILED;
    gs_reporting_begin(reporting);
    gs_report_finish(&reporting->report);
    if (!gs_reporting_close(reporting))
        return GS_EXIT_FAILED;
    if (understood && findings->place_count && options->error_exit_code)
        return options->error_exit_code;
    return gs_summary_is_sound(findings->summary) ? 0 : GS_EXIT_FAILED;
}

int gs_command_report(const gs_options *options)
{
    gs_reporting reporting;
    int status = gs_reporting_prepare(&reporting, options) ? merge(options, &reporting) : GS_EXIT_FAILED;
    gs_reporting_release(&reporting);
    return status;
}

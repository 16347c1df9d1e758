/* `gpusan report FILE...`: several JSON reports as one. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/status.h"
#include "report/reader.h"
#include "report/report.h"
#include "report/summary.h"

enum { MAX_REPORT_BYTES = 512 << 20 };

static void complain_of_line(const char *file, size_t line, const char *reason)
{
    gs_complain("%s: line %zu: %s", file, line, reason);
}

static int merge(const gs_options *options, gs_findings *findings)
{
    gs_problem problem;
    bool understood = true;
    for (char **path = options->operands; *path; path++) {
        if (gs_same_regular_file(*path, options->json_path) || gs_same_regular_file(*path, options->log_path))
            return gs_complain("%s: it would be both read and overwritten; give the output another name", *path);
        gs_input input;
        if (!gs_input_read(&input, *path, MAX_REPORT_BYTES, &problem))
            return gs_complain("%s: %s", *path, problem.message);
        understood &= gs_read_report(findings, *path, input.bytes, input.size, complain_of_line);
        gs_input_release(&input);
    }

    gs_report report;
    gs_report_options outputs = {.json_path = options->json_path,
                                 .log_path = options->log_path,
                                 .text_descriptor = STDOUT_FILENO,
                                 .color = (gs_color_choice)options->color};
    if (!gs_report_open(&report, findings, &outputs, &problem))
        return gs_complain("%s", problem.message);
    gs_report_finish(&report);
    if (!gs_report_close(&report, &problem))
        return gs_complain("%s", problem.message);
    if (understood && findings->place_count && options->error_exit_code)
        return options->error_exit_code;
    return gs_summary_is_complete(findings->summary) ? 0 : GS_EXIT_FAILED;
}

int gs_command_report(const gs_options *options)
{
    gs_findings findings;
    int status = gs_findings_init(&findings) ? merge(options, &findings) : gs_complain("out of memory");
    gs_findings_release(&findings);
    return status;
}

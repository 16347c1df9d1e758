/* reporting.h: the findings and the report that the options ask for, in a run and in `gpusan report` alike. */
#ifndef GS_CLI_REPORTING_H
#define GS_CLI_REPORTING_H
#include "cli/choices.h"
#include "cli/output_names.h"
#include "report/report.h"

typedef struct {
    gs_choices choices;
    gs_findings findings;
    gs_report report;
    gs_output_name names[GS_REPORT_FILE_COUNT];
    gs_text notes;
    gs_rank rank;
    bool has_begun;
} gs_reporting;

/* Prepare, open and close print their own errors. Prepare touches no output file. Always release the reporting, even
 * after a failure. */
bool gs_reporting_prepare(gs_reporting *self, const gs_options *options);
bool gs_reporting_open(gs_reporting *self, const gs_options *options);
/* Once the command is known to be valid: only now are the files emptied. */
void gs_reporting_begin(gs_reporting *self);
/* Returns false if part of the report could not be written. */
bool gs_reporting_close(gs_reporting *self);
void gs_reporting_release(gs_reporting *self);

/* Whether the value of --gen-suppressions, which may be NULL, is a file's name. */
bool gs_names_suppression_file(const char *value);
#endif

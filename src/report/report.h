/* report.h: writes findings out as they grow: as text, and as JSON Lines if asked. */
#ifndef GS_REPORT_H
#define GS_REPORT_H
#include "report/findings.h"
#include "report/output.h"
#include "report/page.h"
#include "report/symbols.h"

typedef enum { GS_COLOR_AUTO, GS_COLOR_ALWAYS, GS_COLOR_NEVER } gs_color_choice;

typedef struct {
    const char *json_path;   /* NULL: none */
    const char *log_path;    /* NULL: the text goes to `text_descriptor` */
    const char *copy_path;   /* clARMOR's log: the text again, with no prefix or colour, and a total. NULL: none */
    const char *line_prefix; /* starts every line of the text, in place of gpusan's name. NULL: none */
    int text_descriptor;
    gs_color_choice color;
} gs_report_options;

typedef struct {
    gs_findings *findings;
    size_t published_places;
    gs_output text, copy, json;
    const char *line_prefix;
    bool has_log_file;
    gs_page page;
    char *folder;
    gs_symbols symbols;
} gs_report;

/* The report borrows the findings and the options' strings. After a failure there is nothing to close. */
bool gs_report_open(gs_report *report, gs_findings *findings, const gs_report_options *options, gs_problem *problem);

/* An error at a new place is written at once, so that it is there whatever happens next. */
void gs_report_add_event(gs_report *report, const gs_event *event);

/* Writes the remaining errors, the final counts and the summary. */
void gs_report_finish(gs_report *report);

/* Returns false if part of the report could not be written. */
bool gs_report_close(gs_report *report, gs_problem *problem);
#endif

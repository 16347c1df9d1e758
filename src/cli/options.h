/* options.h: the command line and GPUSAN_OPTIONS. */
#ifndef GS_CLI_OPTIONS_H
#define GS_CLI_OPTIONS_H
#include <stdbool.h>
#include <stddef.h>

#include "base/message.h"
#include "base/problem.h"

#define GS_OPTIONS_VARIABLE "GPUSAN_OPTIONS"

typedef enum {
    GS_COMMAND_RUN = 1,
    GS_COMMAND_INSTRUMENT = 2,
    GS_COMMAND_REPORT = 4,
    GS_COMMAND_SIM = 8,
    GS_COMMAND_TRACE = 16,
} gs_command;

/* A choice is the position of its word in the option's row, and the first word is the default. */
enum { GS_MODE_EXACT, GS_MODE_GUARD };
enum { GS_ALLOCATOR_TAGGED, GS_ALLOCATOR_NATIVE };
enum { GS_RACES_ALL, GS_RACES_BEFORE_ALLOCATION, GS_RACES_AFTER_FREE, GS_RACES_NONE };

typedef struct {
    const char *csv_path, *svg_path, *saved_trace_path;
    gs_text workloads, schemes, settings;
    int preset, counts_only, functional, attack, crash, jobs, list, per_kernel;
} gs_sim_options;

typedef struct {
    const char *path;
    int block_limit, launch_limit, skip_sizes;
} gs_trace_options;

typedef struct {
    gs_command command;
    char **operands; /* NULL-terminated: the program and its arguments, or a subcommand's files */
    size_t operand_count;
    const char *json_path, *log_path, *sarif_path;
    const char *tool, *prefix;
    const char *required_kernels, *generated_suppressions; /* empty if the option has no value */
    bool is_json_path_apart;                               /* --json's value was a separate word, with no = */
    const char *copy_path, *line_prefix;                   /* only clarmor sets these; see gs_report_options */
    const char *time_path;                                 /* clarmor's too */
    int mode, allocator, color, leak_check, halt_on_error, skip_host_calls, comparison, help, version;
    int allows_cross_object, no_proofs, forces_proofs, stand_ins;
    int stats;
    int waits_for_launches, guard_pages, guards_start, guard_alignment_halvings;
    int launch_skip, launch_count, print_limit, skips_children, api_errors, stream_races;
    int quiet, requires_gpu, blocking_launches;
    gs_text repeated; /* the values of repeatable options, as a message keyed by option name */
    gs_text notes;    /* see gs_add_note */
    int error_exit_code;
    int module;       /* from 1; 0: all */
    int architecture; /* 0: all */
    const char *cubin_folder;
    gs_sim_options sim;
    gs_trace_options trace;
    char *variable_words;
} gs_options;

typedef enum {
    GS_OPTION_FLAG,
    GS_OPTION_CHOICE,
    GS_OPTION_NUMBER,
    GS_OPTION_PATH,     /* or any other string */
    GS_OPTION_OPTIONAL, /* a string that may be left out, and so must follow an = */
    GS_OPTION_LIST,     /* may be given again, and gathers its values with commas between them */
    GS_OPTION_REPEATED, /* may be given again, and keeps its values as separate fields of a message */
} gs_option_type;

typedef struct {
    const char *name;
    gs_option_type type;
    unsigned commands;
    const char *value; /* as --help shows it; for a choice, its words with | between them */
    size_t field;      /* offset in gs_options: of an int, a string or a gs_text */
    int lowest, highest;
    const char *help;
    char letter; /* of its short form, or 0 */
} gs_option;

typedef struct {
    const char *name; /* NULL for running a program */
    gs_command command;
    const char *usage, *help;
} gs_command_row;

/* Its last row has no usage. */
extern const gs_command_row gs_command_table[];

/* The parser, --help, the manual page, completion and the tests all walk this table. Its last row has no name. */
extern const gs_option gs_option_table[];

/* `arguments` is argv after the command's own name. `variable` is GPUSAN_OPTIONS, or NULL.
 * The options borrow from `arguments`, and must be released even after a failure. */
bool gs_options_parse(gs_options *options, char **arguments, const char *variable, gs_problem *problem);
/* Reads GPUSAN_OPTIONS alone, over the values that the options hold. */
bool gs_options_parse_variable(gs_options *options, const char *variable, gs_problem *problem);
void gs_options_release(gs_options *options);

/* Notes are for the top of the report. They are kept as the GS_NOTE fields of a message (base/message.h). */
#define GS_NOTE "note"
void gs_add_note(gs_text *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* "--name=VALUE" */
void gs_append_option_form(gs_text *text, const gs_option *option);
void gs_append_help(gs_text *help);
void gs_append_version(gs_text *version);
#endif

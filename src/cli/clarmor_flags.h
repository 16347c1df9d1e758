/* clarmor_flags.h: clARMOR's command line and CLARMOR_* variables. */
#ifndef GS_CLI_CLARMOR_FLAGS_H
#define GS_CLI_CLARMOR_FLAGS_H
#include "base/problem.h"
#include "base/text.h"

/* Zeroed before parsing. Strings are borrowed, and NULL where nothing was given. */
typedef struct {
    const char *working_directory, *prefix, *log_path, *inherited_log_path, *time_path;
    int help, version, exit_on_overflow, log, backtrace, no_api_check, time, use_gdb;
    int device_select;
    int exit_code;
    bool has_exit_code;
    gs_text command; /* its words, with a space between them */
    gs_text ignored; /* the flags and variables that were given but mean nothing here, with ", " between them */
} gs_clarmor_flags;

typedef enum {
    GS_CLARMOR_SWITCH,
    GS_CLARMOR_STRING,
    GS_CLARMOR_DEVICE,
    GS_CLARMOR_EXIT_CODE,
    GS_CLARMOR_COMMAND,
    GS_CLARMOR_IGNORED
} gs_clarmor_type;

typedef struct {
    char letter; /* 0: none */
    gs_clarmor_type type;
    const char *name;     /* with its dashes; NULL: there is only the variable */
    const char *value;    /* as --help shows it; NULL: the flag takes none */
    const char *variable; /* NULL: none */
    size_t field;         /* offset in gs_clarmor_flags: of a string for GS_CLARMOR_STRING, else of an int */
    const char *help;
} gs_clarmor_flag;

/* The parser and --help walk this table. */
extern const gs_clarmor_flag gs_clarmor_table[];
extern const size_t gs_clarmor_table_rows;

/* Reads the environment, and then `arguments`, which win. The flags must be released even after a failure. */
bool gs_clarmor_parse(gs_clarmor_flags *flags, char **arguments, gs_problem *problem);
void gs_clarmor_release(gs_clarmor_flags *flags);

void gs_append_clarmor_help(gs_text *help);
#endif

#include "cli/options.h"

#include <limits.h>

enum { REPORTING = GS_COMMAND_RUN | GS_COMMAND_REPORT, EVERYWHERE = REPORTING | GS_COMMAND_INSTRUMENT };
enum { HELP_COLUMN = 33 };

const gs_option gs_option_table[] = {
    {"mode", GS_OPTION_CHOICE, GS_COMMAND_RUN, "exact|guard", offsetof(gs_options, mode),
     .help = "guard: rewrite no kernel"},
    {"leak-check", GS_OPTION_CHOICE, GS_COMMAND_RUN, "no|full", offsetof(gs_options, leak_check),
     .help = "full: report device memory that is never freed"},
    {"allocator", GS_OPTION_CHOICE, GS_COMMAND_RUN, "tagged|native", offsetof(gs_options, allocator),
     .help = "native: leave allocation to the driver"},
    {"no-proofs", GS_OPTION_FLAG, GS_COMMAND_RUN, NULL, offsetof(gs_options, no_proofs),
     .help = "check OpenCL launches that could be proved safe too"},
    {"halt-on-error", GS_OPTION_FLAG, GS_COMMAND_RUN, NULL, offsetof(gs_options, halt_on_error),
     .help = "end the program at the first error"},
    {"check-host-calls", GS_OPTION_CHOICE, GS_COMMAND_RUN, "yes|no", offsetof(gs_options, skip_host_calls),
     .help = "no: let copies, fills and maps overrun"},
    {"compare-on", GS_OPTION_CHOICE, GS_COMMAND_RUN, "auto|host|device", offsetof(gs_options, comparison),
     .help = "where OpenCL red zones are compared"},
    {"json", GS_OPTION_PATH, REPORTING, "FILE", offsetof(gs_options, json_path),
     .help = "also write the report to FILE as JSON Lines"},
    {"log-file", GS_OPTION_PATH, REPORTING, "FILE", offsetof(gs_options, log_path),
     .help = "write the text report to FILE"},
    {"error-exitcode", GS_OPTION_NUMBER, REPORTING, "N", offsetof(gs_options, error_exit_code), 0, 255,
     "status after an error (66); 0: the program's own"},
    {"color", GS_OPTION_CHOICE, REPORTING, "auto|always|never", offsetof(gs_options, color),
     .help = "auto: on a terminal, unless NO_COLOR is set"},
    {"module", GS_OPTION_NUMBER, GS_COMMAND_INSTRUMENT, "N", offsetof(gs_options, module), 1, INT_MAX,
     "instrument: print only the Nth PTX module"},
    {"help", GS_OPTION_FLAG, EVERYWHERE, NULL, offsetof(gs_options, help), .help = "print this help"},
    {"version", GS_OPTION_FLAG, EVERYWHERE, NULL, offsetof(gs_options, version), .help = "print the version"},
    {0},
};

void gs_append_help(gs_text *help)
{
    gs_text_puts(help, "Find memory errors in CUDA and OpenCL programs.\n"
                       "\n"
                       "Usage:\n"
                       "  gpusan [OPTIONS] [--] PROGRAM [ARGS]  run and check a program and its children\n"
                       "  gpusan instrument FILE                print the checked form of a file's PTX\n"
                       "  gpusan report FILE...                 merge JSON reports and print them\n"
                       "\n"
                       "Options (the first choice is the default):\n");
    for (const gs_option *option = gs_option_table; option->name; option++) {
        size_t start = help->length;
        gs_text_printf(help, "  --%s%s%s", option->name, option->value ? "=" : "", option->value ? option->value : "");
        gs_text_printf(help, "%*s%s\n", HELP_COLUMN - (int)(help->length - start), "", option->help);
    }
    gs_text_puts(help, "\n"
                       "Options are also read from " GS_OPTIONS_VARIABLE "; the command line wins.\n"
                       "\n"
                       "Exit status: 66 if an error was reported, else the program's own.\n"
                       "125: gpusan failed or was misused. 126, 127: the program could not be run, found.\n");
}

void gs_append_version(gs_text *version)
{
    gs_text_puts(version, "gpusan " GS_VERSION "\n");
}

#include "cli/clarmor_flags.h"

#include "base/arena.h"

#define FIELD(name) offsetof(gs_clarmor_flags, name)

enum { HELP_COLUMN = 32 };

const gs_clarmor_flag gs_clarmor_table[] = {
    {'e', GS_CLARMOR_SWITCH, "--exit_on_overflow", NULL, "CLARMOR_EXIT_ON_OVERFLOW", FIELD(exit_on_overflow),
     "end the command at the first error"},
    {'x', GS_CLARMOR_EXIT_CODE, "--error_exitcode", "N", "CLARMOR_ERROR_EXITCODE", FIELD(exit_code),
     "the exit status after -e has done so (255)"},
    {'l', GS_CLARMOR_SWITCH, "--log", NULL, NULL, FIELD(log), "also write the report to buffer_overflow_detector.out"},
    {'f', GS_CLARMOR_STRING, "--logfile", "FILE", NULL, FIELD(log_path), "the same, but to FILE"},
    {.variable = "CLARMOR_LOG_LOCATION", .type = GS_CLARMOR_STRING, .field = FIELD(inherited_log_path)},
    {'p', GS_CLARMOR_STRING, "--prefix", "TEXT", "CLARMOR_LOG_PREFIX", FIELD(prefix),
     "start each line with TEXT (\"clARMOR: \")"},
    {'t', GS_CLARMOR_SWITCH, "--backtrace", NULL, "CLARMOR_PRINT_BACKTRACE", FIELD(backtrace),
     "show host stacks; always on"},
    {'n', GS_CLARMOR_SWITCH, "--no_api_check", NULL, "CLARMOR_DISABLE_API_CHECK", FIELD(no_api_check),
     "let copies, fills and maps overrun"},
    {'c', GS_CLARMOR_DEVICE, "--device_select", "1|2", "CLARMOR_DEVICE_SELECT", FIELD(device_select),
     "compare red zones on the device (1) or the host (2)"},
    {'w', GS_CLARMOR_STRING, "--working_directory", "DIR", NULL, FIELD(working_directory),
     "run in DIR, and look there first for programs"},
    {'r', GS_CLARMOR_COMMAND, "--run", "COMMAND", NULL, 0, "another way to give the command"},
    {0, GS_CLARMOR_SWITCH, "--time", NULL, NULL, FIELD(time), "write real, system and user time to time_file.csv"},
    {0, GS_CLARMOR_STRING, "--time_file", "FILE", NULL, FIELD(time_path), "the same, but to FILE"},
    {0, GS_CLARMOR_SWITCH, "--use_gdb", NULL, NULL, FIELD(use_gdb), "run the command in gdb"},
    {'h', GS_CLARMOR_SWITCH, "--help", NULL, NULL, FIELD(help), "print this help"},
    {'v', GS_CLARMOR_SWITCH, "--version", NULL, NULL, FIELD(version), "print the version"},
    {'m', GS_CLARMOR_IGNORED, "--gpu_method", "N", "CLARMOR_ALTERNATE_GPU_DETECTION", .help = "ignored"},
    {0, GS_CLARMOR_IGNORED, "--perf_stat", "N", "CLARMOR_PERFSTAT_MODE", .help = "ignored"},
    {0, GS_CLARMOR_IGNORED, "--perf_file", "FILE", "CLARMOR_PERFSTAT_OUTFILE", .help = "ignored"},
    {'d', GS_CLARMOR_IGNORED, "--detector_path", "DIR", .help = "ignored"},
    {'b', GS_CLARMOR_IGNORED, "--benchmark", "NAME", .help = "ignored"},
    {'g', GS_CLARMOR_IGNORED, "--group", "NAME", .help = "ignored"},
    {0, GS_CLARMOR_IGNORED, "--use_pdb", .help = "ignored"},
    {.variable = "CLARMOR_ROCM_HAWAII", .type = GS_CLARMOR_IGNORED},
};
const size_t gs_clarmor_table_rows = GS_COUNT_OF(gs_clarmor_table);

static void append_row(gs_text *help, const gs_clarmor_flag *flag)
{
    size_t start = help->length;
    if (flag->letter)
        gs_text_printf(help, "  -%c, ", flag->letter);
    else
        gs_text_puts(help, "      ");
    gs_text_printf(help, "%s %s", flag->name, flag->value ? flag->value : "");
    gs_text_printf(help, "%*s%s\n", HELP_COLUMN - (int)(help->length - start), "", flag->help);
}

void gs_append_clarmor_help(gs_text *help)
{
    gs_text_puts(help, "Find writes outside OpenCL memory. This is gpusan --mode=guard, with clARMOR's flags.\n"
                       "\n"
                       "Usage:\n"
                       "  clarmor [FLAGS] -- COMMAND...\n"
                       "  clarmor [FLAGS] \"COMMAND\"\n"
                       "\n"
                       "The command's words are joined, and a shell reads them.\n"
                       "\n"
                       "Flags:\n");
    for (size_t row = 0; row < gs_clarmor_table_rows; row++)
        if (gs_clarmor_table[row].name)
            append_row(help, &gs_clarmor_table[row]);
    gs_text_puts(help, "\n"
                       "GPUSAN_OPTIONS and the CLARMOR_* variables are read too; flags win.\n"
                       "\n"
                       "Exit status: the command's own, even after errors, unless -e ended it.\n"
                       "2: a bad flag or variable. 255: no command. 125: gpusan failed.\n");
}

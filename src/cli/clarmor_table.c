#include "cli/clarmor_flags.h"

#include "base/arena.h"

#define FIELD(name) offsetof(gs_clarmor_flags, name)

enum { HELP_COLUMN = 32 };

const gs_clarmor_flag gs_clarmor_table[] = {
    {'e', "--exit_on_overflow", NULL, "CLARMOR_EXIT_ON_OVERFLOW", GS_CLARMOR_SWITCH, FIELD(exit_on_overflow),
     "end the command at the first error"},
    {'x', "--error_exitcode", "N", "CLARMOR_ERROR_EXITCODE", GS_CLARMOR_EXIT_CODE, FIELD(exit_code),
     "the exit status after -e has done so (255)"},
    {'l', "--log", NULL, NULL, GS_CLARMOR_SWITCH, FIELD(log), "also write the report to buffer_overflow_detector.out"},
    {'f', "--logfile", "FILE", NULL, GS_CLARMOR_STRING, FIELD(log_path), "the same, but to FILE"},
    {.variable = "CLARMOR_LOG_LOCATION", .type = GS_CLARMOR_STRING, .field = FIELD(inherited_log_path)},
    {'p', "--prefix", "TEXT", "CLARMOR_LOG_PREFIX", GS_CLARMOR_STRING, FIELD(prefix),
     "start each line with TEXT (\"clARMOR: \")"},
    {'t', "--backtrace", NULL, "CLARMOR_PRINT_BACKTRACE", GS_CLARMOR_SWITCH, FIELD(backtrace),
     "show host stacks; always on"},
    {'n', "--no_api_check", NULL, "CLARMOR_DISABLE_API_CHECK", GS_CLARMOR_SWITCH, FIELD(no_api_check),
     "let copies, fills and maps overrun"},
    {'c', "--device_select", "1|2", "CLARMOR_DEVICE_SELECT", GS_CLARMOR_DEVICE, FIELD(device_select),
     "compare red zones on the device (1) or the host (2)"},
    {'w', "--working_directory", "DIR", NULL, GS_CLARMOR_STRING, FIELD(working_directory),
     "run in DIR, and look there first for programs"},
    {'r', "--run", "COMMAND", NULL, GS_CLARMOR_COMMAND, 0, "another way to give the command"},
    {0, "--time", NULL, NULL, GS_CLARMOR_SWITCH, FIELD(time), "write real, system and user time to time_file.csv"},
    {0, "--time_file", "FILE", NULL, GS_CLARMOR_STRING, FIELD(time_path), "the same, but to FILE"},
    {0, "--use_gdb", NULL, NULL, GS_CLARMOR_SWITCH, FIELD(use_gdb), "run the command in gdb"},
    {'h', "--help", NULL, NULL, GS_CLARMOR_SWITCH, FIELD(help), "print this help"},
    {'v', "--version", NULL, NULL, GS_CLARMOR_SWITCH, FIELD(version), "print the version"},
    {'m', "--gpu_method", "N", "CLARMOR_ALTERNATE_GPU_DETECTION", .type = GS_CLARMOR_IGNORED},
    {0, "--perf_stat", "N", "CLARMOR_PERFSTAT_MODE", .type = GS_CLARMOR_IGNORED},
    {0, "--perf_file", "FILE", "CLARMOR_PERFSTAT_OUTFILE", .type = GS_CLARMOR_IGNORED},
    {'d', "--detector_path", "DIR", .type = GS_CLARMOR_IGNORED},
    {'b', "--benchmark", "NAME", .type = GS_CLARMOR_IGNORED},
    {'g', "--group", "NAME", .type = GS_CLARMOR_IGNORED},
    {0, "--use_pdb", .type = GS_CLARMOR_IGNORED},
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
    gs_text_printf(help, "%*s%s\n", HELP_COLUMN - (int)(help->length - start), "", flag->help ? flag->help : "ignored");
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

#include "cli/options.h"

#include <limits.h>

#include "rules/rules.h"

enum { REPORTING = GS_COMMAND_RUN | GS_COMMAND_REPORT, SIM = GS_COMMAND_SIM, TRACE = GS_COMMAND_TRACE };
enum { EVERYWHERE = REPORTING | GS_COMMAND_INSTRUMENT | SIM | TRACE };
enum { HELP_COLUMN = 33 };

const gs_command_row gs_command_table[] = {
    {NULL, GS_COMMAND_RUN, "gpusan [OPTIONS] [--] PROGRAM [ARGS]", "run and check a program and its children"},
    {"instrument", GS_COMMAND_INSTRUMENT, "gpusan instrument FILE", "print the checked form of a file's kernels"},
    {"report", GS_COMMAND_REPORT, "gpusan report FILE...", "merge JSON reports and print them"},
    {"trace", GS_COMMAND_TRACE, "gpusan trace -o FILE PROGRAM [ARGS]", "record a CUDA program's memory traffic"},
    {"sim", GS_COMMAND_SIM, "gpusan sim TRACE... | --workload=LIST", "simulate designs for secure memory"},
    {0},
};

const gs_option gs_option_table[] = {
    {"mode", GS_OPTION_CHOICE, GS_COMMAND_RUN, "exact|guard", offsetof(gs_options, mode),
     .help = "guard: rewrite no kernel"},
    {"leak-check", GS_OPTION_CHOICE, GS_COMMAND_RUN, "no|full", offsetof(gs_options, leak_check),
     .help = "full: report device memory that is never freed"},
    {"allocator", GS_OPTION_CHOICE, GS_COMMAND_RUN, "tagged|native", offsetof(gs_options, allocator),
     .help = "native: leave allocation to the driver"},
    {"cross-object", GS_OPTION_CHOICE, GS_COMMAND_RUN, "report|allow", offsetof(gs_options, allows_cross_object),
     .help = "allow: accept accesses that land in another object"},
    {"no-proofs", GS_OPTION_FLAG, GS_COMMAND_RUN, NULL, offsetof(gs_options, no_proofs),
     .help = "check launches that could be proved safe"},
    {"force-proofs", GS_OPTION_FLAG, GS_COMMAND_RUN, NULL, offsetof(gs_options, forces_proofs),
     .help = "make every CUDA launch wait for a new proof"},
    {"stand-ins", GS_OPTION_CHOICE, GS_COMMAND_RUN, "auto|always|never", offsetof(gs_options, stand_ins),
     .help = "patch machine code, where compiling checks is slow"},
    {"stats", GS_OPTION_FLAG, REPORTING, NULL, offsetof(gs_options, stats),
     .help = "show every gap, and each kernel's launches and proofs"},
    {"sync", GS_OPTION_FLAG, GS_COMMAND_RUN, NULL, offsetof(gs_options, waits_for_launches),
     .help = "wait for each CUDA launch, to name the guilty one"},
    {"guard-pages", GS_OPTION_FLAG, GS_COMMAND_RUN, NULL, offsetof(gs_options, guard_pages),
     .help = "put each cudaMalloc object against an unmapped page"},
    {"guard-side", GS_OPTION_CHOICE, GS_COMMAND_RUN, "end|start", offsetof(gs_options, guards_start),
     .help = "where that page is"},
    {"guard-alignment", GS_OPTION_CHOICE, GS_COMMAND_RUN, "512|256|128|64|32|16|8|4",
     offsetof(gs_options, guard_alignment_halvings), .help = "of those objects; less leaves less room to miss"},
    {"halt-on-error", GS_OPTION_FLAG, GS_COMMAND_RUN, NULL, offsetof(gs_options, halt_on_error),
     .help = "end the program at the first error"},
    {"check-host-calls", GS_OPTION_CHOICE, GS_COMMAND_RUN, "yes|no", offsetof(gs_options, skip_host_calls),
     .help = "no: let copies, fills, maps and library calls overrun"},
    {"compare-on", GS_OPTION_CHOICE, GS_COMMAND_RUN, "auto|host|device", offsetof(gs_options, comparison),
     .help = "where OpenCL red zones are compared"},
    {GS_RULE_KERNELS, GS_OPTION_REPEATED, GS_COMMAND_RUN | GS_COMMAND_INSTRUMENT, "FILTER",
     offsetof(gs_options, repeated), .help = "check only kne=NAME, kns=PART or regex=REGEX"},
    {GS_RULE_EXCLUDED_KERNELS, GS_OPTION_REPEATED, GS_COMMAND_RUN, "FILTER", offsetof(gs_options, repeated),
     .help = "run these kernels unchecked"},
    {GS_RULE_RANGES, GS_OPTION_REPEATED, GS_COMMAND_RUN, "RANGES", offsetof(gs_options, repeated),
     .help = "check only launches in NVTX ranges, such as step/"},
    {GS_RULE_EXCLUDED_RANGES, GS_OPTION_REPEATED, GS_COMMAND_RUN, "RANGES", offsetof(gs_options, repeated),
     .help = "run launches in these ranges unchecked"},
    {"launch-skip", GS_OPTION_NUMBER, GS_COMMAND_RUN, "N", offsetof(gs_options, launch_skip), 0, INT_MAX,
     .help = "run the first N launches unchecked", .letter = 's'},
    {"launch-count", GS_OPTION_NUMBER, GS_COMMAND_RUN, "N", offsetof(gs_options, launch_count), 0, INT_MAX,
     .help = "then check only N launches; 0: all", .letter = 'c'},
    {"target-processes", GS_OPTION_CHOICE, GS_COMMAND_RUN, "all|application-only", offsetof(gs_options, skips_children),
     .help = "application-only: leave child processes unchecked"},
    {GS_RULE_PROCESSES, GS_OPTION_REPEATED, GS_COMMAND_RUN, "NAMES", offsetof(gs_options, repeated),
     .help = "check only these programs, or regex:REGEX"},
    {"report-api-errors", GS_OPTION_CHOICE, GS_COMMAND_RUN, "no|explicit|extended|all",
     offsetof(gs_options, api_errors), .help = "report allocations, copies and launches that fail"},
    {"track-stream-ordered-races", GS_OPTION_CHOICE, GS_COMMAND_RUN, "all|use-before-alloc|use-after-free|no",
     offsetof(gs_options, stream_races), .help = "no: allow uses that race with cudaFreeAsync"},
    {GS_RULE_REQUIRED_KERNELS, GS_OPTION_OPTIONAL, GS_COMMAND_RUN, "REGEX", offsetof(gs_options, required_kernels),
     .help = "fail unless these kernels ran, all checked exactly"},
    {"require-cuda-init", GS_OPTION_CHOICE, GS_COMMAND_RUN, "no|yes", offsetof(gs_options, requires_gpu),
     .help = "yes: fail if the program makes no GPU call"},
    {"force-blocking-launches", GS_OPTION_FLAG, GS_COMMAND_RUN, NULL, offsetof(gs_options, blocking_launches),
     .help = "set CUDA_LAUNCH_BLOCKING=1"},
    {"preload-library", GS_OPTION_REPEATED, GS_COMMAND_RUN, "FILES", offsetof(gs_options, repeated),
     .help = "add these to the program's LD_PRELOAD"},
    {GS_RULE_SUPPRESSIONS, GS_OPTION_REPEATED, REPORTING, "FILE", offsetof(gs_options, repeated),
     .help = "leave out the errors that FILE describes"},
    {"gen-suppressions", GS_OPTION_OPTIONAL, REPORTING, "FILE", offsetof(gs_options, generated_suppressions),
     .help = "print or write a suppression for each error"},
    {"json", GS_OPTION_PATH, REPORTING | SIM, "FILE", offsetof(gs_options, json_path),
     .help = "also write the report to FILE as JSON Lines"},
    {"sarif", GS_OPTION_PATH, REPORTING, "FILE", offsetof(gs_options, sarif_path),
     .help = "also write the report to FILE as SARIF"},
    {"log-file", GS_OPTION_PATH, REPORTING, "FILE", offsetof(gs_options, log_path),
     .help = "write the text report to FILE"},
    {"error-exitcode", GS_OPTION_NUMBER, REPORTING, "N", offsetof(gs_options, error_exit_code), 0, 255,
     .help = "status after an error (66); 0: the program's own"},
    {"print-limit", GS_OPTION_NUMBER, REPORTING, "N", offsetof(gs_options, print_limit), 0, INT_MAX,
     .help = "print only the first N errors; 0: all"},
    {"quiet", GS_OPTION_FLAG, REPORTING, NULL, offsetof(gs_options, quiet),
     .help = "print nothing for a run that passes", .letter = 'q'},
    {"tool", GS_OPTION_PATH, REPORTING, "memcheck", offsetof(gs_options, tool),
     .help = "add compute-sanitizer's ========= lines"},
    {"prefix", GS_OPTION_PATH, REPORTING, "TEXT", offsetof(gs_options, prefix),
     .help = "add those lines, and start them with TEXT"},
    {"color", GS_OPTION_CHOICE, REPORTING, "auto|always|never", offsetof(gs_options, color),
     .help = "auto: on a terminal, unless NO_COLOR is set"},
    {"module", GS_OPTION_NUMBER, GS_COMMAND_INSTRUMENT, "N", offsetof(gs_options, module), 1, INT_MAX,
     .help = "instrument: print only the Nth PTX module"},
    {"arch", GS_OPTION_NUMBER, GS_COMMAND_INSTRUMENT, "N", offsetof(gs_options, architecture), 1, UCHAR_MAX,
     .help = "instrument: take the machine code for sm_N"},
    {"cubins", GS_OPTION_PATH, GS_COMMAND_INSTRUMENT, "FOLDER", offsetof(gs_options, cubin_folder),
     .help = "instrument: write a checked cubin for each kernel"},
    {"output", GS_OPTION_PATH, TRACE, "FILE", offsetof(gs_options, trace.path), .help = "trace: the file",
     .letter = 'o'},
    {"blocks", GS_OPTION_NUMBER, TRACE, "N", offsetof(gs_options, trace.block_limit), 1, INT_MAX,
     .help = "trace: only the first N blocks of each launch"},
    {"launches", GS_OPTION_NUMBER, TRACE, "N", offsetof(gs_options, trace.launch_limit), 1, INT_MAX,
     .help = "trace: only the first N launches"},
    {"sizes", GS_OPTION_CHOICE, TRACE, "yes|no", offsetof(gs_options, trace.skip_sizes),
     .help = "trace: note what memory compresses to"},
    {"workload", GS_OPTION_LIST, SIM, "LIST", offsetof(gs_options, sim.workloads),
     .help = "sim: built-in workloads, such as stream,copy"},
    {"scheme", GS_OPTION_LIST, SIM, "LIST", offsetof(gs_options, sim.schemes),
     .help = "sim: such as direct,pssm,pssm:mshr=0 (all)"},
    {"set", GS_OPTION_LIST, SIM, "LIST", offsetof(gs_options, sim.settings),
     .help = "sim: for every scheme, such as sms=30,size=1M..8M"},
    {"per-kernel", GS_OPTION_FLAG, SIM, NULL, offsetof(gs_options, sim.per_kernel),
     .help = "sim: also give each kernel's results"},
    {"list", GS_OPTION_FLAG, SIM, NULL, offsetof(gs_options, sim.list),
     .help = "sim: print the workloads, schemes and settings"},
    {"preset", GS_OPTION_CHOICE, SIM, "volta|h100", offsetof(gs_options, sim.preset), .help = "sim: the GPU"},
    {"model", GS_OPTION_CHOICE, SIM, "timing|count", offsetof(gs_options, sim.counts_only),
     .help = "sim: count has no clock, and gives traffic only"},
    {"functional", GS_OPTION_FLAG, SIM, NULL, offsetof(gs_options, sim.functional),
     .help = "sim: encrypt and verify real bytes"},
    {"attack", GS_OPTION_CHOICE, SIM, "none|flip|splice|replay|replay-counter", offsetof(gs_options, sim.attack),
     .help = "sim: tamper with DRAM, and see who notices"},
    {"crash", GS_OPTION_FLAG, SIM, NULL, offsetof(gs_options, sim.crash),
     .help = "sim: crash non-volatile memory, and recover it"},
    {"csv", GS_OPTION_PATH, SIM, "FILE", offsetof(gs_options, sim.csv_path), .help = "sim: also write CSV"},
    {"svg", GS_OPTION_PATH, SIM, "FILE", offsetof(gs_options, sim.svg_path), .help = "sim: also draw a chart"},
    {"save-trace", GS_OPTION_PATH, SIM, "FILE", offsetof(gs_options, sim.saved_trace_path),
     .help = "sim: write the input as a trace, and stop"},
    {"jobs", GS_OPTION_NUMBER, SIM, "N", offsetof(gs_options, sim.jobs), 1, 512,
     .help = "sim: schemes at once (one for each processor)"},
    {"help", GS_OPTION_FLAG, EVERYWHERE, NULL, offsetof(gs_options, help), .help = "print this help", .letter = 'h'},
    {"version", GS_OPTION_FLAG, EVERYWHERE, NULL, offsetof(gs_options, version), .help = "print the version",
     .letter = 'v'},
    {0},
};

void gs_append_option_form(gs_text *text, const gs_option *option)
{
    if (option->letter)
        gs_text_printf(text, "-%c, ", option->letter);
    gs_text_printf(text, "--%s", option->name);
    if (option->value)
        gs_text_printf(text, option->type == GS_OPTION_OPTIONAL ? "[=%s]" : "=%s", option->value);
}

void gs_append_help(gs_text *help)
{
    gs_text_puts(help, "Find memory errors in CUDA and OpenCL programs.\n\nUsage:\n");
    for (const gs_command_row *row = gs_command_table; row->usage; row++)
        gs_text_printf(help, "  %-38s%s\n", row->usage, row->help);
    gs_text_puts(help, "\nOptions (the first choice is the default):\n");
    for (const gs_option *option = gs_option_table; option->name; option++) {
        size_t start = help->length;
        gs_text_puts(help, "  ");
        gs_append_option_form(help, option);
        int width = (int)(help->length - start);
        bool fits = width < HELP_COLUMN;
        gs_text_printf(help, "%s%*s%s\n", fits ? "" : "\n", HELP_COLUMN - (fits ? width : 0), "", option->help);
    }
    gs_text_puts(help, "\n"
                       "Options are also read from " GS_OPTIONS_VARIABLE "; the command line wins.\n"
                       "compute-sanitizer's other options are accepted, with a note.\n"
                       "In a report's file name, %p is the process, %r the rank and %q{NAME} a variable.\n"
                       "\n"
                       "Exit status: 66 if an error was reported, else the program's own.\n"
                       "125: gpusan failed or was misused. 126, 127: the program could not be run, found.\n");
}

void gs_append_version(gs_text *version)
{
    gs_text_puts(version, "gpusan " GS_VERSION "\n");
}

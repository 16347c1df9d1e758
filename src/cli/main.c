#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/status.h"
#include "report/allocation.h"

/* If a standard stream is closed, a report file must not take its number. The program still finds it closed. */
static void occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static int dispatch(const gs_options *options)
{
    if (options->help || options->version) {
        gs_text text = {0};
        (options->help ? gs_append_help : gs_append_version)(&text);
        return gs_print(&text);
    }
    if (options->command == GS_COMMAND_INSTRUMENT)
        return gs_command_instrument(options);
    if (options->command == GS_COMMAND_TRACE)
        return gs_command_trace(options);
    if (options->command == GS_COMMAND_SIM)
        return gs_command_sim(options);
    return options->command == GS_COMMAND_REPORT ? gs_command_report(options) : gs_command_run(options);
}

int main(int argc, char **argv)
{
    occupy_closed_streams();
    gs_json_watch_allocations();
    if (argc > 0 && strcmp(basename(argv[0]), "clarmor") == 0)
        return gs_command_clarmor(argv + 1);
    gs_options options;
    gs_problem problem;
    int status = gs_options_parse(&options, argv + (argc > 0), getenv(GS_OPTIONS_VARIABLE), &problem)
                     ? dispatch(&options)
                     : gs_complain("%s (see gpusan --help)", problem.message);
    gs_options_release(&options);
    return status;
}

/* gpusan under the name `clarmor`: a run in guard mode, with the files and exit statuses that clARMOR's users expect.
 */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "cli/clarmor_flags.h"
#include "cli/commands.h"
#include "cli/reporting.h"
#include "cli/run.h"
#include "cli/shell.h"
#include "cli/status.h"
#include "cli/stopwatch.h"
#include "events/sender.h"
#include "report/output.h"

enum { NOT_GIVEN = -1, EXIT_MISUSE = 2, EXIT_NO_COMMAND = 255, DEFAULT_HALT_STATUS = 255 };
enum { SELECT_DEVICE = 1 };

typedef struct {
    gs_clarmor_flags flags;
    gs_options options;
    gs_text command;
    gs_arena paths;
} session;

static bool is_given(const char *value)
{
    return value && *value;
}

static const char *choose_path(const char *given, bool is_wanted, const char *fallback)
{
    if (is_given(given))
        return given;
    return is_wanted ? fallback : NULL;
}

static void translate_flags(const gs_clarmor_flags *flags, gs_options *options)
{
    options->halt_on_error |= flags->exit_on_overflow != 0;
    options->skip_host_calls |= flags->no_api_check != 0;
    if (flags->device_select)
        options->comparison = flags->device_select == SELECT_DEVICE ? GS_COMPARE_ON_DEVICE : GS_COMPARE_ON_HOST;
    if (options->halt_on_error && flags->has_exit_code)
        options->error_exit_code = flags->exit_code & UCHAR_MAX;
    if (options->error_exit_code == NOT_GIVEN)
        options->error_exit_code = options->halt_on_error ? DEFAULT_HALT_STATUS : 0;
    options->copy_path = choose_path(flags->log_path, flags->log, "buffer_overflow_detector.out");
    if (!options->copy_path && is_given(flags->inherited_log_path))
        options->copy_path = flags->inherited_log_path;
}

/* Makes a path keep its meaning after the change of directory. */
static bool anchor(session *self, const char **path, gs_problem *problem)
{
    char folder[PATH_MAX];
    if (!is_given(*path) || **path == '/' || strcmp(*path, "-") == 0)
        return true;
    if (!getcwd(folder, sizeof folder))
        return gs_fail(problem, "cannot find the current folder: %s", strerror(errno));
    *path = gs_arena_printf(&self->paths, "%s/%s", folder, *path);
    return *path || gs_fail(problem, "out of memory");
}

static bool enter_working_directory(session *self, gs_problem *problem)
{
    const char *wanted = self->flags.working_directory;
    if (!is_given(wanted))
        return true;
    gs_options *options = &self->options;
    if (!anchor(self, &options->json_path, problem) || !anchor(self, &options->log_path, problem) ||
        !anchor(self, &options->sarif_path, problem) || !anchor(self, &self->flags.time_path, problem) ||
        (gs_names_suppression_file(options->generated_suppressions) &&
         !anchor(self, &options->generated_suppressions, problem)))
        return false;
    char folder[PATH_MAX];
    if (!realpath(wanted, folder) || chdir(folder) != 0 || setenv("PWD", folder, 1) != 0)
        return gs_fail(problem, "cannot run in %s: %s", wanted, strerror(errno));
    return true;
}

static bool search_here_first(session *self, gs_problem *problem)
{
    char folder[PATH_MAX];
    /* PATH has no quoting for a colon. */
    const char *here = getcwd(folder, sizeof folder) && !strchr(folder, ':') ? folder : ".";
    const char *others = getenv("PATH");
    const char *search_path = gs_arena_printf(&self->paths, "%s:%s", here, others ? others : "/bin:/usr/bin");
    return (search_path && setenv("PATH", search_path, 1) == 0) || gs_fail(problem, "out of memory");
}

static gs_outcome run_and_time(const session *self)
{
    gs_problem problem;
    const char *time_path = self->options.time_path;
    gs_output time_file = {0};
    gs_stopwatch start = gs_stopwatch_start();
    gs_outcome outcome = !time_path || gs_output_open(&time_file, time_path, &problem)
                             ? gs_run(&self->options)
                             : (gs_outcome){.start_failure = gs_complain("%s", problem.message)};
    if (!outcome.start_failure) {
        gs_text times = {0};
        gs_append_times(&times, self->flags.command.bytes, &start);
        gs_output_write(&time_file, &times);
    }
    if (!gs_output_close(&time_file, &problem)) {
        gs_complain("%s", problem.message);
        outcome.is_complete = false;
    }
    return outcome;
}

static int run_command(session *self)
{
    gs_problem problem;
    translate_flags(&self->flags, &self->options);
    if (!enter_working_directory(self, &problem) || !search_here_first(self, &problem))
        return gs_complain("%s", problem.message);
    self->options.operands = gs_shell_words(self->flags.command.bytes, self->flags.use_gdb, &self->command, &problem);
    if (!self->options.operands)
        return gs_complain("%s", problem.message);
    self->options.time_path = choose_path(self->flags.time_path, self->flags.time, "time_file.csv");
    /* A nested clarmor would overwrite this run's log. */
    unsetenv("CLARMOR_LOG_LOCATION");

    gs_outcome outcome = run_and_time(self);
    if (outcome.halted && outcome.is_complete)
        return self->options.error_exit_code;
    return gs_settle_status(&outcome, self->options.error_exit_code);
}

static int dispatch(session *self, char **arguments)
{
    gs_problem problem;
    gs_clarmor_flags *flags = &self->flags;
    const char *variable = getenv(GS_OPTIONS_VARIABLE);
    bool parsed = gs_clarmor_parse(flags, arguments, &problem) &&
                  (!variable || gs_options_parse_variable(&self->options, variable, &problem));
    self->options.line_prefix = flags->prefix ? flags->prefix : "clARMOR: ";
    gs_set_complaint_prefix(self->options.line_prefix);
    if (!parsed) {
        gs_complain("%s (see clarmor --help)", problem.message);
        return EXIT_MISUSE;
    }
    if (flags->help || flags->version) {
        gs_text text = {0};
        (flags->help ? gs_append_clarmor_help : gs_append_version)(&text);
        return gs_print(&text);
    }
    if (flags->ignored.length)
        gs_complain("note: ignored, as gpusan has no use for them: %s", flags->ignored.bytes);
    if (!flags->command.length) {
        gs_complain("no command to run (see clarmor --help)");
        return EXIT_NO_COMMAND;
    }
    return run_command(self);
}

int gs_command_clarmor(char **arguments)
{
    session self = {.options = {.command = GS_COMMAND_RUN, .mode = GS_MODE_GUARD, .error_exit_code = NOT_GIVEN}};
    int status = dispatch(&self, arguments);
    gs_clarmor_release(&self.flags);
    gs_options_release(&self.options);
    gs_text_release(&self.command);
    gs_arena_release(&self.paths);
    return status;
}

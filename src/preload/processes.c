/* The C library's calls that start, replace or end a process. Its internal calls bypass these hooks, so each
 * function needs its own. All but system and popen are async-signal-safe. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>

#include "runtime/children.h"
#include "runtime/last_checks.h"
#include "runtime/libc.h"
#include "runtime/symbols.h"

/* The C library chose the parameters' types, and gave them reserved names. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter) */

static int call_execve(const gs_child *child, char *const *environment)
{
    return (child->searches_path ? gs_libc()->execvpe : gs_libc()->execve)(child->program, child->arguments,
                                                                           environment);
}

static int replace_process(const char *program, bool searches_path, char *const *arguments, char *const *environment)
{
    return gs_start_child(&(gs_child){.program = program,
                                      .searches_path = searches_path,
                                      .replaces_process = true,
                                      .arguments = arguments,
                                      .environment = environment,
                                      .start = call_execve});
}

GS_EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return replace_process(path, false, arguments, environment);
}

GS_EXPORT int execv(const char *path, char *const arguments[])
{
    return replace_process(path, false, arguments, environ);
}

GS_EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return replace_process(name, true, arguments, environment);
}

GS_EXPORT int execvp(const char *name, char *const arguments[])
{
    return replace_process(name, true, arguments, environ);
}

typedef enum { LIST_PLAIN, LIST_SEARCHES_PATH, LIST_HAS_ENVIRONMENT } list_form;

static int replace_with_list(const char *program, list_form form, const char *first, va_list rest)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char *next = first; next; next = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *arguments[count];
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    return replace_process(program, form == LIST_SEARCHES_PATH, arguments,
                           form == LIST_HAS_ENVIRONMENT ? va_arg(rest, char *const *) : environ);
}

#define LIST_HOOK(name, form)                                                                                          \
    GS_EXPORT int name(const char *program, const char *first, ...)                                                    \
    {                                                                                                                  \
        va_list rest;                                                                                                  \
        va_start(rest, first);                                                                                         \
        int result = replace_with_list(program, form, first, rest);                                                    \
        va_end(rest);                                                                                                  \
        return result;                                                                                                 \
    }

LIST_HOOK(execl, LIST_PLAIN)
LIST_HOOK(execlp, LIST_SEARCHES_PATH)
LIST_HOOK(execle, LIST_HAS_ENVIRONMENT)

typedef struct {
    int descriptor;
    const char *path; /* NULL for fexecve */
    int flags;
} descriptor_call;

static int call_with_descriptor(const gs_child *child, char *const *environment)
{
    const descriptor_call *call = child->context;
    if (!call->path)
        return gs_libc()->fexecve(call->descriptor, child->arguments, environment);
    return (int)gs_libc_syscall(SYS_execveat,
                                (long[GS_SYSCALL_ARGUMENTS]){call->descriptor, (long)call->path, (long)child->arguments,
                                                             (long)environment, call->flags});
}

static char *put_number(char *out, unsigned number)
{
    if (number >= 10)
        out = put_number(out, number / 10);
    *out = (char)('0' + number % 10);
    return out + 1;
}

static int replace_by_descriptor(descriptor_call call, char *const *arguments, char *const *environment)
{
    const char *rest = call.path ? call.path : "";
    size_t length = strnlen(rest, PATH_MAX);
    char path[sizeof "/proc/self/fd/4294967295/" + length];
    char *end = path;
    if (*rest != '/' && call.descriptor != AT_FDCWD) {
        end = put_number(stpcpy(path, "/proc/self/fd/"), (unsigned)call.descriptor);
        end = stpcpy(end, length ? "/" : "");
    }
    *(char *)mempcpy(end, rest, length) = '\0';
    return gs_start_child(&(gs_child){.program = path,
                                      .name = !length && arguments ? arguments[0] : NULL,
                                      .replaces_process = true,
                                      .arguments = arguments,
                                      .environment = environment,
                                      .start = call_with_descriptor,
                                      .context = &call});
}

GS_EXPORT int fexecve(int descriptor, char *const arguments[], char *const environment[])
{
    return replace_by_descriptor((descriptor_call){.descriptor = descriptor}, arguments, environment);
}

/* NOLINTNEXTLINE(readability-redundant-declaration): glibc has it only from 2.34. */
GS_EXPORT int execveat(int folder, const char *path, char *const arguments[], char *const environment[], int flags);

int execveat(int folder, const char *path, char *const arguments[], char *const environment[], int flags)
{
    return replace_by_descriptor((descriptor_call){folder, path, flags}, arguments, environment);
}

typedef struct {
    pid_t *id;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
} spawn_call;

static int call_spawn(const gs_child *child, char *const *environment)
{
    const spawn_call *call = child->context;
    return (child->searches_path ? gs_libc()->posix_spawnp : gs_libc()->posix_spawn)(
        call->id, child->program, call->actions, call->attributes, child->arguments, environment);
}

#define SPAWN_HOOK(name, searches)                                                                                     \
    GS_EXPORT int name(pid_t *id, const char *program, const posix_spawn_file_actions_t *actions,                      \
                       const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])        \
    {                                                                                                                  \
        return gs_start_child(&(gs_child){.program = program,                                                          \
                                          .searches_path = (searches),                                                 \
                                          .arguments = arguments,                                                      \
                                          .environment = environment,                                                  \
                                          .start = call_spawn,                                                         \
                                          .context = &(spawn_call){id, actions, attributes}});                         \
    }

SPAWN_HOOK(posix_spawn, false)
SPAWN_HOOK(posix_spawnp, true)

GS_EXPORT int system(const char *command)
{
    gs_text storage = {0};
    int status = gs_libc()->system(gs_shell_command(command, &storage));
    gs_text_release(&storage);
    return status;
}

GS_EXPORT FILE *popen(const char *command, const char *mode)
{
    gs_text storage = {0};
    FILE *stream = gs_libc()->popen(gs_shell_command(command, &storage), mode);
    gs_text_release(&storage);
    return stream;
}

GS_EXPORT void _exit(int status)
{
    gs_last_checks_run();
    gs_libc()->_exit(status);
    __builtin_unreachable();
}

GS_EXPORT void _Exit(int status)
{
    _exit(status);
}

/* A handler of SIGABRT may jump out, and so the process may go on. */
GS_EXPORT void abort(void)
{
    gs_last_checks_run();
    gs_last_checks_resume();
    gs_libc()->abort();
    __builtin_unreachable();
}

/* Like the C library's, it takes six arguments however many were given. */
GS_EXPORT __attribute__((no_sanitize("address", "thread", "undefined"))) long syscall(long number, ...)
{
    long words[GS_SYSCALL_ARGUMENTS];
    va_list rest;
    va_start(rest, number);
    for (size_t i = 0; i < GS_SYSCALL_ARGUMENTS; i++)
        words[i] = va_arg(rest, long);
    va_end(rest);
    if (number == SYS_execve)
        return replace_process((const char *)words[0], false, (char *const *)words[1], (char *const *)words[2]);
    if (number == SYS_execveat && words[1])
        return replace_by_descriptor((descriptor_call){(int)words[0], (const char *)words[1], (int)words[4]},
                                     (char *const *)words[2], (char *const *)words[3]);
    if (number == SYS_exit_group)
        gs_last_checks_run();
    return gs_libc_syscall(number, words);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter) */

/* starter CALL PROGRAM ARGUMENT [NAME=VALUE...]: starts a program by that call, with only those variables. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FAILED = 99 };

static const char *call;

static int is(const char *name)
{
    return strcmp(call, name) == 0;
}

static int status_of(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : FAILED;
}

static int await(pid_t child)
{
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child ? status_of(status) : FAILED;
}

static void replace_with_environment(char **words, char **variables)
{
    if (is("execve"))
        execve(words[0], words, variables);
    if (is("execvpe"))
        execvpe(words[0], words, variables);
    if (is("execle"))
        execle(words[0], words[0], words[1], (char *)NULL, variables);
    if (is("fexecve"))
        fexecve(open(words[0], O_RDONLY), words, variables);
    if (is("SYS_execve"))
        syscall(SYS_execve, words[0], words, *variables ? variables : NULL);
    if (is("SYS_execveat"))
        syscall(SYS_execveat, open("/", O_PATH), words[0] + 1, words, variables, 0);
}

/* NOLINTBEGIN(cert-env33-c): the shell's calls are what is tested. */
static int run_shell(char **words)
{
    char line[BUFSIZ];
    (void)snprintf(line, sizeof line, "test \"$0\" = sh && '%s' '%s'", words[0], words[1]);
    if (is("system"))
        return status_of(system(line));
    FILE *output = popen(line, "r");
    while (output && fgets(line, sizeof line, output))
        (void)fputs(line, stdout);
    return output ? status_of(pclose(output)) : FAILED;
}
/* NOLINTEND(cert-env33-c) */

static int start_with_own_environment(char **words)
{
    if (is("execv"))
        execv(words[0], words);
    if (is("execvp"))
        execvp(words[0], words);
    if (is("execl"))
        execl(words[0], words[0], words[1], (char *)NULL);
    if (is("execlp"))
        execlp(words[0], words[0], words[1], (char *)NULL);
    return is("system") || is("popen") ? run_shell(words) : FAILED;
}

static int start_by_vfork(char **words, char **variables)
{
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (child == 0) {
        execve(words[0], words, variables);
        _exit(FAILED);
    }
    return await(child);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return FAILED;
    call = argv[1];
    char *words[] = {argv[2], argv[3], NULL};
    char **variables = argv + 4;
    pid_t child = 0;
    if (is("posix_spawn") || is("posix_spawnp")) {
        int error = (is("posix_spawn") ? posix_spawn : posix_spawnp)(&child, words[0], NULL, NULL, words, variables);
        return error ? FAILED : await(child);
    }
    if (is("vfork"))
        return start_by_vfork(words, variables);
    replace_with_environment(words, variables);
    clearenv();
    for (; *variables; variables++)
        putenv(*variables);
    return start_with_own_environment(words);
}

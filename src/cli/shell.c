#include "cli/shell.h"

#include <stdlib.h>
#include <string.h>

#include "base/programs.h"
#include "cli/words.h"

#define SHELL_SYNTAX "|&;<>()$`\\\"'*?[#~{!\n\r\v\f"

/* Assignments, keywords and most built-in commands are not the names of programs. A path is, even if it is wrong. */
static bool needs_shell(const char *line)
{
    line += strspn(line, " \t");
    char *first = strndup(line, strcspn(line, " \t"));
    bool is_plain = first && !strpbrk(line, SHELL_SYNTAX) && !strchr(first, '=') &&
                    (strchr(first, '/') || gs_find_program(first, (char[PATH_MAX]){0}));
    free(first);
    return !is_plain;
}

char **gs_shell_words(const char *line, bool in_gdb, gs_text *storage, gs_problem *problem)
{
    bool in_shell = needs_shell(line);
    /* Ctrl-C at gdb's prompt must not end the shell that waits for it. */
    if (in_gdb)
        gs_text_puts(storage, in_shell ? "trap : INT; gdb --args " : "gdb --args ");
    gs_text_puts(storage, line);
    if (!storage->failed && !in_shell)
        return gs_split_words(storage->bytes, problem);

    char *shell[] = {"/bin/sh", "-c", "--", storage->bytes, NULL};
    char **words = storage->failed ? NULL : malloc(sizeof shell);
    if (words)
        return memcpy(words, shell, sizeof shell);
    gs_fail(problem, "out of memory");
    return NULL;
}

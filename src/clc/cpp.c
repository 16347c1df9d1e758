#include "clc/cpp.h"

#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"

#define DIRECTIVES_NAME "<options>"
#define TEXT_NAME "../text"
#define MESSAGES_NAME "../messages"

enum { OPEN_FOLDERS = 16 };

static char *scratch;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    (void)remove(path);
    return 0;
}

static void remove_scratch(void)
{
    nftw(scratch, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static _Noreturn void refuse_for_room(void)
{
    gs_clc_refuse("set TMPDIR to a folder that can be written", "gpusan could not write its source to a file");
}

static void put_file(const char *path, gs_bytes bytes)
{
    gs_make_folders_for(path);
    if (!gs_write_file(path, bytes))
        refuse_for_room();
}

void gs_clc_lay_out(gs_bytes request)
{
    const char *temporary = getenv("TMPDIR");
    scratch = GS_CLC_FORMAT("%s/gpusan-XXXXXX", temporary && temporary[0] == '/' ? temporary : "/tmp");
    if (!mkdtemp(scratch) || atexit(remove_scratch) != 0)
        refuse_for_room();
    put_file(GS_CLC_FORMAT("%s/source/" GS_CLC_SOURCE_NAME, scratch), gs_message_get(request, "source"));
    if (chdir(GS_CLC_FORMAT("%s/source", scratch)) != 0)
        refuse_for_room();
    for (gs_bytes name, header; gs_message_next(&request, "header_name", &name);) {
        gs_message_next(&request, "header", &header);
        if (name.start[0] == '/' || strstr(name.start, ".."))
            gs_clc_refuse(NULL, "its program has a header named %s, which is not a plain relative path", name.start);
        /* Of several headers with one name, the first wins. */
        if (access(name.start, F_OK) != 0)
            put_file(name.start, header);
    }
}

static const char *take_file(const char *path)
{
    gs_text text = {0};
    text.failed = !gs_read_file(path, &text);
    return gs_clc_keep(&text).start;
}

gs_clc_preprocessed gs_clc_preprocess(const char *directives, const gs_clc_strings *folders)
{
    static const char *const fixed[] = {"cpp",     "-undef",   "-nostdinc",     "-xc", "-std=gnu99",
                                        "-Wundef", "-include", DIRECTIVES_NAME, "-I.", "-fno-diagnostics-show-caret"};
    put_file(DIRECTIVES_NAME, (gs_bytes){directives, strlen(directives)});
    gs_clc_strings words = {0};
    for (size_t i = 0; i < GS_COUNT_OF(fixed); i++)
        *GS_CLC_PUSH(words) = fixed[i];
    GS_EACH (const char *, folder, *folders)
        *GS_CLC_PUSH(words) = GS_CLC_FORMAT("-I%s", *folder);
    *GS_CLC_PUSH(words) = GS_CLC_SOURCE_NAME;
    *GS_CLC_PUSH(words) = NULL;

    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, TEXT_NAME, O_WRONLY | O_CREAT | O_TRUNC, S_IRWXU);
    posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, MESSAGES_NAME, O_WRONLY | O_CREAT | O_TRUNC, S_IRWXU);
    pid_t child = 0;
    int status = 0;
    int error = posix_spawnp(&child, fixed[0], &streams, NULL, (char *const *)words.items, environ);
    posix_spawn_file_actions_destroy(&streams);
    if (error || waitpid(child, &status, 0) != child)
        gs_clc_refuse("install the package cpp", "gpusan found no C preprocessor");
    return (gs_clc_preprocessed){status == 0, take_file(TEXT_NAME), take_file(MESSAGES_NAME)};
}

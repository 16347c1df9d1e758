#include "cli/output_checks.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/input.h"
#include "report/draft.h"

bool gs_outputs_are_distinct(const gs_output_file *files, size_t count, gs_problem *problem)
{
    for (const gs_output_file *file = files; file < files + count; file++)
        for (const gs_output_file *earlier = files; earlier < file; earlier++)
            if (file->path && earlier->path && !gs_is_written_directly(file->path) &&
                gs_name_one_file(file->path, earlier->path))
                return gs_fail(problem, "%s and %s name the same file; two outputs cannot both go to %s",
                               earlier->option, file->option, file->path);
    return true;
}

bool gs_outputs_spare_input(const gs_output_file *files, size_t count, const char *input, gs_problem *problem)
{
    for (const gs_output_file *file = files; file < files + count; file++)
        if (gs_same_regular_file(file->path, strcmp(input, "-") == 0 ? "/dev/stdin" : input))
            return gs_fail(problem, "%s: it would be both read and overwritten; give the output another name",
                           file->path);
    return true;
}

static bool is_replaceable(const gs_output_file *file, gs_problem *problem)
{
    struct stat status;
    if (stat(file->path, &status) != 0)
        return true;
    if (S_ISBLK(status.st_mode))
        return gs_fail(problem, "%s would overwrite the disk %s", file->option, file->path);
    if (!S_ISREG(status.st_mode) || !status.st_size || gs_is_written_directly(file->path))
        return true;
    gs_input old;
    gs_problem cause;
    if (!gs_input_read(&old, file->path, SIZE_MAX, &cause))
        return gs_fail(problem, "%s would replace %s, which cannot be read: %s", file->option, file->path,
                       cause.message);
    bool is_output = gs_is_output_of_kind(file->kind, (gs_bytes){old.bytes, old.size}, file->line_prefix);
    gs_input_release(&old);
    return is_output ||
           gs_fail(problem, "%s would replace %s, which is not %s as gpusan writes it; remove it, or name another file",
                   file->option, file->path, gs_output_kind_name(file->kind));
}

bool gs_outputs_are_replaceable(const gs_output_file *files, size_t count, gs_problem *problem)
{
    for (const gs_output_file *file = files; file < files + count; file++)
        if (file->path && !is_replaceable(file, problem))
            return false;
    return true;
}

bool gs_seems_first_of_series(const char *path, const char *next)
{
    size_t shared = 0;
    while (path[shared] && path[shared] == next[shared])
        shared++;
    /* One has a number where the other has a word, as in run-0 and run-all. */
    bool is_number = isdigit((unsigned char)path[shared]);
    bool follows_digit = shared && isdigit((unsigned char)path[shared - 1]);
    if (is_number != (isdigit((unsigned char)next[shared]) != 0))
        return follows_digit;
    return is_number || (shared && strchr("-_./", path[shared - 1]) && path[shared] < next[shared] &&
                         (path[shared - 1] != '/' || strcmp(basename(path), basename(next)) == 0));
}

/* draft.h: files that are written whole or not at all. */
#ifndef GS_REPORT_DRAFT_H
#define GS_REPORT_DRAFT_H
#include <stdio.h>

#include "base/problem.h"
#include "base/text.h"

/* A file that is renamed into place only when it is complete, so that a failure leaves the old one as it was. The
 * standard streams ("-" among them), devices and pipes are written directly. */
typedef struct {
    FILE *stream;
    const char *path;
    char *final_path; /* NULL if written directly */
    gs_text temporary_path;
} gs_draft;

bool gs_open_draft(gs_draft *draft, const char *path, gs_problem *problem);
/* Closes the draft, and with `keeps`, renames it into place. Returns false if that fails. */
bool gs_close_draft(gs_draft *draft, bool keeps, gs_problem *problem);

/* Finds out early, and leaving nothing behind, whether a draft could be opened. */
bool gs_check_writable(const char *path, gs_problem *problem);
/* Whether the path names the file that the descriptor has open. */
bool gs_is_stream(const char *path, int descriptor);
bool gs_is_standard_output(const char *path);
/* Whether it is a standard stream, a pipe or a device. */
bool gs_is_written_directly(const char *path);
/* Removes the file if it is empty, to undo its creation. A symbolic link to it stays. */
void gs_remove_if_empty(const char *path);
/* Whether both paths exist and are one regular file. */
bool gs_same_regular_file(const char *path, const char *other);
/* Whether they are one regular file, or would be once written. */
bool gs_name_one_file(const char *path, const char *other);
#endif

/* output.h: a file that a report is written to. Nothing is buffered, and each piece goes out in one write. */
#ifndef GS_REPORT_OUTPUT_H
#define GS_REPORT_OUTPUT_H
#include "base/problem.h"
#include "base/text.h"

/* When zeroed, it is closed and swallows what is written. */
typedef struct {
    bool is_open;
    int descriptor;
    const char *name;
    char *replaceable_path; /* NULL unless this is a regular file that only the report writes to */
    bool is_own_file, is_new, has_begun;
    int error; /* the first errno value from writing */
} gs_output;

/* Creates the file if need be, but leaves what it holds. If it is the standard output or error, or "-", that stream is
 * shared instead. */
bool gs_output_open(gs_output *output, const char *path, gs_problem *problem);
bool gs_output_share(gs_output *output, int descriptor, const char *name, gs_problem *problem);

/* Empties the file, unless that has been done. Closing one that has not begun leaves things as they were. */
void gs_output_begin(gs_output *output);
/* Begins, writes the text and releases it. */
void gs_output_write(gs_output *output, gs_text *text);

/* Waits a moment for a pipe to be empty. A launcher that relays it in pieces then gets the next text in one. */
void gs_output_await_reader(const gs_output *output);

/* Puts a new file with this text in the old one's place, and releases the text. Failure leaves the old file whole. */
bool gs_output_replace(const gs_output *output, gs_text *text);

/* Returns false if anything could not be written. */
bool gs_output_close(gs_output *output, gs_problem *problem);
#endif

/* status.h: gpusan's exit statuses and error messages. */
#ifndef GS_CLI_STATUS_H
#define GS_CLI_STATUS_H
#include "base/text.h"

enum { GS_EXIT_FOUND = 66, GS_EXIT_FAILED = 125, GS_EXIT_CANNOT_RUN = 126, GS_EXIT_NOT_FOUND = 127 };

/* Prints "gpusan: " and one escaped line to standard error. Returns GS_EXIT_FAILED. */
int gs_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, as false, for a function that returns whether it succeeded. */
#define GS_GIVE_UP(...) (gs_complain(__VA_ARGS__), false)

/* Later complaints start with this in place of "gpusan: ". The string is borrowed. */
void gs_set_complaint_prefix(const char *prefix);

/* Writes the text to standard output and releases it. Returns 0, or complains. */
int gs_print(gs_text *text);

/* Ends gpusan as that signal ended the program, but without a core dump. */
_Noreturn void gs_die_by_signal(int signal_number);
#endif

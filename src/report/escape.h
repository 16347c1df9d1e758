/* escape.h: names, paths and source lines are arbitrary bytes. These keep them plain text wherever they go. */
#ifndef GS_REPORT_ESCAPE_H
#define GS_REPORT_ESCAPE_H
#include "base/text.h"

/* Appends valid UTF-8: each byte that is not part of a character becomes the four characters \xNN. */
void gs_append_utf8(gs_text *out, const char *string);

/* The same, and so does each byte of a character that a terminal would act on or that reorders text. */
void gs_append_printable(gs_text *out, const char *string);
#endif

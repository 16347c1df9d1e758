/* source.h: the files that an event names. They may be anything by now, so only regular files are opened. */
#ifndef GS_REPORT_SOURCE_H
#define GS_REPORT_SOURCE_H
#include <jansson.h>

/* Returns a descriptor, or -1. */
int gs_open_regular_file(const char *path);

/* Sets the frame's "file", "line" and "column", and for the user's own code its "source": that line of the file, or
 * `text` if there is one. */
void gs_set_source_place(json_t *frame, const char *path, unsigned line, unsigned column, const char *text);
#endif

/* files.h: whole files in and out. */
#ifndef GS_BASE_FILES_H
#define GS_BASE_FILES_H
#include "base/message.h"

enum { GS_MAX_FILE_BYTES = 256 << 20 };

/* Appends. After a failure the text has failed, or is longer than the limit, or else errno says why. */
bool gs_read_descriptor(int descriptor, size_t limit_bytes, gs_text *text);
/* The same, up to GS_MAX_FILE_BYTES. */
bool gs_read_file(const char *path, gs_text *text);

/* After a failure, errno says why. */
bool gs_write_descriptor(int descriptor, gs_bytes bytes);
/* Creates or empties a file that only the user can read. */
bool gs_write_file(const char *path, gs_bytes bytes);
/* Makes the missing folders on the way to a file, for the user alone. */
void gs_make_folders_for(const char *path);
#endif

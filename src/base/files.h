/* files.h: whole files in and out. */
#ifndef GS_FILES_H
#define GS_FILES_H
#include "base/parcel.h"

/* These two append, and fail for more than 256 MiB. */
bool gs_read_descriptor(int descriptor, gs_text *text);
bool gs_read_file(const char *path, gs_text *text);

bool gs_write_descriptor(int descriptor, gs_bytes bytes);
/* Creates or empties a file that only the user can read. */
bool gs_write_file(const char *path, gs_bytes bytes);
/* Makes the missing folders on the way to a file, for the user alone. */
void gs_make_folders_for(const char *path);
#endif

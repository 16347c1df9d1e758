/* files.h: whole files, for tests. */
#ifndef TEST_FILES_H
#define TEST_FILES_H
#include "base/text.h"
#include "binary/image.h"

/* Ends the test program if the file cannot be read. */
gs_text read_file(const char *path);
gs_image image_of(const gs_text *bytes);
#endif

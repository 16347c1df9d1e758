/* cpp.h: runs the system's C preprocessor, since libclang has no call that gives preprocessed text. */
#ifndef GS_CLC_CPP_H
#define GS_CLC_CPP_H
#include "clc/task.h"

/* What line markers and reports call the text that the program passed to the driver. */
#define GS_CLC_SOURCE_NAME "<source>"

/* Moves into a new folder that has the request's source and headers, and is removed at exit. */
void gs_clc_lay_out(gs_bytes request);

typedef struct {
    bool succeeded;
    const char *text, *messages;
} gs_clc_preprocessed;

/* `directives` are read before the source. The folders must be absolute. */
gs_clc_preprocessed gs_clc_preprocess(const char *directives, const gs_clc_strings *folders);
#endif

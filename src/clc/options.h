/* options.h: splits a build's options into those for the preprocessor and those for the driver. */
#ifndef GS_CLC_OPTIONS_H
#define GS_CLC_OPTIONS_H
#include "clc/task.h"

typedef struct {
    const char *directives; /* what -D and -U come to */
    gs_clc_strings folders; /* of -I, as they were given */
    gs_clc_strings quoted;  /* macros with quotes or backslashes in their -D, which each driver reads its own way */
    const char *for_driver; /* the others, and the -D of those macros */
} gs_clc_options;

gs_clc_options gs_clc_split_options(const char *options);
#endif

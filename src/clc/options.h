/* options.h: splits a build's options into those for the preprocessor and those for the driver. */
#ifndef GS_CLC_OPTIONS_H
#define GS_CLC_OPTIONS_H
#include "clc/task.h"

/* Its value shows what the driver does with double quotes. */
#define GS_CLC_QUOTED_MACRO "GPUSAN_QUOTED"

typedef struct {
    const char *directives; /* what -D and -U come to */
    gs_clc_strings folders; /* of -I, as they were given */
    gs_clc_strings quoted;  /* definitions with double quotes, which some drivers remove */
    gs_clc_strings
        escaped; /* macros with other quotes or backslashes in their -D, which each driver reads its own way */
    const char *for_driver; /* the other options, the -D of the escaped macros, and one of GS_CLC_QUOTED_MACRO */
} gs_clc_options;

gs_clc_options gs_clc_split_options(const char *options);

/* The directives for NAME or NAME=VALUE. */
const char *gs_clc_define(const char *definition);
const char *gs_clc_without_quotes(const char *text);
#endif

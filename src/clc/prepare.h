/* prepare.h: the task "prepare". It runs with the program's build, while the files that it includes are still there.
 * A unit has "text", preprocessed; "source", to quote from; the driver's "options"; "version"; and perhaps "generic",
 * for that address space, and "single", if constants have that precision.
 */
#ifndef GS_CLC_PREPARE_H
#define GS_CLC_PREPARE_H
#include "clc/task.h"

gs_bytes gs_clc_prepare(gs_bytes request);
#endif

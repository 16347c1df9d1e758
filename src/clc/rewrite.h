/* rewrite.h: the task "rewrite", which adds a check to every access of a program. */
#ifndef GS_CLC_REWRITE_H
#define GS_CLC_REWRITE_H
#include "clc/task.h"

gs_bytes gs_clc_rewrite(gs_bytes inputs, gs_bytes rules);
#endif

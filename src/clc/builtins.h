/* builtins.h: checks the calls of OpenCL's built-in functions that touch memory. */
#ifndef GS_CLC_BUILTINS_H
#define GS_CLC_BUILTINS_H
#include "clc/program.h"

/* A function that is not known here, and takes a pointer or an image, leaves the kernel checked in part. */
void gs_check_builtin(gs_function *function, gs_node *call);
#endif

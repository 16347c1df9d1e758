/* checked_build.h: has a program's source rewritten with checks, and compiles the result. Thread-safe. */
#ifndef GS_OPENCL_CHECKED_BUILD_H
#define GS_OPENCL_CHECKED_BUILD_H
#include "opencl/programs/checked_programs.h"

/* The first call rewrites and compiles, and the others wait for it. Returns whether the build succeeded. */
bool gs_cl_checked_program_build(gs_cl_checked_program *checked);
#endif

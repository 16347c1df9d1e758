/* checked_build.h: has a program's source rewritten with checks, and compiles the result. Thread-safe. */
#ifndef GS_OPENCL_CHECKED_BUILD_H
#define GS_OPENCL_CHECKED_BUILD_H
#include "opencl/programs/checked_programs.h"

/* The first call of each does the work, and the others wait for it. */
bool gs_cl_checked_program_rewrite(gs_cl_checked_program *checked);
/* Returns a program that has the kernel with that index, and that lasts as long as `checked`; or NULL. */
cl_program gs_cl_checked_program_compile(gs_cl_checked_program *checked, size_t kernel);
/* The refusal of either, or nothing. */
gs_bytes gs_cl_checked_program_failure(gs_cl_checked_program *checked);
#endif

/* programs.h: maps each of the user's programs to its checked program. One that has none runs guarded. Thread-safe. */
#ifndef GS_OPENCL_PROGRAMS_PROGRAMS_H
#define GS_OPENCL_PROGRAMS_PROGRAMS_H
#include "opencl/programs/checked_programs.h"

/* The first starts to count the program's references. Both take ownership of `checked`, which may be NULL. */
void gs_cl_program_add(cl_program program, gs_cl_checked_program *checked);
void gs_cl_program_set_checked(cl_program program, gs_cl_checked_program *checked);
/* Notes that the program was created from source. A driver may also show the source inside a binary, but not the
 * options that it was compiled with, so that source cannot be rewritten. */
void gs_cl_program_add_source(cl_program program);
bool gs_cl_program_was_given_source(cl_program program);
/* Gives a reference, or NULL. */
gs_cl_checked_program *gs_cl_checked_program_of(cl_program program);

void gs_cl_program_note_retain(cl_program program);
void gs_cl_program_note_release(cl_program program);
#endif

/* scheduling.h: finds the kernels whose results depend on how the driver schedules them, which may differ for a
 * twin. */
#ifndef GS_CLC_SCHEDULING_H
#define GS_CLC_SCHEDULING_H
#include "clc/program.h"

/* Adds GS_SEES_GROUPS and GS_POLLS to the needs of a function that has been surveyed. */
void gs_note_scheduling_needs(gs_clc_function *function);
#endif

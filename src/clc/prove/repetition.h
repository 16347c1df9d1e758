/* repetition.h: finds out whether a kernel makes the same accesses in all launches with the same sizes and arguments,
 * whatever is in memory. One such launch that has finished clean then stands for its repeats. */
#ifndef GS_CLC_PROVE_REPETITION_H
#define GS_CLC_PROVE_REPETITION_H
#include "clc/program.h"

/* Returns the bits of protocol.h for what the kernel's accesses depend on, through values and through branches. */
uint64_t gs_dependence_of_accesses(gs_clc_function *kernel);
#endif

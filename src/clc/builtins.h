/* builtins.h: checks the calls of OpenCL's built-in functions that touch memory. */
#ifndef GS_CLC_BUILTINS_H
#define GS_CLC_BUILTINS_H
#include "clc/program.h"

/* A function that is not known here, and takes a pointer or an image, leaves the kernel checked in part. */
void gs_check_builtin(gs_clc_function *function, gs_clc_node *call);

typedef struct {
    long long bytes, stride_bytes;
} gs_clc_transfer;

/* For vloadN, vload_halfN, vloada_halfN, and the same for vstore, perhaps with a rounding mode. */
bool gs_measure_transfer(const gs_clc_node *call, const char *name, gs_clc_transfer *transfer);
/* Whether the function accesses just what each of its pointers points to. */
bool gs_touches_one_element(const char *name);
#endif

/* recover.h: turns the listing that -lineinfo and -G leave in a cubin back into a PTX module. */
#ifndef GS_BINARY_RECOVER_H
#define GS_BINARY_RECOVER_H
#include "binary/cubin.h"
#include "binary/image.h"

bool gs_recover_ptx(const gs_cubin *cubin, size_t text_section, gs_ptx_source *source, gs_problem *problem);
#endif

/* images.h: checks the coordinates of read_image* and write_image*. */
#ifndef GS_CLC_IMAGES_H
#define GS_CLC_IMAGES_H
#include "clc/program.h"

/* Returns false, changing nothing, for a form that it does not know, such as one with a level of detail. */
bool gs_check_image_call(gs_clc_function *function, gs_clc_node *call, const char *name);
#endif

/* releases.h: the end of a buffer's, an image's or an SVM block's life. Thread-safe. */
#ifndef GS_OPENCL_COMMANDS_RELEASES_H
#define GS_OPENCL_COMMANDS_RELEASES_H
#include "opencl/objects/objects.h"

cl_int gs_cl_release(cl_mem handle);

/* Checks what was put off, and looks once more at zones that the host can see. `call` is the one that ends it. */
void gs_cl_take_last_look(gs_cl_object *object, const char *call);
#endif

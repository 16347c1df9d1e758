/* twin.h: makes the twin of checked.h, and gives it every argument that the program's kernel has accepted. Most
 * launches are proved, so the arguments are kept until one needs the twin. Those that may not be valid by then make it
 * at once. Thread-safe. */
#ifndef GS_OPENCL_OBJECTS_TWIN_H
#define GS_OPENCL_OBJECTS_TWIN_H
#include "opencl/objects/kernels.h"

/* The first call may have to compile. Returns NULL if the program's own kernel must run. */
cl_kernel gs_cl_twin_of(gs_cl_kernel *kernel);
/* Takes the result of a call on the twin. After a failure there is none. */
void gs_cl_twin_note_result(gs_cl_kernel *kernel, cl_int result);

/* These two come after gs_cl_kernel_set. */
void gs_cl_twin_set_argument(gs_cl_kernel *kernel, cl_uint index, size_t size_bytes, const void *value);
void gs_cl_twin_set_svm_argument(gs_cl_kernel *kernel, cl_uint index);
void gs_cl_twin_clone(gs_cl_kernel *clone, gs_cl_kernel *original);
#endif

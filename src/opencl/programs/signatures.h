/* signatures.h: kernels' names and parameters. Thread-safe. */
#ifndef GS_OPENCL_PROGRAMS_SIGNATURES_H
#define GS_OPENCL_PROGRAMS_SIGNATURES_H
#include "opencl/driver/driver.h"

enum { GS_MAX_NAME_BYTES = 1024 };

typedef struct {
    const char *name;  /* NULL if the driver does not describe the parameters; then the flags are false */
    bool is_memory;    /* a buffer, an SVM pointer, an image or a pipe */
    bool is_read_only; /* by its declaration */
    bool is_atomic;    /* changed by atomic functions alone */
} gs_cl_parameter;

/* Never freed, since a report may come after the kernel is gone. Equal signatures share one record. */
typedef struct {
    const char *name;
    cl_uint parameter_count;
    gs_cl_parameter parameters[];
} gs_cl_signature;

/* Returns NULL for an invalid kernel, and once there are too many signatures. */
const gs_cl_signature *gs_cl_signature_of(cl_kernel kernel);

bool gs_cl_is_from_source(cl_program program);
/* Returns the source, to be freed; or NULL if the program has none. */
char *gs_cl_source_of(cl_program program);

/* To be called when a program is built, which may give a name another meaning. */
void gs_cl_signatures_forget(cl_program program);
#endif

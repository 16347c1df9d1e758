/* kernels.h: the records of kernel objects, with their arguments. */
#ifndef GS_OPENCL_OBJECTS_KERNELS_H
#define GS_OPENCL_OBJECTS_KERNELS_H
#include "opencl/objects/checked.h"
#include "opencl/objects/objects.h"
#include "runtime/lock.h"

typedef struct {
    gs_cl_object *object; /* holds a reference */
    const void *svm;
    bool is_foreign; /* a memory object with no record */
    bool is_null;
    uint64_t hash;
} gs_cl_argument;

typedef struct {
    cl_kernel handle;
    const gs_cl_signature *signature;
    /* Recursive. Held while a bounce buffer replaces an argument, or while the twin is set up and launched. */
    gs_mutex swap_lock;
    gs_cl_checked checked;

    /* Under the lock. */
    unsigned program_references;
    uint64_t fingerprint; /* of all arguments */
    const void **indirect_svm;
    size_t indirect_count;
    bool reaches_unknown_memory;
    gs_cl_argument arguments[];
} gs_cl_kernel;

/* Returns the record, which is made on first sight and lasts while the program has the kernel; or NULL. */
gs_cl_kernel *gs_cl_kernel_of(cl_kernel handle);
void gs_cl_kernel_note_release(cl_kernel handle);
void gs_cl_kernel_copy(gs_cl_kernel *clone, const gs_cl_kernel *original);

/* Before the driver sees the value: reports a released memory object, and says what the argument would be. */
gs_cl_argument gs_cl_argument_of(const gs_cl_kernel *kernel, cl_uint index, size_t size_bytes, const void *value);
/* Takes over the argument's reference, also if it was not `accepted` by the driver. */
void gs_cl_kernel_set(gs_cl_kernel *kernel, cl_uint index, gs_cl_argument argument, bool accepted);
void gs_cl_kernel_set_indirect(gs_cl_kernel *kernel, const void *const *pointers, size_t count);
#endif

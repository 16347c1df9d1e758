/* residence.h: NVIDIA's driver treats the sub-buffers of a buffer that no command has used as if they had storage of
 * their own: two that overlap do not alias in a kernel, and migrating one crashes. Padded buffers must not show that.
 * Thread-safe. */
#ifndef GS_OPENCL_GUARD_RESIDENCE_H
#define GS_OPENCL_GUARD_RESIDENCE_H
#include "opencl/objects/kernels.h"
#include "opencl/objects/padding.h"
#include "opencl/objects/queues.h"

static inline bool gs_cl_awaits_first_use_locked(const gs_cl_object *owner)
{
    return gs_cl_is_really_sub_buffer(owner) && !owner->was_filled && !owner->maps;
}

/* Fills the zones of the kernel's buffers that await their first use, as a guarded launch does anyway. */
void gs_cl_use_wholes(const gs_cl_kernel *kernel, const gs_cl_queue *queue);

/* A migration is only a hint, so a spare buffer is migrated in place of a padded one. Returns the one to pass on. */
cl_mem gs_cl_buffer_to_migrate(cl_mem handle);
#endif

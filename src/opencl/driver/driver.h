/* driver.h: the OpenCL implementation below gpusan, and the lock on everything that gpusan knows of it. */
#ifndef GS_OPENCL_DRIVER_DRIVER_H
#define GS_OPENCL_DRIVER_DRIVER_H
#include <CL/cl_icd.h>
#include <stdbool.h>
#include <stdint.h>

#include "events/sender.h"

enum { GS_CL_MAX_DEVICES = 64, GS_CL_VERSION_BYTES = 256 };

typedef struct {
#define GS_CALL(name) __typeof__(name) *(name);
#define GS_HOOK(name) GS_CALL(name)
#include "opencl/driver/calls.def"
#undef GS_HOOK
#undef GS_CALL
} gs_cl_calls;

/* The real OpenCL functions, which never call back into a hook. One that the loader lacks is NULL. */
extern gs_cl_calls gs_cl;

/* Only the first call has an effect. Any loader's functions serve all loaders, because each OpenCL object points to its
 * own driver. */
void gs_cl_use_calls(const gs_cl_calls *calls);
bool gs_cl_has_calls(void);

/* False outside gpusan, and in a child forked after gs_cl_note_records: its parent's threads may have been in the
 * middle of anything. Then nothing is recorded. */
bool gs_cl_is_checking(void);
void gs_cl_note_records(void);

/* Callbacks take this lock on the driver's threads, so it is never held across a call to the driver.
 * A function whose name ends in _locked needs it held; every other needs it free. */
void gs_cl_lock(void);
void gs_cl_unlock(void);

/* Answers a clGet*Info call. */
cl_int gs_cl_answer(const void *answer, size_t answer_bytes, size_t room_bytes, void *value, size_t *needed_bytes);

static inline uint64_t gs_cl_key(const void *handle)
{
    return (uintptr_t)handle;
}

/* Whether a query of a fixed size succeeds: GS_CL_ASK(clGetMemObjectInfo, buffer, CL_MEM_SIZE, &size_bytes). */
#define GS_CL_ASK(call, handle, name, answer) (gs_cl.call(handle, name, sizeof *(answer), answer, NULL) == CL_SUCCESS)
#endif

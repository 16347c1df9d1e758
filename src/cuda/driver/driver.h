/* driver.h: the real CUDA driver, which is found at run time and never linked. Thread-safe. */
#ifndef GS_CUDA_DRIVER_DRIVER_H
#define GS_CUDA_DRIVER_DRIVER_H
#include <cuda.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "cuda/driver/newer_calls.h"
#include "runtime/clock.h"
#include "runtime/symbols.h"

typedef struct {
#define GS_CALL(name) __typeof__(name) *(name);
#define GS_HOOK(name, version) GS_CALL(name)
#include "cuda/driver/calls.def"
#undef GS_HOOK
#undef GS_CALL
} gs_driver_calls;

/* Every member can always be called: one that the driver lacks returns CUDA_ERROR_NOT_SUPPORTED. */
extern gs_driver_calls gs_driver;

bool gs_driver_provides(gs_any_function member);

/* Fills in gs_driver if the program has loaded the driver. Never loads it. */
bool gs_driver_open(void);

/* gpusan's own driver calls go between these two, so that they run in `context` (NULL: the current one), cannot
 * invalidate a stream capture, and leave errno alone. */
typedef struct {
    CUstreamCaptureMode mode;
    bool pushed;
    int saved_errno;
} gs_driver_scope;
gs_driver_scope gs_driver_scope_enter(CUcontext context);
void gs_driver_scope_leave(gs_driver_scope scope);

/* These return CUDA_ERROR_NOT_READY if the work is not done within the limit. */
CUresult gs_driver_await_stream(CUstream stream, unsigned limit_ms);
CUresult gs_driver_await_event(CUevent event, unsigned limit_ms);

/* Records a new event in a stream of the current context, or returns NULL. The caller destroys it. */
CUevent gs_driver_mark_stream(CUstream stream);
/* Whether the work before the event has finished, without an error. */
bool gs_driver_has_passed(CUevent event);

/* Returns 0 if the driver does not know the attribute. */
uint32_t gs_device_attribute(CUdevice device, CUdevice_attribute attribute);

/* Whether the address lies in memory that the driver allocated or registered. */
bool gs_driver_knows(uint64_t address);
/* Returns the error that allocating or freeing would give right now, for example during a capture that forbids them. */
CUresult gs_driver_refuses_memory_calls(void);
/* Also true if the driver cannot tell. */
bool gs_driver_is_capturing(CUstream stream);
/* Set before the program begins its first capture. Until then, a launch need not ask whether its stream is
 * capturing. */
extern atomic_bool gs_captures_may_exist;
void gs_driver_expect_capture(void);
/* Synchronises the context, and sets `result`, unless that could invalidate a capture. Returns whether it did. */
bool gs_driver_synchronize_before_captures(CUcontext context, CUresult *result);

/* The packed arguments in a launch's `extra`, which the driver has accepted, or NULL. */
const char *gs_driver_argument_buffer(void *const *extra);

static inline bool gs_driver_is_access_fault(CUresult result)
{
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_INVALID_ADDRESS_SPACE ||
           result == CUDA_ERROR_MISALIGNED_ADDRESS;
}

/* A trap has no result of its own. */
static inline bool gs_driver_may_be_abort(CUresult result)
{
    return result == CUDA_ERROR_ASSERT || result == CUDA_ERROR_LAUNCH_FAILED;
}

static inline bool gs_driver_has_killed_context(CUresult result)
{
    return gs_driver_is_access_fault(result) || gs_driver_may_be_abort(result) ||
           result == CUDA_ERROR_ILLEGAL_INSTRUCTION;
}

/* A default stream's handle names a different stream in each context. */
static inline bool gs_is_default_stream(CUstream stream)
{
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

static inline bool gs_is_legacy_stream(CUstream stream)
{
    return !stream || stream == CU_STREAM_LEGACY;
}

static inline CUstream gs_legacy_if_null(CUstream stream)
{
    return stream ? stream : CU_STREAM_LEGACY;
}

/* In the per-thread variant of a call, the null stream means CU_STREAM_PER_THREAD. */
static inline CUstream gs_per_thread(CUstream stream)
{
    return stream ? stream : CU_STREAM_PER_THREAD;
}
#endif

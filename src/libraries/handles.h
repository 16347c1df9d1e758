/* handles.h: what gpusan remembers about a library's plans and descriptors, where no getter tells it. Thread-safe.
 *
 * The state itself has no lock. The libraries forbid changing or destroying a handle while another thread uses it. */
#ifndef GS_LIBRARIES_HANDLES_H
#define GS_LIBRARIES_HANDLES_H
#include "libraries/call.h"

/* Releases what a state points to. */
typedef void gs_state_releaser(void *state);

/* Returns zeroed state in place of any that the handle had, or NULL if there is no room. `release` may be NULL. */
void *gs_handle_add(const gs_call *call, uint64_t handle, size_t size_bytes, gs_state_releaser *release);
/* Returns NULL unless the handle has state of this size. */
void *gs_handle_state(const gs_call *call, uint64_t handle, size_t size_bytes);

enum { GS_HANDLE_IS_INT = 1 };

/* The `before` of a row that destroys its first argument, since afterwards another thread may get the same handle. Such
 * a call is not counted as checked. The row's variant is 0 for a pointer, or GS_HANDLE_IS_INT. */
void gs_handle_destroy(gs_call *call);
#endif

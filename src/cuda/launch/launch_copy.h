/* launch_copy.h: a launch's shape and arguments, kept to tell later whether it accesses an object. Thread-safe. A
 * copy can be queried for as long as its plan and its kernel's module last. */
#ifndef GS_CUDA_LAUNCH_LAUNCH_COPY_H
#define GS_CUDA_LAUNCH_LAUNCH_COPY_H
#include "cuda/context/modules.h"
#include "cuda/faults/watchpoints.h"
#include "cuda/launch/launch.h"

typedef struct gs_launch_copy gs_launch_copy;

/* Returns one block for the caller to free(), or NULL. The launch's context must be current. */
gs_launch_copy *gs_launch_copy_make(const gs_launch *launch, const gs_plan *plan);
const gs_function *gs_launch_copy_function(const gs_launch_copy *copy);

/* A bit for each input that points into the object, or 0 if one of those cannot be watched. */
uint32_t gs_launch_copy_inputs_in(const gs_launch_copy *copy, const gs_plan *plan, const gs_object *object);
gs_watch gs_launch_copy_watch(const gs_launch_copy *copy);

/* Finds an access to the object that some thread is sure to make. */
bool gs_launch_copy_find_access(const gs_launch_copy *copy, const gs_plan *plan, const gs_object *object,
                                gs_access_place *place);
/* Returns false if it is proved that no thread reaches an access through an argument that points into the object.
 * This can take milliseconds. */
bool gs_launch_copy_may_access(const gs_launch_copy *copy, const gs_plan *plan, const gs_object *object);
#endif

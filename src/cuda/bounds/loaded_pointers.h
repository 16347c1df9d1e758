/* loaded_pointers.h: what a launch's snapshot (snapshots.h) says about a faulty access through a pointer that was no
 * argument. The objects themselves may have changed many times since. Thread-safe. */
#ifndef GS_CUDA_BOUNDS_LOADED_POINTERS_H
#define GS_CUDA_BOUNDS_LOADED_POINTERS_H
#include "cuda/objects/objects.h"
#include "plan/plan.h"

/* The object that gave the pointer its bounds. Returns false if they are not from the snapshot. */
bool gs_loaded_pointer_object(const gs_fault *fault, gs_object *object);
/* The object, live or freed, that was where the access has landed. Returns false if the snapshot shows none. */
bool gs_loaded_pointer_landing(const gs_fault *fault, gs_object *object);
/* Whether the access may be through a pointer to newer memory than the snapshot shows, which the kernel was handed
 * while it waited. */
bool gs_loaded_pointer_may_be_newer(const gs_fault *fault, uint32_t launch_serial);
#endif

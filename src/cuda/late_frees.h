/* late_frees.h: cuMemFreeAsync on tagged memory. The object lives on until its stream has come that far.
 * Thread-safe. */
#ifndef GS_LATE_FREES_H
#define GS_LATE_FREES_H
#include "cuda/context.h"
#include "cuda/objects.h"

CUresult gs_late_frees_add(gs_object *object, CUstream stream);
/* Frees the objects whose time has come, without waiting. Returns whether there were any. */
bool gs_late_frees_finish(void);
void gs_late_frees_drop_context(const gs_context *context);
#endif

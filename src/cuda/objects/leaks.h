/* leaks.h: reports the objects that the program never freed, one error for each stack that allocated some. */
#ifndef GS_CUDA_OBJECTS_LEAKS_H
#define GS_CUDA_OBJECTS_LEAKS_H
#include "cuda/objects/objects.h"

/* Reports the leaks of one context, or of all if it is NULL. Does nothing unless leak checking is on. */
void gs_leaks_report(const struct gs_context *context);
#endif

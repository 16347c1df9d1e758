/* registry.h: finds objects by their handles, and SVM blocks by any address in them. */
#ifndef GS_OPENCL_OBJECTS_REGISTRY_H
#define GS_OPENCL_OBJECTS_REGISTRY_H
#include "opencl/objects/objects.h"
#include "runtime/send_error.h"

/* The object's first pin becomes the program's. Returns false without memory; then nothing has changed. */
bool gs_cl_register(gs_cl_object *object);

/* Also finds one of the last objects that were released, unless its handle may have been used again unseen. */
gs_cl_object *gs_cl_find_locked(cl_mem handle);
/* Pins and returns an object that is alive, or returns NULL. */
gs_cl_object *gs_cl_pin(cl_mem handle);
/* Marks an object as freed, and keeps its record for a while so that later uses are reported. It keeps its pin. */
void gs_cl_bury_locked(gs_cl_object *object);

/* Finds freed blocks too, until they are forgotten, and addresses in a block's zones. */
gs_cl_object *gs_cl_find_svm_locked(const void *address);
void gs_cl_forget_svm_locked(gs_cl_object *block);

void gs_cl_list_leaks(gs_leak_list *leaks);
#endif

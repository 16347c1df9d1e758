/* notify.h: turns what was found in OpenCL objects into events. Thread-safe. */
#ifndef GS_OPENCL_OBJECTS_NOTIFY_H
#define GS_OPENCL_OBJECTS_NOTIFY_H
#include "opencl/objects/objects.h"

/* Adds a count of 1, the object unless that is NULL, and the space and address that go with it. */
void gs_cl_send_error(gs_error_event error, const gs_cl_object *object, gs_stack_id stack);
/* Adds the kernel, its argument and where it was launched. */
void gs_cl_send_launch(gs_error_event error, const gs_cl_object *object, const gs_cl_suspect *suspect);

/* Reports each side that changed. `finder` names the call that found it if there is no suspect. Returns false, and
 * reports nothing, if the zones look as if the driver had lost their pattern. */
bool gs_cl_send_damage(const gs_cl_object *object, const gs_damage damage[GS_SIDES], const gs_cl_suspect *suspect,
                       const char *finder);

typedef enum {
    GS_CL_NO_GAP,
    GS_CL_GAP_UNKNOWN_KERNEL,
    GS_CL_GAP_IMAGE,
    GS_CL_GAP_NO_ZONES,
    GS_CL_GAP_FOREIGN,
    GS_CL_GAP_MAPPED,
    GS_CL_GAP_ROAMED,
    GS_CL_GAP_ALIASED,
    GS_CL_GAP_CONCURRENT,
    GS_CL_GAP_OVERLAP,
    GS_CL_GAP_TOO_LARGE,
    GS_CL_GAP_FREED,
    GS_CL_GAP_ZONES_LOST,
    GS_CL_GAP_FORKED,
    GS_CL_GAP_NATIVE,
    GS_CL_GAP_COMMAND_BUFFER,
    GS_CL_GAP_NO_SOURCE,
    GS_CL_GAP_CHECKED_REFUSED,
    GS_CL_GAP_LOST_POINTER,
    GS_CL_GAP_UNKNOWN_SIZE,
    GS_CL_GAP_REPORT_FULL,
    GS_CL_GAP_DOUBT,
    GS_CL_GAP_NO_BOUNCE,
    GS_CL_GAP_GROUP_SIZE,
    GS_CL_GAP_POLLS,
    GS_CL_GAP_AWAITED,
    GS_CL_GAP_FAST_MATH,
} gs_cl_gap;

/* Most repeats of a gap are not sent. `kernel` may be NULL. */
void gs_cl_send_gap(gs_cl_gap gap, const gs_cl_signature *kernel);
void gs_cl_send_own_gap(gs_gap_event gap, const gs_cl_signature *kernel);
#endif

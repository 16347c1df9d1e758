/* proxy_events.h: after a launch with bounce buffers, the results are not there until they are merged. So the program
 * is given the merge's event, and questions about the command are put to the kernel's. Thread-safe. */
#ifndef GS_OPENCL_GUARD_PROXY_EVENTS_H
#define GS_OPENCL_GUARD_PROXY_EVENTS_H
#include "opencl/driver/driver.h"

/* Retains `original` for as long as the program has `proxy`. */
void gs_cl_proxy_add(cl_event proxy, cl_event original);

/* These take any event. */
void gs_cl_proxy_note_retain(cl_event event);
void gs_cl_proxy_note_release(cl_event event);
cl_event gs_cl_original_of(cl_event event);
#endif

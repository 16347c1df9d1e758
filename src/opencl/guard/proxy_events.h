/* proxy_events.h: after a launch with bounce buffers, the results are not there until they are merged. So the program
 * gets the merge's event as a proxy, and queries about the command go to the kernel's event. Thread-safe. */
#ifndef GS_OPENCL_GUARD_PROXY_EVENTS_H
#define GS_OPENCL_GUARD_PROXY_EVENTS_H
#include "opencl/driver/driver.h"

/* Retains `original` for as long as the program has `proxy`. */
void gs_cl_proxy_add(cl_event proxy, cl_event original);

/* These accept any event, whether or not it is a proxy. */
void gs_cl_proxy_note_retain(cl_event event);
void gs_cl_proxy_note_release(cl_event event);
cl_event gs_cl_original_of(cl_event event);
#endif

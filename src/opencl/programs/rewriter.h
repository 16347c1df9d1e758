/* rewriter.h: the library's end of clc/protocol.h. Each call runs the rewriter's process, and returns a reply that the
 * caller releases. Any failure comes back as a reply with a "refusal". Thread-safe. */
#ifndef GS_OPENCL_PROGRAMS_REWRITER_H
#define GS_OPENCL_PROGRAMS_REWRITER_H
#include "base/message.h"
#include "opencl/driver/driver.h"

/* Starts a request. Returns false if the devices differ, or are invalid. */
bool gs_cl_begin_request(gs_text *request, const char *task, const cl_device_id *devices, size_t count);

/* These two release the request. The second also answers the rewriter's probes. */
gs_text gs_cl_ask_rewriter(gs_text *request);
gs_text gs_cl_ask_with_probes(gs_text *request, cl_context context, cl_device_id device);

gs_text gs_cl_refusal(const char *reason);
#endif

/* table_upload.h: copies the table of live objects to the device, into a queue's report buffer. Thread-safe. */
#ifndef GS_OPENCL_TABLE_UPLOAD_H
#define GS_OPENCL_TABLE_UPLOAD_H
#include "opencl/guard/plan.h"

/* Brings the copy in the plan's report up to date for its launch. Returns false if that fails. */
bool gs_cl_table_upload(gs_cl_plan *plan);
#endif

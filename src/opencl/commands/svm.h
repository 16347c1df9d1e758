/* svm.h: shared virtual memory between red zones. A freed block is kept in quarantine for a while. Thread-safe. */
#ifndef GS_OPENCL_COMMANDS_SVM_H
#define GS_OPENCL_COMMANDS_SVM_H
#include "opencl/objects/queues.h"

void *gs_cl_svm_allocate(cl_context handle, cl_svm_mem_flags flags, size_t size_bytes, cl_uint alignment_bytes);
void gs_cl_svm_free(cl_context handle, void *pointer);

/* clEnqueueSVMFree with no function of the program's. */
cl_int gs_cl_svm_enqueue_free(cl_command_queue queue, cl_uint count, void *pointers[], cl_uint wait_count,
                              const cl_event *waits, cl_event *event);

/* For the program's last release of the context. */
void gs_cl_svm_end_quarantine(const gs_cl_context *context);
#endif

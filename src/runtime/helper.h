/* helper.h: runs one of gpusan's programs without the checked program noticing: no SIGCHLD reaches it, and its own
 * waits never see the child. Thread-safe, and leaves errno alone. */
#ifndef GS_RUNTIME_HELPER_H
#define GS_RUNTIME_HELPER_H
#include "base/message.h"

typedef enum { GS_HELPER_DONE, GS_HELPER_MISSING, GS_HELPER_FAILED } gs_helper_outcome;

/* `name` is a file beside libgpusan.so. What it prints is appended to `output`. */
gs_helper_outcome gs_run_helper(const char *name, gs_bytes input, gs_text *output);
#endif

/* checked_programs.h: a checked program is a second cl_program, built from the user's source with checks added. It is
 * rewritten when the first kernel is created, and on a CPU compiled only when a launch needs checks. The user's own
 * source, log, kernels and binaries never change. Thread-safe. */
#ifndef GS_OPENCL_PROGRAMS_CHECKED_PROGRAMS_H
#define GS_OPENCL_PROGRAMS_CHECKED_PROGRAMS_H
#include <stdatomic.h>

#include "base/map.h"
#include "opencl/driver/driver.h"
#include "opencl/programs/manifests.h"
#include "runtime/lock.h"

typedef struct {
    cl_context context;
    size_t count;
    cl_device_id devices[GS_CL_MAX_DEVICES];
} gs_cl_targets;

typedef struct {
    gs_bytes entry;   /* in the manifest */
    cl_program alone; /* a build with only this kernel, or NULL. Under the program's lock */
} gs_cl_checked_entry;

typedef struct {
    atomic_uint references;
    uint64_t serial; /* programs that differ may have equal manifests */
    gs_cl_targets targets;
    gs_text inputs; /* a message: the build inputs of clc/protocol.h, or a refusal */

    /* Under the lock. A handle or a failure never changes once it is set. */
    gs_mutex lock;
    bool was_rewritten;
    gs_text rewritten; /* the rewriter's reply, until all of it is compiled */
    cl_program handle; /* with all kernels */
    size_t alone_count;
    gs_text failure; /* a refusal */

    /* These never change after gs_cl_checked_program_rewrite. */
    gs_cl_manifest *manifest;
    gs_cl_checked_entry *kernels;
    size_t kernel_count;
    gs_map kernels_by_name; /* by its hash */
} gs_cl_checked_program;

/* Takes ownership of `inputs`. The result has one reference, or is NULL if memory runs out. */
gs_cl_checked_program *gs_cl_checked_program_new(const gs_cl_targets *targets, gs_text inputs);
/* These two accept NULL. */
gs_cl_checked_program *gs_cl_checked_program_hold(gs_cl_checked_program *checked);
void gs_cl_checked_program_drop(gs_cl_checked_program *checked);

bool gs_cl_checked_program_has_inputs(const gs_cl_checked_program *checked);
bool gs_cl_checked_program_is_for(const gs_cl_checked_program *checked, cl_device_id device);
#endif

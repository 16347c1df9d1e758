/* checked_programs.h: the checked program of one build of a program. It is a second program, made when the first kernel
 * is, so the program's own source, log, kernels and binaries are never touched. Thread-safe. */
#ifndef GS_OPENCL_PROGRAMS_CHECKED_PROGRAMS_H
#define GS_OPENCL_PROGRAMS_CHECKED_PROGRAMS_H
#include <pthread.h>
#include <stdatomic.h>

#include "opencl/driver/driver.h"
#include "opencl/programs/manifests.h"

typedef struct {
    cl_context context;
    size_t count;
    cl_device_id devices[GS_CL_MAX_DEVICES];
} gs_cl_targets;

typedef struct {
    atomic_uint references;
    gs_cl_targets targets;
    gs_text inputs; /* a message: the recipe of clc/protocol.h, or a refusal */

    /* These never change after gs_cl_checked_program_build. */
    pthread_mutex_t lock;
    bool was_tried;
    cl_program handle;
    gs_cl_manifest *manifest;
    gs_text failure; /* a refusal, if there is no `handle` */
} gs_cl_checked_program;

/* Takes over the recipe. The form has one reference; it is NULL without memory. */
gs_cl_checked_program *gs_cl_checked_program_new(const gs_cl_targets *targets, gs_text inputs);
/* These two take NULL too. */
gs_cl_checked_program *gs_cl_checked_program_hold(gs_cl_checked_program *checked);
void gs_cl_checked_program_drop(gs_cl_checked_program *checked);

bool gs_cl_checked_program_has_inputs(const gs_cl_checked_program *checked);
bool gs_cl_checked_program_is_for(const gs_cl_checked_program *checked, cl_device_id device);
#endif

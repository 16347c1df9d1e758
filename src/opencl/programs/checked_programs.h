/* checked_programs.h: the checked form of one build of a program. It is a second program, made when the first kernel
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
    gs_text recipe; /* a parcel: the recipe of clc/protocol.h, or a refusal */

    /* These never change after gs_cl_form_build. */
    pthread_mutex_t lock;
    bool was_tried;
    cl_program checked;
    gs_cl_manifest *manifest;
    gs_text failure; /* a refusal, if there is no `checked` */
} gs_cl_form;

/* Takes over the recipe. The form has one reference; it is NULL without memory. */
gs_cl_form *gs_cl_form_new(const gs_cl_targets *targets, gs_text recipe);
/* These two take NULL too. */
gs_cl_form *gs_cl_form_hold(gs_cl_form *form);
void gs_cl_form_drop(gs_cl_form *form);

bool gs_cl_form_has_recipe(const gs_cl_form *form);
bool gs_cl_form_is_for(const gs_cl_form *form, cl_device_id device);
#endif

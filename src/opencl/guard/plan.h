/* plan.h: what one launch uses, and what is to be guarded for it. For the launching thread. */
#ifndef GS_OPENCL_GUARD_PLAN_H
#define GS_OPENCL_GUARD_PLAN_H
#include "opencl/driver/queue_lock.h"
#include "opencl/guard/checks.h"
#include "opencl/objects/kernels.h"
#include "opencl/objects/notify.h"

enum { GS_PLAN_USUAL_USES = 24 };

typedef struct {
    gs_cl_object *object;  /* pinned */
    gs_cl_object *guarded; /* whose zones are checked: the object, its owner, its bounce buffer, or NULL */
    gs_cl_suspect suspect;
    bool is_freed;
    bool needs_bounce; /* it cannot have zones of its own */
    bool has_bounce;
    bool follows_arming;      /* it waits for another queue's fill of the zones */
    uintptr_t pointer;        /* into SVM */
    gs_cl_check *freed_check; /* begun before the launch */
} gs_cl_use;

typedef struct {
    gs_cl_queue *queue;
    gs_cl_kernel *kernel;
    uint64_t shape_hash;
    gs_stack_id stack;
    gs_cl_object *report;    /* the queue's, if the checked kernel runs */
    gs_cl_launch_key key;    /* if that kernel runs, and repeats exactly */
    const char *omission;    /* why the user has left the launch out, or NULL */
    bool has_unknown_memory; /* an argument of the checked kernel has unknown bounds */
    gs_cl_gap hindrance;     /* why the checked kernel must not run, although it exists */
    gs_cl_gap gap;
    bool is_first; /* the first launch of this kernel from this call stack */
    bool is_new;   /* no launch has had the same arguments and sizes since the host last wrote to device memory */
    bool needs_bounce, has_freed;
    gs_cl_queue_lock queue_lock;
    bool has_queue_alone;

    cl_uint wait_count; /* the program's, then gpusan's */
    const cl_event *waits;
    cl_uint program_wait_count;
    cl_event *own_waits;

    size_t count;
    gs_cl_use *uses;
    gs_cl_use usual_uses[GS_PLAN_USUAL_USES];
} gs_cl_plan;

/* The fields up to `hindrance`, and the waits, must be set, and the others up to `uses` be zero.
 * Reports arguments that were released. Returns false without memory; then there is nothing to release. */
bool gs_cl_plan_make(gs_cl_plan *plan);
void gs_cl_plan_release(gs_cl_plan *plan);

/* Makes the launch wait for one more event, which the plan retains, unless that has ended. */
bool gs_cl_plan_add_wait(gs_cl_plan *plan, cl_event event);
/* Guards the object's zones for this use, or notes why that cannot be. */
void gs_cl_plan_guard_locked(gs_cl_plan *plan, gs_cl_use *use, gs_cl_object *object);
/* Later checks of the object may find what this launch wrote. */
void gs_cl_note_unchecked_locked(const gs_cl_use *use, gs_cl_object *object);

static inline bool gs_cl_is_freed_for_locked(const gs_cl_object *owner, const gs_cl_queue *queue)
{
    return owner->kind == GS_CL_SVM && (owner->is_freed || owner->freed_on == queue->serial);
}

/* The host has changed device memory, so that no launch counts as a repetition. */
void gs_cl_note_host_write(void);
#endif

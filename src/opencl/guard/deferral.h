/* deferral.h: puts off checks on an in-order queue for as long as it is certain which launch to blame.
 *
 * A check takes several times as long as a short kernel. So while one kernel is launched again and again from one
 * place, its objects are only listed, and one check settles the list. That happens before another kernel writes to one
 * of them, when the program waits or releases, and otherwise often enough to cost about a hundredth of the time. */
#ifndef GS_OPENCL_GUARD_DEFERRAL_H
#define GS_OPENCL_GUARD_DEFERRAL_H
#include "opencl/guard/checks.h"

/* Lists the object, which must not be listed on another queue. */
void gs_cl_defer_locked(gs_cl_queue *queue, gs_cl_object *object, gs_cl_suspect suspect);
bool gs_cl_same_place(const gs_cl_suspect *a, const gs_cl_suspect *b);

bool gs_cl_deferred_are_visible_locked(const gs_cl_queue *queue);
bool gs_cl_is_check_due_locked(const gs_cl_queue *queue);

typedef enum {
    GS_SETTLE_ANY_TIME,
    GS_SETTLE_AFTER_LAUNCH,
    GS_SETTLE_BEFORE_WAIT, /* the caller will flush and collect */
    GS_SETTLE_TO_AWAIT,    /* the caller will collect */
    GS_SETTLE_FOR_GOOD,    /* the same, and the list is dropped if it cannot be checked */
} gs_cl_occasion;

/* Checks the queue's deferred objects. Any thread may call this for a queue that is held. */
void gs_cl_settle(gs_cl_queue *queue, gs_cl_occasion occasion);
/* Settles the queue that lists the object, if there is one. */
void gs_cl_settle_object(gs_cl_object *object);
#endif

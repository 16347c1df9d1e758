/* race_report.h: the two halves of the report of a race with a free, which may be learnt at different times.
 * Thread-safe. */
#ifndef GS_CUDA_FAULTS_RACE_REPORT_H
#define GS_CUDA_FAULTS_RACE_REPORT_H
#include "cuda/objects/objects.h"
#include "events/event.h"
#include "plan/input_access.h"

/* A use that is not ordered before its object's free. */
typedef struct {
    gs_object object; /* as freed */
    gs_stack_id used;
    const char *note; /* a static string */
} gs_race;

/* Describes the kernel's access at that place as an error that outlives the plan. Returns one block for the caller
 * to free(), or NULL. */
gs_error_event *gs_kernel_access_make(const char *kernel, const gs_plan *plan, size_t input,
                                      const gs_access_place *place);

void gs_race_send(const gs_race *race, gs_error_event access);
#endif

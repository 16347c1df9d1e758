/* race_report.h: the two halves of the report of a race with a free, which may be learnt at different times.
 * Thread-safe. */
#ifndef GS_CUDA_FAULTS_RACE_REPORT_H
#define GS_CUDA_FAULTS_RACE_REPORT_H
#include "cuda/driver/driver.h"
#include "cuda/objects/objects.h"
#include "events/event.h"
#include "plan/input_access.h"

/* The use of a pool's block that has the memory of a freed one. */
typedef struct {
    gs_object block; /* empty if there is none */
    gs_stack_id used;
    CUstream stream, earlier_stream;
} gs_reuse;

/* A use that is not ordered before its object's free, or before a reuse. */
typedef struct {
    gs_object object; /* as freed */
    gs_stack_id used;
    const char *note; /* a static string */
    gs_reuse reuse;
    gs_stack_id captured; /* the use, if it is in a graph */
    uint64_t id;          /* unless this is 0, only the first race that has it is sent */
} gs_race;

/* Describes the kernel's access at that place as an error that outlives the plan. Returns one block for the caller
 * to free(), or NULL. */
gs_error_event *gs_kernel_access_make(const char *kernel, const gs_plan *plan, size_t input,
                                      const gs_access_place *place);

/* The same for an error that the caller has described. */
gs_error_event *gs_access_copy(const gs_error_event *error);

void gs_race_send(const gs_race *race, gs_error_event access);
#endif

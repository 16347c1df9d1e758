/* workloads.h: built-in programs. Each is a function from a warp and a step to a record, so none is ever stored. */
#ifndef GS_SIM_INPUT_WORKLOADS_H
#define GS_SIM_INPUT_WORKLOADS_H
#include "sim/input/survey.h"

typedef struct {
    const gs_sim_settings *settings;
    uint64_t launch, warp /* in the grid */, step;
} gs_workload_point;

typedef struct {
    const char *name, *help;
    bool (*make_record)(gs_workload_point at, gs_trace_record *record); /* false at the warp's end */
    const char *settings;                                               /* its own defaults, with spaces between them */
    uint64_t bytes_per_warp;                                            /* sizes the grid; 0: one warp in all */
    unsigned features, arrays;
    unsigned read_backs; /* unless 0: the launches in a pass, after each of which the host reads the first line */
} gs_workload;

/* Its last row has no name. */
extern const gs_workload gs_workload_table[];

/* Returns NULL for an unknown name. */
const gs_workload *gs_find_workload(const char *name);
uint64_t gs_array_address(const gs_sim_settings *settings, uint64_t array);

/* On a GPU, the host first fills the first array. */
gs_sim_input gs_input_of_workload(const gs_workload *workload);
#endif

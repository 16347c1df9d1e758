/* study.h: the schemes of one command, each with its settings and its baseline, as the user asked for them. */
#ifndef GS_SIM_STUDY_H
#define GS_SIM_STUDY_H
#include "sim/config/schemes.h"
#include "sim/input/workloads.h"
#include "sim/run.h"

enum { GS_MAX_STUDY_ROWS = 256 };

typedef struct {
    const gs_workload *workload; /* NULL for a trace */
    gs_sim_preset preset;
    gs_sim_mode mode;     /* `input` is filled in */
    const char *schemes;  /* NAME[:SETTING=VALUE]... with commas between them; NULL: all that suit the input */
    const char *settings; /* SETTING=VALUE with commas between them, for every scheme; may be NULL */
} gs_study_request;

typedef struct {
    gs_sim_settings settings;
    bool is_baseline; /* and nothing else, so it needs no bytes */
    gs_step_count progress;
    gs_sim_result result;
    bool failed;
    gs_problem problem;
} gs_simulation;

typedef struct {
    const char *label; /* the scheme's name, with any settings of its own */
    gs_simulation *own, *baseline;
} gs_study_row;

typedef struct {
    gs_arena arena;
    gs_sim_task task; /* the caller sets `input` and `survey` before running */
    gs_study_row rows[GS_MAX_STUDY_ROWS];
    size_t row_count;
    gs_simulation *simulations[2 * GS_MAX_STUDY_ROWS]; /* no two are the same */
    size_t simulation_count;
} gs_study;

/* The study must be released even after a failure. */
bool gs_plan_study(gs_study *study, const gs_study_request *request, gs_problem *problem);
void gs_release_study(gs_study *study);

/* Runs the simulations on up to that many threads. Another thread may watch their progress. */
bool gs_run_study(gs_study *study, unsigned threads, gs_problem *problem);
#endif

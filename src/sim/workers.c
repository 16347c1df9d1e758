/* Simulations share nothing that changes, so each thread simply takes the next one. */
#include <pthread.h>

#include "sim/study.h"

typedef struct {
    gs_study *study;
    atomic_size_t next;
} queue;

static void *work(void *context)
{
    queue *shared = context;
    gs_study *study = shared->study;
    for (size_t i; (i = atomic_fetch_add(&shared->next, 1)) < study->simulation_count;) {
        gs_simulation *taken = study->simulations[i];
        gs_sim_task task = study->task;
        if (taken->is_baseline)
            task.mode = (gs_sim_mode){.is_timed = task.mode.is_timed, .input = task.mode.input};
        taken->failed = !gs_simulate(&task, &taken->settings, &taken->progress, &taken->result, &taken->problem);
        if (taken->failed)
            atomic_store(&shared->next, study->simulation_count);
    }
    return NULL;
}

bool gs_run_study(gs_study *study, unsigned threads, gs_problem *problem)
{
    queue shared = {.study = study};
    pthread_t helpers[GS_COUNT_OF(study->simulations)];
    size_t started = 0;
    while (started + 1 < threads && started + 1 < study->simulation_count &&
           pthread_create(&helpers[started], NULL, work, &shared) == 0)
        started++;
    work(&shared);
    while (started)
        pthread_join(helpers[--started], NULL);

    for (const gs_study_row *row = study->rows; row < study->rows + study->row_count; row++)
        if (row->own->failed || row->baseline->failed)
            return gs_fail(problem, "scheme %s: %s", row->label,
                           (row->own->failed ? row->own : row->baseline)->problem.message);
    return true;
}

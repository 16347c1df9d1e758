/* rank.h: a process's number among those that a launcher started: mpirun, srun, torchrun or pytest -n. */
#ifndef GS_EVENTS_RANK_H
#define GS_EVENTS_RANK_H
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool is_known;
    uint32_t number;
    uint32_t job_size; /* 0 if the launcher does not say */
} gs_rank;

/* From the environment as it is now, since a worker may learn its rank after it has started. */
gs_rank gs_own_rank(void);
#endif

#include "events/rank.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

enum { MAX_DIGITS = 9 };

/* A launcher that is usually started by another launcher comes first. */
static const struct {
    const char *rank, *size;
    bool needs_size; /* the rank's variable alone may mean something else */
} launchers[] = {
    {"RANK", "WORLD_SIZE", true},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", false},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", false},
    {"PMI_RANK", "PMI_SIZE", false},
    {"PYTEST_XDIST_WORKER", "PYTEST_XDIST_WORKER_COUNT", false},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", true},
    {"PMIX_RANK", "PMIX_SIZE", false},
};

static bool read_number(const char *variable, uint32_t *number)
{
    const char *text = getenv(variable);
    if (text && strncmp(text, "gw", 2) == 0) /* pytest's workers are gw0, gw1 and so on */
        text += 2;
    size_t digits = text ? strspn(text, "0123456789") : 0;
    if (!digits || digits > MAX_DIGITS || text[digits])
        return false;
    *number = (uint32_t)strtoul(text, NULL, 10);
    return true;
}

gs_rank gs_own_rank(void)
{
    for (size_t i = 0; i < GS_COUNT_OF(launchers); i++) {
        gs_rank rank = {.is_known = true};
        bool has_size = read_number(launchers[i].size, &rank.job_size);
        if (read_number(launchers[i].rank, &rank.number) && (has_size || !launchers[i].needs_size))
            return rank;
    }
    return (gs_rank){0};
}

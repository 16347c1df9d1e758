/* updates.h: when a persist's tree update reaches the root, under each of PLP's four orders. Time is in cycles.
 * Later persists never delay earlier ones, so each time follows from those before it, and no event queue is needed. */
#ifndef GS_SIM_NVM_UPDATES_H
#define GS_SIM_NVM_UPDATES_H
#include "sim/nvm/caches.h"

enum { GS_MAX_EPOCHS_IN_FLIGHT = 16, GS_HASH_CALENDAR_CYCLES = 1 << 14 };

typedef struct {
    uint32_t node;  /* at first, the number of its counter line */
    uint64_t ready; /* at first, when it can start */
} gs_tree_update;

/* Zero it, and set the first three. */
typedef struct {
    const gs_sim_settings *settings;
    gs_nvm_caches *caches;
    uint64_t read_cycles;
    uint64_t level_free[GS_NVM_MAX_LEVELS]; /* when the persist or epoch before has left each level */
    uint64_t epoch_ends[GS_MAX_EPOCHS_IN_FLIGHT];
    uint64_t epoch_count;
    uint64_t calendar[GS_HASH_CALENDAR_CYCLES]; /* a ring of the cycles in which a hash starts, each plus 1 */
} gs_tree_updater;

/* Takes one persist if the order is strict, or else an epoch's, and uses the array up. Returns when the root is set. */
uint64_t gs_update_tree(gs_tree_updater *updater, gs_tree_update *updates, size_t count);
#endif

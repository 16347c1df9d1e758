#include "cuda/faults/watchpoints.h"

#include <stdlib.h>

#include "cuda/objects/serials.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

enum { KEPT_LAUNCHES = 4096, MAX_ENTRIES_OF_LAUNCH = 2 * GS_WATCHABLE_INPUTS };

/* Either an access that was made, or a race that is reported if one is made. */
typedef struct entry {
    uint32_t inputs;
    gs_error_event *access;
    gs_race race;
    struct entry *next;
} entry;

typedef struct {
    uint32_t serial; /* 0: vacant */
    unsigned entry_count;
    entry *entries;
} watched_launch;

static gs_mutex lock = GS_MUTEX(GS_RANK_WATCHPOINTS);
static watched_launch launches[KEPT_LAUNCHES];
static bool has_dropped_races;

static void forget(watched_launch *launch)
{
    while (launch->entries) {
        entry *first = launch->entries;
        launch->entries = first->next;
        has_dropped_races |= !first->access && first->inputs;
        free(first->access);
        free(first);
    }
    *launch = (watched_launch){0};
}

gs_watch gs_watch_begin(uint32_t inputs)
{
    gs_watch watch = {gs_next_launch_serial(), inputs};
    gs_mutex_lock(&lock);
    forget(&launches[watch.serial % KEPT_LAUNCHES]);
    launches[watch.serial % KEPT_LAUNCHES].serial = watch.serial;
    gs_mutex_unlock(&lock);
    return watch;
}

static watched_launch *find_launch(uint32_t serial)
{
    watched_launch *launch = &launches[serial % KEPT_LAUNCHES];
    return serial && launch->serial == serial ? launch : NULL;
}

static bool add_entry(watched_launch *launch, entry value)
{
    entry *added = launch->entry_count < MAX_ENTRIES_OF_LAUNCH ? malloc(sizeof *added) : NULL;
    if (!added)
        return false;
    *added = value;
    added->next = launch->entries;
    launch->entries = added;
    launch->entry_count++;
    return true;
}

/* Takes ownership of `access`. Returns false if it cannot be kept for later races. */
static bool add_access(watched_launch *launch, uint32_t input_bit, gs_error_event *access)
{
    bool is_known = false;
    for (entry *other = launch->entries; other; other = other->next) {
        if (!(other->inputs & input_bit))
            continue;
        if (other->access) {
            is_known = true;
        } else {
            gs_race_send(&other->race, *access);
            other->inputs = 0;
        }
    }
    if (!is_known && add_entry(launch, (entry){.inputs = input_bit, .access = access}))
        return true;
    free(access);
    return is_known;
}

/* The twin does not say which access it made, so the report names the kernel's first access through each input. */
static bool add_accesses(watched_launch *launch, uint32_t inputs, const char *kernel, const gs_plan *plan)
{
    for (; inputs; inputs &= inputs - 1) {
        size_t input = (size_t)__builtin_ctz(inputs);
        gs_error_event *access = gs_kernel_access_make(kernel, plan, input, &(gs_access_place){0});
        if (!access || !add_access(launch, UINT32_C(1) << input, access)) {
            forget(launch);
            return false;
        }
    }
    return true;
}

void gs_watch_note_accesses(gs_watch accessed, const char *kernel, const gs_plan *plan)
{
    static atomic_bool gap_is_sent;
    if (!accessed.inputs)
        return;
    gs_mutex_lock(&lock);
    watched_launch *launch = find_launch(accessed.serial);
    if (!(launch && add_accesses(launch, accessed.inputs, kernel, plan)) && has_dropped_races)
        gs_send_gap_once(&gap_is_sent, (gs_gap_event){.reason = "more launches raced with frees than can be followed",
                                                      .way = GS_WAY_CHECKED});
    gs_mutex_unlock(&lock);
}

static gs_watch_state add_race(watched_launch *launch, uint32_t inputs, const gs_race *race)
{
    for (const entry *other = launch->entries; other; other = other->next) {
        if (other->access && other->inputs & inputs) {
            gs_race_send(race, *other->access);
            return GS_WATCH_REPORTED;
        }
    }
    return add_entry(launch, (entry){.inputs = inputs, .race = *race}) ? GS_WATCH_WAITING : GS_WATCH_LOST;
}

gs_watch_state gs_watch_note_race(gs_watch watch, const gs_race *race)
{
    gs_mutex_lock(&lock);
    watched_launch *launch = find_launch(watch.serial);
    gs_watch_state state = launch ? add_race(launch, watch.inputs, race) : GS_WATCH_LOST;
    gs_mutex_unlock(&lock);
    return state;
}

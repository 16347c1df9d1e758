#include "cuda/faults/watchpoints.h"

#include <stdlib.h>

#include "cuda/objects/serials.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

enum { KEPT_LAUNCHES = 16384, MAX_RACES_OF_LAUNCH = GS_WATCHABLE_INPUTS };

/* Either an access that was made, or a race that is reported if one is made. */
typedef struct entry {
    uint32_t inputs;
    gs_error_event *access;
    gs_race race;
    /* If this launch is the later one in the race, one of these is set: the earlier access, or what watches for it. */
    gs_error_event *earlier_access;
    gs_watch earlier;
    struct entry *next;
} entry;

typedef struct {
    _Atomic uint32_t serial; /* 0: vacant */
    unsigned race_count;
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
        free(first->earlier_access);
        free(first);
    }
    launch->serial = launch->race_count = 0;
}

gs_watch gs_watch_begin(uint32_t inputs)
{
    gs_watch watch = {gs_next_launch_serial(), .inputs = inputs};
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

void gs_watch_cancel(gs_watch watch)
{
    gs_mutex_lock(&lock);
    watched_launch *launch = find_launch(watch.serial);
    if (launch)
        forget(launch);
    gs_mutex_unlock(&lock);
}

bool gs_watch_is_kept(gs_watch watch)
{
    return find_launch(watch.serial);
}

static bool add_entry(watched_launch *launch, entry value)
{
    entry *added = value.access || launch->race_count < MAX_RACES_OF_LAUNCH ? malloc(sizeof *added) : NULL;
    if (!added)
        return false;
    *added = value;
    added->next = launch->entries;
    launch->entries = added;
    launch->race_count += !value.access;
    return true;
}

static const gs_error_event *access_through(const watched_launch *launch, uint32_t inputs)
{
    for (const entry *other = launch->entries; other; other = other->next)
        if (other->access && other->inputs & inputs)
            return other->access;
    return NULL;
}

static gs_watch_state add_race(gs_watch watch, entry race);

static gs_watch_state fulfil(const entry *race, const gs_error_event *access)
{
    if (!race->earlier_access && race->earlier.inputs)
        return add_race(race->earlier, (entry){.race = race->race});
    gs_race_send(&race->race, race->earlier_access ? *race->earlier_access : *access);
    return GS_WATCH_REPORTED;
}

static gs_watch_state add_race(gs_watch watch, entry race)
{
    watched_launch *launch = find_launch(watch.serial);
    const gs_error_event *access = launch ? access_through(launch, watch.inputs) : NULL;
    if (access)
        return fulfil(&race, access);
    race.inputs = watch.inputs;
    race.earlier_access = launch && race.earlier_access ? gs_access_copy(race.earlier_access) : NULL;
    if (launch && add_entry(launch, race))
        return GS_WATCH_WAITING;
    free(race.earlier_access);
    return GS_WATCH_LOST;
}

static void note_loss(void)
{
    static atomic_bool gap_is_sent;
    gs_send_gap_once(&gap_is_sent, (gs_gap_event){.reason = "more launches raced with frees than can be followed",
                                                  .way = GS_WAY_CHECKED});
}

/* Takes ownership of `access`. Returns false if it cannot be kept for later races. */
static bool add_access(watched_launch *launch, uint32_t input_bit, gs_error_event *access)
{
    bool is_kept = add_entry(launch, (entry){.inputs = input_bit, .access = access});
    for (entry *other = launch->entries; other; other = other->next) {
        if (other->access || !(other->inputs & input_bit))
            continue;
        other->inputs = 0;
        if (fulfil(other, access) == GS_WATCH_LOST)
            note_loss();
    }
    if (!is_kept)
        free(access);
    return is_kept;
}

/* The twin does not say which access it made, so the report names the kernel's first access through each input. */
static bool add_accesses(watched_launch *launch, uint32_t inputs, const char *kernel, const gs_plan *plan)
{
    for (; inputs; inputs &= inputs - 1) {
        size_t input = (size_t)__builtin_ctz(inputs);
        if (access_through(launch, UINT32_C(1) << input))
            continue;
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
    if (!accessed.inputs)
        return;
    gs_mutex_lock(&lock);
    watched_launch *launch = find_launch(accessed.serial);
    if (!(launch && add_accesses(launch, accessed.inputs, kernel, plan)) && has_dropped_races)
        note_loss();
    gs_mutex_unlock(&lock);
}

static gs_watch_state note_race(gs_watch watch, entry race)
{
    gs_mutex_lock(&lock);
    gs_watch_state state = add_race(watch, race);
    gs_mutex_unlock(&lock);
    return state;
}

gs_watch_state gs_watch_note_race(gs_watch watch, const gs_race *race)
{
    return note_race(watch, (entry){.race = *race});
}

gs_watch_state gs_watch_note_race_with(gs_watch later, const gs_error_event *sure, gs_watch earlier,
                                       const gs_race *race)
{
    return note_race(later, (entry){.race = *race, .earlier_access = (gs_error_event *)sure, .earlier = earlier});
}

#include "cuda/guard/pace.h"

#include "base/hash.h"

enum {
    TIME_PER_COST = 200,
    FREE_US = 3000, /* enough for all the checks of a short test */
    CREDIT_US = 100,
    CHECK_IN_STREAM_US = 15,
    ROUTINE_CHECK_US = 50, /* more than it takes, since it is worth less */
    CHECK_BEFORE_GRAPH_US = 200,
    LAUNCHES_PER_CLOCK_READING = 8,
    /* A check that took longer was held up by other work, and says nothing of the next. */
    MAX_COST_US = 300,
    PAUSE_WITHOUT_SUSPECTS_US = 100000,
};

bool gs_allowance_remains(const gs_allowance *allowance)
{
    return allowance->spent_us < FREE_US || allowance->paid_at_us < gs_now_us() + (uint64_t)CREDIT_US * TIME_PER_COST;
}

void gs_allowance_spend(gs_allowance *allowance, uint64_t cost_us)
{
    cost_us = cost_us < MAX_COST_US ? cost_us : MAX_COST_US;
    allowance->spent_us += cost_us;
    if (allowance->spent_us < FREE_US)
        return;
    uint64_t now_us = gs_now_us();
    if (allowance->paid_at_us < now_us)
        allowance->paid_at_us = now_us;
    allowance->paid_at_us += cost_us * TIME_PER_COST;
}

/* Launches with no red zone among their arguments seldom harm one, and a framework makes little else. */
static bool has_suspects(const gs_stream_history *history)
{
    return history->last_with_pointers > history->covered.launches;
}

bool gs_pace_wants_check_at_wait(const gs_pace *pace, const gs_stream_histories *histories)
{
    for (uint32_t i = 0; i < histories->count; i++)
        if (has_suspects(&histories->all[i]))
            return gs_allowance_remains(&pace->at_waits);
    return pace->at_waits.spent_us < FREE_US || pace->at_waits.paid_at_us + PAUSE_WITHOUT_SUSPECTS_US < gs_now_us();
}

static bool is_new_place(gs_pace *pace, const gs_noted_launch *launch)
{
    uint64_t place = gs_hash_word((uintptr_t)launch->kernel ^ (uint64_t)launch->stack << 44) % GS_PLACE_BITS;
    uint64_t bit = UINT64_C(1) << place % 64;
    if (pace->seen_places[place / 64] & bit)
        return false;
    pace->seen_places[place / 64] |= bit;
    return true;
}

/* Most faulty code fails the first time that it runs, so the first launch from each call site gets a check before
 * and after it. */
bool gs_pace_wants_check(gs_pace *pace, gs_stream_history *history, const gs_noted_launch *next)
{
    bool follows_new_place = history->wants_check;
    history->wants_check = is_new_place(pace, next);
    if (history->covered.guarded == history->issued.guarded && history->finished.launches == history->issued.launches)
        return false;
    bool may_lose_suspects =
        has_suspects(history) && history->issued.launches - history->covered.launches >= GS_HISTORY_LAUNCHES / 2;
    if (follows_new_place || history->wants_check || may_lose_suspects)
        return true;
    if (pace->launches_to_skip) {
        pace->launches_to_skip--;
        return false;
    }
    if (!gs_allowance_remains(&pace->in_streams)) {
        pace->launches_to_skip = LAUNCHES_PER_CLOCK_READING - 1;
        return false;
    }
    bool is_routine = pace->in_streams.spent_us >= FREE_US && !has_suspects(history);
    gs_allowance_spend(&pace->in_streams, next->is_in_graph ? CHECK_BEFORE_GRAPH_US
                                          : is_routine      ? ROUTINE_CHECK_US
                                                            : CHECK_IN_STREAM_US);
    return true;
}

#include "sim/parts/dram.h"

#include "trace/trace.h"

typedef struct {
    gs_timer timer;
    gs_dram *dram;
    gs_gate *gate;
    uint64_t row, arrival;
    uint8_t sector_count;
    bool is_write;
} request;

struct gs_dram_bank {
    uint64_t ready_ps; /* when `current` can start; without one, when the last burst ends */
    request *current;
    uint64_t arrival; /* these two are copies from `current`, which keep the bus's search in one array */
    bool is_write;
    uint64_t open_row; /* plus 1 */
    gs_fifo waiting;
};

static uint64_t clocks_ps(const gs_dram *dram, uint64_t clocks)
{
    return clocks * dram->world->dram_clock_ps;
}

static void start_on(gs_dram *dram, gs_dram_bank *bank, request *next)
{
    const gs_sim_settings *settings = dram->world->settings;
    bank->ready_ps = gs_later(bank->ready_ps, dram->world->timeline->now_ps);
    if (bank->open_row != next->row + 1)
        bank->ready_ps += clocks_ps(dram, settings->rcd_clocks + (bank->open_row ? settings->rp_clocks : 0));
    bank->open_row = next->row + 1;
    bank->current = next;
    gs_prefetch_record(bank->waiting.first);
    bank->is_write = next->is_write;
    bank->arrival = next->arrival;
    dram->busy_banks |= (uint64_t)1 << (bank - dram->banks);
}

static request *take_next(gs_dram_bank *bank)
{
    for (gs_link *before = NULL, *link = bank->waiting.first; link; before = link, link = link->next) {
        if (((request *)link)->row + 1 != bank->open_row)
            continue;
        if (!before)
            break;
        before->next = link->next;
        if (!link->next)
            bank->waiting.last = before;
        return (request *)link;
    }
    return (request *)gs_fifo_pop(&bank->waiting);
}

static void admit(gs_dram *dram, request *arrived)
{
    uint64_t row = arrived->row;
    uint32_t mixed = (uint32_t)(row ^ row >> 4 ^ row >> 8 ^ row >> 12 ^ row >> 28);
    gs_dram_bank *bank = &dram->banks[mixed % (uint32_t)dram->world->settings->dram_banks];
    dram->queued++;
    if (bank->current) {
        gs_fifo_push(&bank->waiting, &arrived->timer.link);
        return;
    }
    start_on(dram, bank, arrived);
    gs_timer_hasten(dram->world->timeline, &dram->turn, gs_later(bank->ready_ps, dram->bus_free_ps));
}

static void deliver(gs_timer *timer)
{
    request *done = (request *)timer;
    gs_gate *gate = done->gate;
    gs_pool_give(&done->dram->requests, done);
    gs_gate_release(gate);
}

static void finish(gs_dram *dram, request *served)
{
    gs_world *world = dram->world;
    world->tally->memory_bytes += (uint64_t)served->sector_count * GS_SECTOR_BYTES;
    uint64_t delay_ps = clocks_ps(dram, world->settings->cl_clocks) + world->settings->dram_cycles * world->cycle_ps;
    gs_prefetch_record(served->gate);
    if (served->gate)
        gs_timer_set(world->timeline, &served->timer, dram->bus_free_ps + delay_ps);
    else
        gs_pool_give(&dram->requests, served);
}

static void serve(gs_dram *dram, gs_dram_bank *bank, uint64_t start_ps)
{
    request *served = bank->current;
    dram->is_writing = served->is_write;
    bank->ready_ps = dram->bus_free_ps = start_ps + clocks_ps(dram, served->sector_count);
    bank->current = NULL;
    dram->busy_banks &= ~((uint64_t)1 << (bank - dram->banks));
    finish(dram, served);

    request *next = take_next(bank);
    if (next)
        start_on(dram, bank, next);
    bool was_full = gs_dram_is_full(dram);
    dram->queued--;
    if (dram->overflow.first)
        admit(dram, (request *)gs_fifo_pop(&dram->overflow));
    else if (was_full && dram->room)
        gs_timer_hasten(dram->world->timeline, dram->room, 0);
}

static void take_turn(gs_timer *timer)
{
    gs_dram *dram = GS_OWNER(timer, gs_dram, turn);
    gs_timeline *timeline = dram->world->timeline;
    uint64_t turned_ps = dram->bus_free_ps + clocks_ps(dram, dram->world->settings->turn_clocks);
    uint64_t free_ps[2] = {gs_later(dram->bus_free_ps, timeline->now_ps), gs_later(turned_ps, timeline->now_ps)};
    gs_dram_bank *best = NULL;
    uint64_t best_ps = UINT64_MAX;
    uint64_t best_arrival = 0;
    for (uint64_t busy = dram->busy_banks; busy; busy &= busy - 1) {
        gs_dram_bank *bank = &dram->banks[__builtin_ctzll(busy)];
        uint64_t start_ps = gs_later(bank->ready_ps, free_ps[bank->is_write != dram->is_writing]);
        bool is_better = (start_ps < best_ps) | ((start_ps == best_ps) & (bank->arrival < best_arrival));
        best = is_better ? bank : best;
        best_arrival = is_better ? bank->arrival : best_arrival;
        best_ps = is_better ? start_ps : best_ps;
    }
    if (!best)
        return;
    if (best_ps <= timeline->now_ps) {
        serve(dram, best, best_ps);
        best_ps = dram->bus_free_ps;
    }
    gs_timer_hasten(timeline, timer, best_ps);
}

void gs_dram_init(gs_dram *dram, gs_world *world)
{
    *dram = (gs_dram){.world = world,
                      .turn.fire = take_turn,
                      .row_shift = (unsigned)__builtin_ctzll(world->settings->dram_row_bytes / GS_LINE_BYTES),
                      .banks = GS_NEW(world->arena, gs_dram_bank, world->settings->dram_banks)};
}

static void submit(gs_dram *dram, uint64_t line, unsigned sector_count, bool is_write, gs_gate *gate)
{
    request *made = gs_pool_take(&dram->requests, dram->world->arena, sizeof *made);
    *made = (request){.timer.fire = deliver,
                      .dram = dram,
                      .gate = gate,
                      .row = line >> dram->row_shift,
                      .arrival = dram->arrivals++,
                      .sector_count = (uint8_t)sector_count,
                      .is_write = is_write};
    if (gate)
        gate->holds++;
    if (dram->world->timeline->is_frozen)
        finish(dram, made);
    else if (gs_dram_is_full(dram))
        gs_fifo_push(&dram->overflow, &made->timer.link);
    else
        admit(dram, made);
}

void gs_dram_read(gs_dram *dram, uint64_t line, unsigned sector_count, gs_traffic_class traffic, gs_gate *gate)
{
    dram->world->tally->read_bytes[traffic] += (uint64_t)sector_count * GS_SECTOR_BYTES;
    submit(dram, line, sector_count, false, gate);
}

void gs_dram_write(gs_dram *dram, uint64_t line, unsigned sector_count, gs_traffic_class traffic)
{
    dram->world->tally->written_bytes[traffic] += (uint64_t)sector_count * GS_SECTOR_BYTES;
    submit(dram, line, sector_count, true, NULL);
}

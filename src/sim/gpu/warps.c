#include "sim/gpu/warps.h"

#include "sim/gpu/software_aes.h"

/* A load is due at most this many records ahead, less one. The ticket past those is for loads that are never used. */
enum { HORIZON = 64, UNUSED_TICKET = HORIZON, ANY_TICKET };

typedef struct {
    gs_scheduler *scheduler;
    gs_source_block *records;
    gs_sm *sm;
    unsigned live_warps, warps_at_barrier;
    gs_fifo at_barrier;
} block;

typedef struct warp {
    gs_timer issue;
    gs_loader loader;
    block *block;
    void (*resume)(struct warp *stalled); /* set while it waits for the loads with `awaited` */
    unsigned awaited, index;
    unsigned position; /* the number of its record, modulo HORIZON */
    uint32_t loads_out;
    uint32_t loads_by_ticket[HORIZON + 1];
    gs_trace_record record;
} warp;

static void start_block(gs_scheduler *scheduler, gs_sm *sm);
static void fetch_record(warp *running);

static const gs_world *world_of(const warp *running)
{
    return &running->block->sm->memory->world;
}

static bool has_loads(const warp *running, unsigned ticket)
{
    return ticket == ANY_TICKET ? running->loads_out : running->loads_by_ticket[ticket];
}

static void after_loads(warp *running, unsigned ticket, void (*resume)(warp *))
{
    running->awaited = ticket;
    running->resume = has_loads(running, ticket) ? resume : NULL;
    if (!running->resume)
        resume(running);
}

static void on_loaded(gs_loader *loader, unsigned ticket)
{
    warp *running = GS_OWNER(loader, warp, loader);
    running->loads_out--;
    running->loads_by_ticket[ticket]--;
    if (running->resume)
        after_loads(running, running->awaited, running->resume);
}

static void next_record(warp *running)
{
    running->position = (running->position + 1) % HORIZON;
    after_loads(running, running->position, fetch_record);
}

static void open_barrier_if_full(block *owner)
{
    if (owner->warps_at_barrier < owner->live_warps)
        return;
    /* The last of them may end the block. */
    gs_fifo waiting = owner->at_barrier;
    owner->at_barrier = (gs_fifo){0};
    owner->warps_at_barrier = 0;
    for (gs_link *link; (link = gs_fifo_pop(&waiting));)
        next_record((warp *)link);
}

static void end_warp(warp *ended)
{
    block *owner = ended->block;
    gs_scheduler *scheduler = owner->scheduler;
    gs_pool_give(&scheduler->warp_pool, ended);
    if (--owner->live_warps) {
        open_barrier_if_full(owner);
        return;
    }
    gs_sm *sm = owner->sm;
    scheduler->source->close_block(scheduler->source, owner->records);
    gs_pool_give(&scheduler->block_pool, owner);
    if (sm->memory->timeline.is_frozen)
        sm = &scheduler->sms[(size_t)(sm - scheduler->sms + 1) % sm->memory->world.settings->sms];
    start_block(scheduler, sm);
}

static void make_ready(warp *running, void (*fire)(gs_timer *), uint64_t due_ps)
{
    gs_timeline *timeline = world_of(running)->timeline;
    running->issue.fire = fire;
    if (timeline->is_frozen)
        gs_fifo_push(&running->block->scheduler->turns, &running->issue.link);
    else
        gs_timer_set(timeline, &running->issue, due_ps);
}

static void send(warp *running, const gs_trace_record *record, unsigned ticket)
{
    unsigned answers = gs_sm_access(running->block->sm, record, &running->loader, ticket);
    running->loads_out += answers;
    running->loads_by_ticket[ticket] += answers;
}

/* Returns whether the store has to wait for the rest of its blocks. */
static bool loads_before_storing(warp *running)
{
    gs_trace_record load;
    if (!gs_widen_store(&running->record, &load))
        return false;
    send(running, &load, running->position);
    return has_loads(running, running->position);
}

static void send_access(warp *running)
{
    const gs_trace_record *record = &running->record;
    if (!gs_sm_has_room(running->block->sm)) {
        gs_fifo_push(&running->block->sm->stalled, &running->issue.link);
    } else if (record->operation == GS_TRACE_STORE && world_of(running)->settings->cipher == GS_CIPHER_SOFTWARE &&
               loads_before_storing(running)) {
        after_loads(running, running->position, send_access);
    } else {
        unsigned distance = record->use < HORIZON ? record->use : HORIZON - 1;
        send(running, record, distance ? (running->position + distance) % HORIZON : UNUSED_TICKET);
        next_record(running);
    }
}

static void issue(gs_timer *timer)
{
    warp *running = (warp *)timer;
    switch (running->record.operation) {
    case GS_TRACE_BARRIER:
        gs_fifo_push(&running->block->at_barrier, &timer->link);
        running->block->warps_at_barrier++;
        open_barrier_if_full(running->block);
        break;
    case GS_TRACE_FENCE:
        after_loads(running, ANY_TICKET, next_record);
        break;
    case GS_TRACE_COMPUTE:
        next_record(running);
        break;
    default:
        send_access(running);
    }
}

/* The SM's slots are shared by its warps, and one warp issues no more than one instruction in a cycle. */
static uint64_t spend_slots(gs_sm *sm, uint64_t slots)
{
    const gs_world *world = &sm->memory->world;
    uint64_t width = world->settings->issue_width;
    uint64_t now_ps = world->timeline->now_ps;
    sm->issue_free_ps = gs_later(sm->issue_free_ps, now_ps) + (slots * world->cycle_ps + width - 1) / width;
    return gs_later(sm->issue_free_ps, now_ps + slots * world->cycle_ps);
}

static void fetch_record(warp *running)
{
    block *owner = running->block;
    gs_source *source = owner->scheduler->source;
    const gs_sim_settings *settings = world_of(running)->settings;
    if (!source->next_record(source, owner->records, running->index, &running->record)) {
        after_loads(running, ANY_TICKET, end_warp);
        return;
    }
    gs_count_steps(owner->sm->memory->progress, gs_record_steps(&running->record));
    uint64_t slots = (uint64_t)running->record.gap + (running->record.operation != GS_TRACE_COMPUTE);
    if (settings->cipher == GS_CIPHER_SOFTWARE)
        slots += gs_aes_rounds(&running->record) * settings->software_aes_slots;
    make_ready(running, issue, spend_slots(owner->sm, slots));
}

static void start_warp(gs_timer *timer)
{
    fetch_record((warp *)timer);
}

static void start_block(gs_scheduler *scheduler, gs_sm *sm)
{
    gs_source_block *records = scheduler->source->open_block(scheduler->source);
    if (!records)
        return;
    gs_arena *arena = scheduler->memory->world.arena;
    block *started = gs_pool_take(&scheduler->block_pool, arena, sizeof *started);
    *started = (block){.scheduler = scheduler, .records = records, .sm = sm, .live_warps = scheduler->block_warps};
    for (unsigned i = 0; i < scheduler->block_warps; i++) {
        /* A warp ends with no loads out, so its counts need no clearing. */
        warp *added = gs_pool_take(&scheduler->warp_pool, arena, sizeof *added);
        added->loader.answered = on_loaded;
        added->block = started;
        added->index = i;
        make_ready(added, start_warp, 0);
    }
}

void gs_scheduler_init(gs_scheduler *scheduler, gs_gpu_memory *memory, gs_source *source)
{
    uint64_t sm_count = memory->world.settings->sms;
    *scheduler =
        (gs_scheduler){.memory = memory, .source = source, .sms = GS_NEW(memory->world.arena, gs_sm, sm_count)};
    for (uint64_t i = 0; i < sm_count; i++)
        gs_sm_init(&scheduler->sms[i], memory, &scheduler->request_pool);
}

static uint64_t resident_blocks(const gs_sim_settings *settings, const gs_trace_kernel *kernel)
{
    uint64_t count = gs_later(settings->sm_warps / gs_trace_block_warps(kernel), 1);
    if (count > settings->sm_blocks)
        count = settings->sm_blocks;
    return kernel->blocks_per_sm && kernel->blocks_per_sm < count ? kernel->blocks_per_sm : count;
}

void gs_run_blocks(gs_scheduler *scheduler, const gs_trace_kernel *kernel)
{
    gs_timeline *timeline = &scheduler->memory->timeline;
    const gs_sim_settings *settings = scheduler->memory->world.settings;
    scheduler->block_warps = gs_trace_block_warps(kernel);
    uint64_t places = timeline->is_frozen ? 1 : resident_blocks(settings, kernel) * settings->sms;
    uint64_t grid_blocks = gs_trace_grid_blocks(kernel);
    for (uint64_t i = 0; i < places && i < grid_blocks; i++)
        start_block(scheduler, &scheduler->sms[i % settings->sms]);
    gs_timeline_run(timeline);
    for (gs_timer *turn; (turn = (gs_timer *)gs_fifo_pop(&scheduler->turns));) {
        turn->fire(turn);
        gs_timeline_run(timeline);
    }
    for (uint64_t i = 0; i < settings->sms; i++)
        gs_sm_empty_l1(&scheduler->sms[i]);
}

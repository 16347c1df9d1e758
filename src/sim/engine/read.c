/* The read path. The data, the counter and the MAC are fetched side by side, and the pad is made as soon as the counter
 * is there. Data is released before it is verified, unless the verifying is what finds its counter. */
#include "sim/engine/units.h"
#include "sim/functional/sealing.h"

typedef struct {
    gs_timer timer;
    gs_gate counter, data, everything;
    gs_engine *engine;
    gs_partition *partition;
    gs_gate *reader;
    uint64_t decrypted_ps;
    uint32_t line;
    uint8_t sector_count;
    uint8_t trials;             /* that must end before the data is released */
    bool falls_back_to_counter; /* once the summary has come and proved invalid */
    bool falls_back_to_mac;     /* once the data has come without one */
} read_job;

static void request(read_job *job, gs_slot slot, gs_gate *arrived)
{
    gs_gate *verified = job->engine->world->settings->speculates ? NULL : &job->everything;
    /* Each sector is a request of its own, unless a MAC ties the line together. */
    unsigned repeats = gs_engine_read_unit(job->engine, 1) == GS_ALL_SECTORS ? 0 : job->sector_count - 1U;
    gs_metadata_request(&job->partition->metadata,
                        &(gs_metadata_access){slot, GS_METADATA_READ, repeats, arrived, verified});
}

static void request_mac(read_job *job, gs_slot slot)
{
    request(job, slot, job->trials || !job->engine->world->settings->speculates ? &job->everything : NULL);
}

static void on_counter(gs_gate *gate)
{
    read_job *job = GS_OWNER(gate, read_job, counter);
    if (job->falls_back_to_counter) {
        job->falls_back_to_counter = false;
        gate->holds++;
        request(job, gs_counter_slot(job->line), gate);
        gs_gate_release(gate);
        return;
    }
    if (job->engine->layout.has_counters)
        job->decrypted_ps = gs_pass_through_aes(job->engine, job->partition, job->sector_count);
    gs_gate_release(&job->everything);
}

static void on_data(gs_gate *gate)
{
    read_job *job = GS_OWNER(gate, read_job, data);
    if (!job->engine->layout.has_counters)
        job->decrypted_ps = gs_pass_through_aes(job->engine, job->partition, job->sector_count);
    if (job->falls_back_to_mac)
        request_mac(job, gs_mac_slot(&job->engine->layout, job->line));
    gs_gate_release(&job->everything);
}

static void release(gs_timer *timer)
{
    read_job *job = (read_job *)timer;
    gs_gate *reader = job->reader;
    gs_pool_give(&job->engine->reads, job);
    if (reader)
        gs_gate_release(reader);
}

/* The checks run one after another, in a unit that starts one in each cycle. */
static uint64_t end_of_checks(read_job *job, unsigned checks)
{
    const gs_world *world = job->engine->world;
    uint64_t start_ps = gs_later(world->timeline->now_ps, job->partition->mac_free_ps);
    job->partition->mac_free_ps = start_ps + checks * world->cycle_ps;
    uint64_t new_pad_cycles = checks > 1 ? world->settings->aes_cycles : 0;
    return start_ps + (checks * world->settings->mac_cycles + new_pad_cycles) * world->cycle_ps;
}

static void on_everything(gs_gate *gate)
{
    read_job *job = GS_OWNER(gate, read_job, everything);
    const gs_world *world = job->engine->world;
    bool is_checked = world->settings->mac || world->settings->tree;
    unsigned checks = job->trials ? job->trials : is_checked && !world->settings->speculates;
    uint64_t ready_ps = job->decrypted_ps;
    if (checks && !world->timeline->is_frozen)
        ready_ps = gs_later(ready_ps, end_of_checks(job, checks));
    if (ready_ps > world->timeline->now_ps)
        gs_timer_set(world->timeline, &job->timer, ready_ps);
    else
        release(&job->timer);
}

static void use_summary(read_job *job, gs_sim_place place)
{
    const gs_sim_page *page = gs_page_to_read(&job->engine->pages, place);
    request(job, gs_summary_slot(place.line), &job->counter);
    job->falls_back_to_counter = page->summary.is_invalid;
    if (page->summary.is_invalid)
        return;
    uint8_t trials = 1;
    while (gs_trial_minor(page->summary, trials - 1U) != page->counters.minors[place.line % GS_PAGE_LINES])
        trials++;
    job->engine->world->tally->trials += trials;
    job->trials = page->summary.max ? trials : 0;
    if (page->summary.max && job->engine->world->settings->strict)
        request(job, gs_counter_slot(place.line), job->engine->world->settings->speculates ? NULL : &job->everything);
}

static gs_unsealing find_counter(read_job *job, gs_sim_place place)
{
    gs_engine *engine = job->engine;
    gs_unsealing how = {0};
    if (gs_uses_counters(engine, GS_COUNTERS_COMMON)) {
        how.has_counter = gs_common_lookup(&engine->common, place, &how.counter);
    } else if (gs_uses_counters(engine, GS_COUNTERS_READ_ONLY)) {
        how.has_counter = gs_page_to_read(&engine->pages, place)->is_read_only;
        how.counter = GS_READ_ONLY_COUNTER;
    } else if (gs_uses_counters(engine, GS_COUNTERS_DELTA)) {
        how.major_registers = job->partition->majors.values;
        use_summary(job, place);
    }
    if (engine->layout.has_counters && !how.has_counter && !how.major_registers)
        request(job, gs_counter_slot(place.line), &job->counter);
    return how;
}

void gs_read_as(gs_engine *engine, gs_location location, unsigned sectors, gs_traffic_class traffic, gs_gate *gate)
{
    const gs_sim_layout *layout = &engine->layout;
    uint64_t mac = layout->settings->mac;
    gs_sim_place place = gs_to_place(layout, location);
    read_job *job = gs_pool_take(&engine->reads, engine->world->arena, sizeof *job);
    *job = (read_job){.timer.fire = release,
                      .counter = {1, on_counter},
                      .data = {0, on_data},
                      .everything = {2, on_everything},
                      .engine = engine,
                      .partition = &engine->partitions[location.partition],
                      .reader = gate,
                      .line = place.line,
                      .sector_count = (uint8_t)gs_sector_count(sectors)};
    if (gate)
        gate->holds++;

    gs_unsealing how = find_counter(job, place);
    gs_dram_read(&job->partition->dram, location.local_line, job->sector_count, traffic, &job->data);
    bool is_tracked = mac == GS_MAC_CHUNK && traffic == GS_TRAFFIC_DATA;
    how.defers_check = is_tracked && gs_streams_begin_access(&job->partition->streams, place.line, false);
    if (mac == GS_MAC_INLINE)
        job->falls_back_to_mac = gs_has_separate_mac(engine, place);
    else if (how.defers_check)
        request_mac(job, gs_chunk_mac_slot(layout, place.line >> layout->chunk_shift));
    else if (gs_has_separate_mac(engine, place))
        request_mac(job, gs_mac_slot(layout, place.line));
    gs_unseal(engine->image, place, sectors, how);
    if (is_tracked)
        gs_streams_end_access(&job->partition->streams, place.line);
    gs_gate_release(&job->counter);
}

unsigned gs_engine_read_unit(const gs_engine *engine, unsigned sectors)
{
    return engine->world->settings->mac && !engine->layout.has_sector_macs ? GS_ALL_SECTORS : sectors;
}

void gs_engine_read(gs_engine *engine, gs_location location, unsigned sectors, gs_gate *gate)
{
    if (engine->encrypts) {
        gs_read_as(engine, location, sectors, GS_TRAFFIC_DATA, gate);
        return;
    }
    gs_dram_read(&engine->partitions[location.partition].dram, location.local_line, gs_sector_count(sectors),
                 GS_TRAFFIC_DATA, gate);
    if (engine->image)
        gs_unseal(engine->image, gs_to_place(&engine->layout, location), sectors, (gs_unsealing){0});
}

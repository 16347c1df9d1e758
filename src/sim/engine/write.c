/* The write path. A write-back waits for its counter, and for the rest of its line if it lacks some, then goes through
 * AES to DRAM. */
#include "sim/engine/units.h"
#include "sim/functional/sealing.h"

typedef struct {
    gs_timer timer;
    gs_gate ready;
    gs_engine *engine;
    gs_location location;
    unsigned sector_count, own_sector_count; /* the others are written only because they share the counter or MAC */
    gs_traffic_class traffic;
} write_job;

static gs_partition *partition_of(const write_job *job)
{
    return &job->engine->partitions[job->location.partition];
}

static void store(gs_timer *timer)
{
    enum { PARITY_REGION = 15 }; /* beyond every kind of key */
    write_job *job = (write_job *)timer;
    const gs_world *world = job->engine->world;
    gs_partition *partition = partition_of(job);
    uint32_t line = job->location.local_line;
    gs_dram_write(&partition->dram, line, job->own_sector_count, job->traffic);
    if (job->sector_count > job->own_sector_count)
        gs_dram_write(&partition->dram, line, job->sector_count - job->own_sector_count, GS_TRAFFIC_RMW);
    if (world->settings->mac == GS_MAC_ECC && world->settings->parity)
        gs_dram_write(&partition->dram, (uint64_t)PARITY_REGION << 36 | line / GS_LINE_SECTORS, 1, GS_TRAFFIC_PARITY);
    if (partition->writes_in_flight-- == world->settings->dram_queue && partition->dram.room)
        gs_timer_hasten(world->timeline, partition->dram.room, 0);
    gs_pool_give(&job->engine->writes, job);
}

static void encrypt(gs_gate *gate)
{
    write_job *job = GS_OWNER(gate, write_job, ready);
    gs_timer_set(job->engine->world->timeline, &job->timer,
                 gs_pass_through_aes(job->engine, partition_of(job), job->sector_count));
}

/* The caller holds the job's gate. */
static write_job *start_job(gs_engine *engine, gs_location location, unsigned sectors, gs_traffic_class traffic)
{
    write_job *job = gs_pool_take(&engine->writes, engine->world->arena, sizeof *job);
    *job = (write_job){.timer.fire = store,
                       .ready = {1, encrypt},
                       .engine = engine,
                       .location = location,
                       .sector_count = gs_sector_count(sectors),
                       .own_sector_count = gs_sector_count(sectors),
                       .traffic = traffic};
    partition_of(job)->writes_in_flight++;
    return job;
}

static void change_metadata(write_job *job, gs_slot slot, gs_metadata_use use, gs_gate *arrived)
{
    gs_metadata_request(&partition_of(job)->metadata,
                        &(gs_metadata_access){.slot = slot, .use = use, .arrived = arrived});
}

static void seal_and_send(write_job *job, gs_sim_place place, gs_sealing how)
{
    gs_engine *engine = job->engine;
    if (gs_has_separate_mac(engine, place))
        change_metadata(job, gs_mac_slot(&engine->layout, place.line), GS_METADATA_WRITE, NULL);
    gs_seal(engine->image, place, how);
    gs_gate_release(&job->ready);
}

/* Moves the line's group to the next major. The others are read under their old counters, and written under the new. */
static void overflow(gs_engine *engine, gs_sim_page *page, gs_sim_place place)
{
    const gs_sim_layout *layout = &engine->layout;
    gs_sim_place first = {place.domain, place.line - place.line % layout->major_lines};
    write_job *jobs[GS_PAGE_LINES] = {0};
    engine->world->tally->overflows++;
    for (uint32_t i = 0; i < layout->major_lines; i++) {
        gs_location location = gs_to_location(layout, (gs_sim_place){first.domain, first.line + i});
        if (layout->settings->mac == GS_MAC_CHUNK)
            gs_streams_spoil(&engine->partitions[location.partition].streams, first.line + i);
        if (first.line + i == place.line)
            continue;
        jobs[i] = start_job(engine, location, GS_ALL_SECTORS, GS_TRAFFIC_OVERFLOW);
        gs_read_as(engine, location, GS_ALL_SECTORS, GS_TRAFFIC_OVERFLOW, &jobs[i]->ready);
    }
    gs_counter counter = gs_make_counter(++page->counters.majors[first.line % GS_PAGE_LINES / layout->major_lines], 0);
    for (uint32_t i = 0; i < layout->major_lines; i++) {
        gs_sim_place other = {first.domain, first.line + i};
        page->counters.minors[other.line % GS_PAGE_LINES] = 0;
        gs_store_counter(engine->image, other, counter);
        if (jobs[i])
            seal_and_send(jobs[i], other,
                          (gs_sealing){0, GS_ALL_SECTORS, counter, gs_has_line(&page->stored_inline, other.line)});
    }
}

/* Returns whether this write is part of the host copy that makes its page read-only. */
static bool loads_read_only(gs_sim_page *page)
{
    if (!page->is_written && page->announced_lines == GS_PAGE_LINES) {
        page->is_read_only = true;
        for (unsigned i = 0; i < GS_LINE_SECTORS; i++)
            page->counters.majors[i] = (uint32_t)(GS_READ_ONLY_COUNTER >> GS_MINOR_BITS);
    }
    page->is_written = true;
    if (!page->is_read_only || !page->announced_lines)
        return false;
    page->announced_lines--;
    return true;
}

static void end_read_only(write_job *job, gs_sim_page *page, gs_sim_place place)
{
    page->is_read_only = false;
    change_metadata(job, gs_counter_slot(place.line), GS_METADATA_CREATE, NULL);
    for (uint32_t i = 0; i < GS_PAGE_LINES; i++)
        gs_store_counter(job->engine->image, (gs_sim_place){place.domain, place.line - place.line % GS_PAGE_LINES + i},
                         GS_READ_ONLY_COUNTER);
}

static void update_summary(write_job *job, gs_sim_page *page, gs_sim_place place)
{
    gs_registers *majors = &partition_of(job)->majors;
    if (!page->summary.is_invalid)
        majors->users[page->summary.major_register]--;
    gs_delta_summary summary = gs_summarise(&page->counters, (unsigned)job->engine->world->settings->max_delta);
    int claimed = summary.is_invalid ? -1 : gs_claim_register(majors, page->counters.majors[0]);
    if (claimed < 0)
        summary = (gs_delta_summary){.is_invalid = true};
    else
        summary.major_register = (uint8_t)claimed;
    if (gs_pack_summary(summary) == gs_pack_summary(page->summary))
        return;
    page->summary = summary;
    change_metadata(job, gs_summary_slot(place.line), GS_METADATA_WRITE, NULL);
    gs_store_summary(job->engine->image, place, summary);
}

static gs_counter advance_counter(write_job *job, gs_sim_page *page, gs_sim_place place)
{
    gs_engine *engine = job->engine;
    if (loads_read_only(page))
        return GS_READ_ONLY_COUNTER;
    if (page->is_read_only)
        end_read_only(job, page, place);
    change_metadata(job, gs_counter_slot(place.line), GS_METADATA_WRITE, &job->ready);
    uint8_t *minor = &page->counters.minors[place.line % GS_PAGE_LINES];
    if ((*minor + 1U) >> engine->world->settings->minor_bits)
        overflow(engine, page, place);
    else
        ++*minor;
    gs_counter counter = gs_counter_in(&page->counters, &engine->layout, place.line);
    gs_store_counter(engine->image, place, counter);
    if (gs_uses_counters(engine, GS_COUNTERS_COMMON))
        gs_common_invalidate(&engine->common, place);
    if (gs_uses_counters(engine, GS_COUNTERS_DELTA))
        update_summary(job, page, place);
    return counter;
}

static void write_encrypted(gs_engine *engine, gs_location location, unsigned valid, unsigned dirty)
{
    const gs_sim_settings *settings = engine->world->settings;
    gs_sim_place place = gs_to_place(&engine->layout, location);
    gs_sealing how = {.new_sectors = dirty, .stored_sectors = dirty};
    write_job *job = start_job(engine, location, dirty, GS_TRAFFIC_DATA);
    gs_streams *streams = settings->mac == GS_MAC_CHUNK ? &partition_of(job)->streams : NULL;
    if (streams)
        gs_streams_begin_access(streams, place.line, true);
    if (settings->rmw) {
        how.stored_sectors = engine->layout.has_counters ? GS_ALL_SECTORS : gs_engine_read_unit(engine, dirty);
        job->sector_count = gs_sector_count(how.stored_sectors);
        unsigned missing = how.stored_sectors & ~valid;
        if (missing)
            gs_read_as(engine, location, gs_engine_read_unit(engine, missing), GS_TRAFFIC_RMW, &job->ready);
    }
    if (engine->layout.has_counters) {
        gs_sim_page *page = gs_page_to_write(&engine->pages, place);
        how.counter = advance_counter(job, page, place);
        how.is_inline = settings->mac == GS_MAC_INLINE && gs_has_line(&page->compressible, place.line);
        gs_mark_line(&page->stored_inline, place.line, how.is_inline);
    }
    seal_and_send(job, place, how);
    if (streams)
        gs_streams_end_access(streams, place.line);
}

void gs_engine_write(gs_engine *engine, gs_location location, unsigned valid, unsigned dirty)
{
    if (engine->encrypts) {
        write_encrypted(engine, location, valid, dirty);
        return;
    }
    gs_dram_write(&engine->partitions[location.partition].dram, location.local_line, gs_sector_count(dirty),
                  GS_TRAFFIC_DATA);
    if (engine->image)
        gs_seal(engine->image, gs_to_place(&engine->layout, location),
                (gs_sealing){.new_sectors = dirty, .stored_sectors = dirty});
}

#include "sim/engine/units.h"

enum { AES_BYTES_PER_CLOCK = 16 };

void gs_engine_init(gs_engine *engine, gs_world *world, uint64_t protected_bytes, gs_crypto *crypto)
{
    const gs_sim_settings *settings = world->settings;
    *engine = (gs_engine){.world = world,
                          .layout = gs_make_layout(settings, protected_bytes),
                          .encrypts = settings->cipher == GS_CIPHER_COUNTER || settings->cipher == GS_CIPHER_DIRECT,
                          .partitions = GS_NEW(world->arena, gs_partition, settings->partitions),
                          .pages.arena = world->arena};
    if (crypto) {
        engine->image = GS_NEW(world->arena, gs_dram_image, 1);
        *engine->image = (gs_dram_image){.layout = &engine->layout, .arena = world->arena, .crypto = crypto};
    }
    gs_common_init(&engine->common, &engine->layout, &engine->pages);
    for (uint32_t i = 0; i < settings->partitions; i++) {
        gs_partition *partition = &engine->partitions[i];
        gs_dram_init(&partition->dram, world);
        partition->metadata = (gs_metadata){.world = world,
                                            .layout = &engine->layout,
                                            .dram = &partition->dram,
                                            .image = engine->image,
                                            .domain = i % engine->layout.domains};
        gs_metadata_init(&partition->metadata);
        gs_streams_init(&partition->streams, &partition->metadata, &engine->pages);
        partition->majors = gs_make_registers(world->arena, (unsigned)settings->major_registers);
        partition->majors.users[0] = engine->layout.pages; /* every summary starts out valid, with major 0 */
    }
}

uint64_t gs_pass_through_aes(const gs_engine *engine, gs_partition *partition, unsigned sector_count)
{
    const gs_world *world = engine->world;
    if (world->timeline->is_frozen)
        return 0;
    uint64_t start_ps = gs_later(world->timeline->now_ps, partition->aes_free_ps);
    uint64_t blocks = sector_count * GS_SECTOR_BYTES / AES_BYTES_PER_CLOCK;
    partition->aes_free_ps = start_ps + blocks * world->dram_clock_ps / world->settings->aes_engines;
    return start_ps + world->settings->aes_cycles * world->cycle_ps;
}

void gs_engine_await_room(gs_engine *engine, unsigned partition)
{
    gs_timeline *timeline = engine->world->timeline;
    while ((timeline->is_frozen || gs_engine_is_busy(engine, partition)) && gs_timeline_step(timeline))
        continue;
}

void gs_engine_await_idle(gs_engine *engine)
{
    gs_timeline_run(engine->world->timeline);
}

static void scan_page(void *context, gs_sim_place first)
{
    gs_engine *engine = context;
    bool is_local = engine->world->settings->address == GS_ADDRESS_LOCAL;
    unsigned reader = is_local ? first.domain : first.line / GS_PAGE_LINES % engine->layout.partitions;
    gs_engine_await_room(engine, reader);
    gs_slot slot = gs_counter_slot(first.line);
    gs_metadata_request(&engine->partitions[reader].metadata,
                        &(gs_metadata_access){.slot = slot, .use = GS_METADATA_SCAN});
    if (engine->image)
        gs_trusted_bytes(engine->image, first.domain, slot, false);
}

void gs_engine_end_phase(gs_engine *engine)
{
    gs_engine_await_idle(engine);
    for (unsigned i = 0; i < engine->layout.partitions; i++)
        gs_streams_end_all(&engine->partitions[i].streams);
    gs_common_scan(&engine->common, scan_page, engine);
    gs_engine_await_idle(engine);
}

void gs_engine_empty_caches(gs_engine *engine)
{
    gs_engine_await_idle(engine);
    for (unsigned level = 0; level == 0 || level < engine->layout.tree.top_level; level++) {
        for (unsigned i = 0; i < engine->layout.partitions; i++)
            gs_metadata_retire_level(&engine->partitions[i].metadata, level);
        gs_engine_await_idle(engine);
    }
}

void gs_engine_announce_copy(gs_engine *engine, gs_location location)
{
    if (!gs_uses_counters(engine, GS_COUNTERS_READ_ONLY))
        return;
    gs_sim_page *page = gs_page_to_write(&engine->pages, gs_to_place(&engine->layout, location));
    page->announced_lines += !page->is_written;
}

void gs_engine_set_copying(gs_engine *engine, bool is_copying)
{
    for (unsigned i = 0; i < engine->layout.partitions; i++)
        engine->partitions[i].streams.is_copying = is_copying;
}

void gs_engine_set_compressed_size(gs_engine *engine, gs_location location, unsigned size_bytes)
{
    enum { HEADER_BYTES = 1 };
    gs_sim_place place = gs_to_place(&engine->layout, location);
    bool fits = size_bytes && size_bytes + HEADER_BYTES + engine->world->settings->mac_bytes <= GS_LINE_BYTES;
    gs_mark_line(&gs_page_to_write(&engine->pages, place)->compressible, place.line, fits);
}

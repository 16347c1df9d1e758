#include "sim/engine/streams.h"

#include "sim/functional/sealing.h"

struct gs_tracker {
    uint32_t chunk, accesses; /* none: it is free */
    uint64_t seen, unchecked; /* a bit for each line */
    uint64_t deadline_ps;
    bool expects_stream;
};

static const gs_sim_settings *settings_of(const gs_streams *streams)
{
    return streams->metadata->world->settings;
}

static unsigned chunk_shift(const gs_streams *streams)
{
    return streams->metadata->layout->chunk_shift;
}

static gs_sim_place place_of_line(const gs_streams *streams, uint32_t line)
{
    return (gs_sim_place){streams->metadata->domain, line};
}

static uint64_t stale_bit(const gs_streams *streams, uint32_t line)
{
    return (uint64_t)1 << (line % GS_PAGE_LINES >> chunk_shift(streams));
}

void gs_streams_init(gs_streams *streams, gs_metadata *metadata, gs_pages *pages)
{
    const gs_sim_settings *settings = metadata->world->settings;
    *streams = (gs_streams){.metadata = metadata,
                            .pages = pages,
                            .trackers = GS_NEW(pages->arena, gs_tracker, settings->trackers),
                            .predicts_random = GS_NEW(pages->arena, bool, settings->predictor_bits)};
}

static void check_lines_alone(gs_streams *streams, gs_sim_place first, uint64_t lines)
{
    gs_metadata *metadata = streams->metadata;
    for (; lines; lines &= lines - 1) {
        gs_sim_place place = {first.domain, first.line + (unsigned)__builtin_ctzll(lines)};
        gs_metadata_request(metadata, &(gs_metadata_access){.slot = gs_mac_slot(metadata->layout, place.line)});
        gs_check_tracked_line(metadata->image, place);
    }
}

static void end_tracker(gs_streams *streams, gs_tracker *tracker)
{
    gs_metadata *metadata = streams->metadata;
    gs_sim_place first = place_of_line(streams, tracker->chunk << chunk_shift(streams));
    bool is_stream = tracker->seen == UINT64_MAX >> (64 - (1U << chunk_shift(streams)));
    bool is_stale = gs_page_to_read(streams->pages, first)->stale_chunks & stale_bit(streams, first.line);
    tracker->accesses = 0;
    if (!streams->is_copying) {
        streams->predicts_random[tracker->chunk % settings_of(streams)->predictor_bits] = !is_stream;
        metadata->world->tally->mispredictions += is_stream != tracker->expects_stream;
    }
    if (tracker->unchecked && (!is_stream || is_stale || !gs_chunk_matches(metadata->image, first)))
        check_lines_alone(streams, first, tracker->unchecked);
    if (is_stream && is_stale) {
        gs_page_to_write(streams->pages, first)->stale_chunks &= ~stale_bit(streams, first.line);
        gs_metadata_request(metadata, &(gs_metadata_access){.slot = gs_chunk_mac_slot(metadata->layout, tracker->chunk),
                                                            .use = GS_METADATA_WRITE});
        gs_store_chunk_mac(metadata->image, first);
    }
}

static gs_tracker *tracker_of(const gs_streams *streams, uint32_t line)
{
    uint32_t chunk = line >> chunk_shift(streams);
    for (gs_tracker *tracker = streams->trackers; tracker < streams->trackers + settings_of(streams)->trackers;
         tracker++)
        if (tracker->accesses && tracker->chunk == chunk)
            return tracker;
    return NULL;
}

/* A tracker whose time is up ends at the partition's next access, which spares a timer. Returns a free one, or NULL. */
static gs_tracker *end_overdue(gs_streams *streams)
{
    gs_tracker *spare = NULL;
    for (gs_tracker *tracker = streams->trackers; tracker < streams->trackers + settings_of(streams)->trackers;
         tracker++) {
        if (tracker->accesses && tracker->deadline_ps <= streams->metadata->world->timeline->now_ps)
            end_tracker(streams, tracker);
        if (!tracker->accesses)
            spare = tracker;
    }
    return spare;
}

static void make_stale(gs_streams *streams, uint32_t line)
{
    gs_page_to_write(streams->pages, place_of_line(streams, line))->stale_chunks |= stale_bit(streams, line);
}

bool gs_streams_begin_access(gs_streams *streams, uint32_t line, bool is_write)
{
    const gs_world *world = streams->metadata->world;
    gs_tracker *spare = end_overdue(streams);
    gs_tracker *tracker = tracker_of(streams, line);
    uint32_t chunk = line >> chunk_shift(streams);
    if (is_write)
        make_stale(streams, line);
    if (!tracker && !spare)
        return false;
    if (!tracker) {
        tracker = spare;
        *tracker =
            (gs_tracker){.chunk = chunk,
                         .deadline_ps = world->timeline->now_ps + world->settings->tracker_cycles * world->cycle_ps,
                         .expects_stream = !streams->predicts_random[chunk % world->settings->predictor_bits]};
    }
    uint64_t bit = (uint64_t)1 << (line - (chunk << chunk_shift(streams)));
    tracker->accesses++;
    tracker->seen |= bit;
    /* This access replaces what the tracker holds of the line, so a check that is still owed cannot wait. */
    check_lines_alone(streams, place_of_line(streams, chunk << chunk_shift(streams)), tracker->unchecked & bit);
    tracker->unchecked &= ~bit;
    if (is_write || !tracker->expects_stream)
        return false;
    tracker->unchecked |= bit;
    return true;
}

void gs_streams_end_access(gs_streams *streams, uint32_t line)
{
    gs_tracker *tracker = tracker_of(streams, line);
    if (tracker && tracker->accesses == 1U << chunk_shift(streams))
        end_tracker(streams, tracker);
}

void gs_streams_spoil(gs_streams *streams, uint32_t line)
{
    gs_tracker *tracker = tracker_of(streams, line);
    if (tracker)
        end_tracker(streams, tracker);
    make_stale(streams, line);
}

void gs_streams_end_all(gs_streams *streams)
{
    for (unsigned i = 0; i < settings_of(streams)->trackers; i++)
        if (streams->trackers[i].accesses)
            end_tracker(streams, &streams->trackers[i]);
}

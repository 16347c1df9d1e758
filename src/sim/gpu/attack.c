#include "sim/gpu/attack.h"

#include "sim/functional/tampering.h"

static void leave_nothing_cached(gs_engine *engine)
{
    gs_engine_end_phase(engine);
    gs_engine_empty_caches(engine);
    gs_evict_all_trusted(engine->image);
}

gs_attack_outcome gs_run_attack(gs_engine *engine, gs_attack attack, gs_location target)
{
    if (attack == GS_ATTACK_REPLAY_COUNTER && !engine->layout.has_counters)
        return GS_OUTCOME_NOT_APPLICABLE;
    gs_dram_image *image = engine->image;
    gs_sim_place place = gs_to_place(&engine->layout, target);
    gs_location neighbour = {target.partition, target.local_line ^ 1};
    /* Two untouched lines hold the same zeros, and swapping those would prove nothing. */
    if (attack == GS_ATTACK_SPLICE && !gs_data_at(image, place)->write_count)
        gs_engine_write(engine, neighbour, GS_ALL_SECTORS, GS_ALL_SECTORS);
    leave_nothing_cached(engine);

    gs_capture capture =
        gs_capture_line(image, attack == GS_ATTACK_SPLICE ? gs_to_place(&engine->layout, neighbour) : place);
    if (attack == GS_ATTACK_FLIP)
        capture.data[0] ^= 1;
    for (uint64_t i = 0; attack >= GS_ATTACK_REPLAY && i < engine->world->settings->replay_age; i++) {
        gs_engine_write(engine, target, GS_ALL_SECTORS, GS_ALL_SECTORS);
        leave_nothing_cached(engine);
    }
    gs_plant_line(image, place, capture, attack == GS_ATTACK_REPLAY_COUNTER);

    gs_engine_read(engine, target, GS_ALL_SECTORS, NULL);
    gs_engine_end_phase(engine);
    if (image->alarms)
        return GS_OUTCOME_DETECTED;
    return image->wrong_reads ? GS_OUTCOME_SILENT : GS_OUTCOME_HARMLESS;
}

/* The engine with real bytes: what it lets through, and what it catches. */
#include "rig.h"

#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "sim/functional/tampering.h"

#define FUNCTIONAL ((gs_sim_mode){.is_functional = true})

static char outcome_of(const char *workload, const char *scheme, gs_attack attack)
{
    gs_sim_mode mode = {.is_functional = true, .attack = attack};
    return "?DHS-"[run_workload(workload, scheme, "size=64K,partitions=2", mode).outcome];
}

static void each_attack_ends_as_the_design_implies(void **state)
{
    (void)state;
    /* Flip, splice, replay, and replay with the counter: Detected, Silent, or not applicable. */
    static const char *const rows[][2] = {
        {"none", "SSS-"},
        {"direct", "SSS-"},
        {"lite", "SSS-"},
        {"ctr-bmt:mac=none:tree=none", "SSSS"},
        {"ctr-bmt:mac=none", "SSSD"},
        {"ctr-bmt:mac-bytes=8:tree=none", "DDDS"},
        {"direct-mac:mac-bytes=8", "DDS-"},
        {"direct-mt:mac-bytes=8", "DDD-"},
        {"ctr-bmt:mac-bytes=8", "DDDD"},
        {"ctr-bmt-unified:mac-bytes=8", "DDDD"},
        {"pssm", "DDDD"},
        {"common:mac-bytes=8:segment=16K", "DDDD"},
        {"shm", "DDDD"},
        {"shm-l2", "DDDD"},
        {"delta-strict", "DDDD"},
        {"delta-strict:mac=inline:mac-bytes=8", "DDDD"},
        {"delta", "DDSS"},
        {"delta-inline", "DDSS"},
    };
    for (size_t i = 0; i < GS_COUNT_OF(rows); i++) {
        for (unsigned writes = 0; writes < 2; writes++) {
            char found[5] = {0};
            for (gs_attack attack = GS_ATTACK_FLIP; attack <= GS_ATTACK_REPLAY_COUNTER; attack++)
                found[attack - GS_ATTACK_FLIP] = outcome_of(writes ? "copy" : "stream", rows[i][0], attack);
            if (strcmp(found, rows[i][1]) != 0)
                fail_msg("%s: %s, not %s", rows[i][0], found, rows[i][1]);
        }
    }
}

static void deltas_replay_gap_ends_with_its_window(void **state)
{
    (void)state;
    assert_int_equal(outcome_of("stream", "delta:replay-age=3", GS_ATTACK_REPLAY), 'S');
    assert_int_equal(outcome_of("stream", "delta:replay-age=4", GS_ATTACK_REPLAY), 'D');
    assert_int_equal(outcome_of("stream", "delta:max-delta=0", GS_ATTACK_REPLAY), 'D');
}

static void a_chunk_mac_alone_passes_a_stream_and_stops_a_forged_one(void **state)
{
    (void)state;
    gs_engine *engine = make_engine("shm", FUNCTIONAL);
    for (uint32_t line = 0; line < 32; line++)
        write_line(engine, location_at(engine, 0, line));
    gs_evict_all_trusted(engine->image);
    gs_capture capture = gs_capture_line(engine->image, (gs_sim_place){0, 9});
    for (uint64_t alarms = 0; alarms < 2; alarms++) {
        (alarms ? capture.data : capture.macs)[0] ^= 1; /* first the line's own MAC, which a stream never reads */
        gs_plant_line(engine->image, (gs_sim_place){0, 9}, capture, false);
        for (uint32_t line = 0; line < 32; line++)
            read_line(engine, location_at(engine, 0, line));
        assert_int_equal(engine->image->alarms, alarms);
    }
}

static void every_level_of_the_tree_is_checked(void **state)
{
    (void)state;
    for (unsigned level = 0; level < 4; level++) {
        gs_engine *engine = make_engine("pssm", FUNCTIONAL);
        write_line(engine, location_at(engine, 0, 0));
        gs_evict_all_trusted(engine->image);
        gs_metadata_at(engine->image, 0, gs_make_key(level ? GS_KEY_NODE : GS_KEY_COUNTERS, level, 0))->dram[127] ^= 1;
        read_line(engine, location_at(engine, 0, 0));
        assert_int_equal(engine->image->alarms, 1);
        assert_int_equal(engine->image->wrong_reads, 0);
    }
}

/* A pad is what the ciphertext and the plaintext differ by. Each may belong to only one block and one plaintext. */
static void note_pads(gs_engine *engine, gs_map *owners)
{
    for (const gs_keyed *next = NULL; (next = gs_index_after(&engine->image->data, next));) {
        const gs_data_line *line = (const gs_data_line *)next;
        for (unsigned at = 0; at < GS_LINE_BYTES; at += 16) {
            uint64_t words[2];
            memcpy(&words[0], line->dram + at, sizeof words[0]);
            memcpy(&words[1], line->shadow + at, sizeof words[1]);
            void *owner = (void *)(uintptr_t)(gs_hash_word(gs_hash_word(next->key * 128 + at) + words[1]) | 1);
            void *known = gs_map_get(owners, words[0] ^ words[1]);
            assert_true(!known || known == owner);
            assert_true(gs_map_put(owners, words[0] ^ words[1], owner));
        }
    }
}

static void no_pad_encrypts_twice(void **state)
{
    (void)state;
    static const char *const schemes[] = {"ctr-bmt:minor-bits=2", "shm:minor-bits=2", "delta:minor-bits=2"};
    for (size_t i = 0; i < GS_COUNT_OF(schemes); i++) {
        gs_engine *engine = make_engine(schemes[i], FUNCTIONAL);
        gs_map owners = {0};
        for (uint32_t line = 0; line < GS_PAGE_LINES; line++) {
            read_line(engine, location_at(engine, 0, line));
            gs_engine_announce_copy(engine, location_at(engine, 0, line));
        }
        note_pads(engine, &owners);
        for (uint32_t line = 0; line < GS_PAGE_LINES; line++)
            write_line(engine, location_at(engine, 0, line));
        assert_int_equal(gs_page_to_read(&engine->pages, (gs_sim_place){0, 0})->is_read_only, i == 1);
        for (uint64_t step = 0; step < 100; step++) {
            note_pads(engine, &owners);
            uint64_t dice = gs_hash_word(step);
            unsigned sector = 1U << dice / 4 % 4;
            gs_engine_write(engine, (gs_location){dice % 2, dice / 2 % 2}, sector, sector);
        }
        assert_true(engine->world->tally->overflows > 4);
        gs_map_release(&owners);
    }
}

static void script_random_kernel(uint64_t seed, uint64_t span_bytes)
{
    enum { WARPS = 4, RECORDS = 40 };
    static gs_trace_record records[WARPS * RECORDS];
    for (uint64_t i = 0; i < GS_COUNT_OF(records); i++) {
        uint64_t dice = gs_hash_word(seed << 16 | i);
        uint64_t address = dice % 3 ? gs_hash_word(dice) % span_bytes : (i * 128 + seed * 4096) % span_bytes;
        bool is_whole = dice >> 8 & 1;
        records[i] = access_of((gs_trace_operation)((dice >> 16) % 3), address & ~(uint64_t)(is_whole ? 127 : 3),
                               is_whole ? 128 : 4);
        if (dice >> 60 == 0)
            records[i] = (gs_trace_record){.operation = GS_TRACE_BARRIER};
    }
    script_kernel(records, RECORDS, WARPS);
}

static gs_sim_result run_random_program(const char *scheme, uint64_t seed, gs_sim_mode mode)
{
    const uint64_t span_bytes = 48 * KIB;
    gs_trace_writer *script = begin_script();
    script_transfer(GS_TRACE_TO_DEVICE, 0, span_bytes);
    for (uint64_t step = seed * 8; step < seed * 8 + 4; step++) {
        uint8_t sizes[128];
        for (size_t i = 0; i < sizeof sizes; i++)
            sizes[i] = (uint8_t)(gs_hash_word(step * 128 + i) % 40 + 100);
        script_random_kernel(step, step % 2 ? span_bytes : 4 * KIB);
        gs_trace_write(script, &(gs_trace_item){GS_TRACE_SIZES, .sizes = {step % 2 * 128, {sizes, sizeof sizes}}});
        script_transfer(step % 4, gs_hash_word(step) % span_bytes, gs_hash_word(~step) % (8 * KIB));
    }
    script_transfer(GS_TRACE_TO_HOST, 0, span_bytes);
    return run_script(scheme, mode);
}

/* A functional run fails at any alarm, and at any read that differs from the shadow. */
static void runs_without_an_attack_are_clean_and_cost_the_same(void **state)
{
    (void)state;
    static const char *const schemes[] = {
        "lite",
        "direct-mt:mac=line:mac-cache=512:tree-cache=512:speculate=off",
        "ctr-bmt:minor-bits=2:mshr=1:merge=1:counter-merge=1",
        "ctr-bmt-unified:minor-bits=2:unified-cache=512:unified-mshr=2:tree-arity=4",
        "pssm:minor-bits=2:tree=none:mshr=0",
        "pssm:minor-bits=2:tree=macs",
        "common:minor-bits=3:segment=16K",
        "common:minor-bits=3:segment=16K:address=local",
        "shm:minor-bits=2:chunk=512:trackers=2",
        "shm-l2:minor-bits=2:chunk=8K:caches=unified:unified-cache=512:victim-miss-rate=0",
        "delta:minor-bits=2:speculate=off",
        "delta-inline:minor-bits=3:strict=on",
    };
    for (uint64_t i = 0; i < 2 * GS_COUNT_OF(schemes); i++) {
        gs_text scheme = {0};
        gs_text_printf(&scheme, "%s:partitions=%d:l2-sets=2:l2-ways=2:l2-mshr=2:l2-merge=2:dram-queue=2:sm-requests=3",
                       schemes[i / 2], 2 + (int)(i % 2));
        gs_sim_result plain = run_random_program(scheme.bytes, i, (gs_sim_mode){.is_timed = i % 2});
        gs_sim_result real =
            run_random_program(scheme.bytes, i, (gs_sim_mode){.is_timed = i % 2, .is_functional = true});
        assert_memory_equal(&plain.kernels, &real.kernels, sizeof(gs_sim_tally));
        assert_int_equal(plain.time_ps, real.time_ps);
        assert_true(real.kernels.overflows > 0 || !strstr(scheme.bytes, "minor-bits=2"));
        gs_text_release(&scheme);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_attack_ends_as_the_design_implies),
        cmocka_unit_test(deltas_replay_gap_ends_with_its_window),
        cmocka_unit_test(a_chunk_mac_alone_passes_a_stream_and_stops_a_forged_one),
        cmocka_unit_test(every_level_of_the_tree_is_checked),
        cmocka_unit_test(no_pad_encrypts_twice),
        cmocka_unit_test(runs_without_an_attack_are_clean_and_cost_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Bytes by class, against arithmetic. Every run also checks, in the rig, that the classes add up to DRAM's own count.
 */
#include "rig.h"

#define BIG_COUNTERS ":counter-cache=unbounded:tree-cache=unbounded:mac-cache=unbounded"

static void one_pass_over_64_mib_reads_what_the_layout_implies(void **state)
{
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip(); /* too slow there, and the other tests run the same code */
#endif
    static const struct {
        const char *scheme;
        uint64_t counter, mac, tree, summary;
    } rows[] = {
        {"ctr-bmt" BIG_COUNTERS, 16 * MIB, 32 * MIB, 32 * (256 + 16 + 1 + 1) * 128, 0},
        {"direct-mac:mac-cache=unbounded", 0, 32 * MIB, 0, 0},
        {"direct-mt:mac-cache=unbounded:tree-cache=unbounded", 0, 32 * MIB, 8953856, 0},
        {"common" BIG_COUNTERS, 0, 32 * MIB, 0, 0},
        {"pssm:mac=sector" BIG_COUNTERS, 512 * KIB, 16 * MIB, 32 * (8 + 1 + 1) * 128, 0},
        {"pssm" BIG_COUNTERS, 512 * KIB, 4 * MIB, 40960, 0},
        {"pssm-4" BIG_COUNTERS, 512 * KIB, 2 * MIB, 40960, 0},
        {"shm" BIG_COUNTERS, 0, 128 * KIB, 0, 0},
        {"delta:summary-cache=unbounded" BIG_COUNTERS, 0, 0, 4096, 8192},
        {"delta-inline:summary-cache=unbounded" BIG_COUNTERS, 0, 0, 4096, 8192},
    };
    for (size_t i = 0; i < GS_COUNT_OF(rows); i++) {
        gs_sim_tally tally = run_workload("stream", rows[i].scheme, "size=64M", COUNTED).kernels;
        const uint64_t read[GS_TRAFFIC_CLASSES] = {[GS_TRAFFIC_DATA] = 64 * MIB,
                                                   [GS_TRAFFIC_COUNTER] = rows[i].counter,
                                                   [GS_TRAFFIC_MAC] = rows[i].mac,
                                                   [GS_TRAFFIC_TREE] = rows[i].tree,
                                                   [GS_TRAFFIC_SUMMARY] = rows[i].summary};
        for (unsigned traffic = 0; traffic < GS_TRAFFIC_CLASSES; traffic++) {
            assert_int_equal(tally.read_bytes[traffic], read[traffic]);
            assert_int_equal(tally.written_bytes[traffic], 0);
        }
    }
}

static void four_sectors_make_one_fetch_with_mshrs_and_four_without(void **state)
{
    (void)state;
    for (uint64_t fetches = 1; fetches <= 4; fetches += 3) {
        gs_engine *engine = make_engine(fetches == 1 ? "ctr-bmt" : "ctr-bmt:mshr=0", TIMED);
        const gs_sim_tally *tally = engine->world->tally;
        for (unsigned sector = 0; sector < GS_LINE_SECTORS; sector++)
            gs_engine_read(engine, location_at(engine, 0, 0), 1U << sector, NULL);
        gs_engine_await_idle(engine);
        for (gs_metadata_cache cache = GS_COUNTER_CACHE; cache <= GS_MAC_CACHE; cache++) {
            assert_int_equal(tally->lookups[cache].primary_misses, 1);
            assert_int_equal(tally->lookups[cache].secondary_misses, 3);
        }
        assert_int_equal(tally->read_bytes[GS_TRAFFIC_COUNTER], fetches * GS_LINE_BYTES);
        assert_int_equal(tally->read_bytes[GS_TRAFFIC_MAC], fetches * GS_LINE_BYTES);

        start_cold(engine);
        read_line(engine, location_at(engine, 0, 0));
        assert_int_equal(tally->lookups[GS_MAC_CACHE].secondary_misses, 3);
        assert_int_equal(tally->read_bytes[GS_TRAFFIC_MAC], fetches * GS_LINE_BYTES);
    }
}

static void the_128th_write_back_encrypts_the_rest_of_its_major_anew(void **state)
{
    (void)state;
    for (uint64_t others = 31; others <= 127; others += 96) {
        gs_engine *engine = make_engine(others == 31 ? "pssm" : "ctr-bmt", COUNTED);
        const gs_sim_tally *tally = engine->world->tally;
        for (unsigned i = 0; i < 128; i++) {
            assert_int_equal(tally->overflows, 0);
            write_line(engine, location_at(engine, 0, 70));
        }
        assert_int_equal(tally->overflows, 1);
        assert_int_equal(tally->read_bytes[GS_TRAFFIC_OVERFLOW], others * GS_LINE_BYTES);
        assert_int_equal(tally->written_bytes[GS_TRAFFIC_OVERFLOW], others * GS_LINE_BYTES);
    }
    assert_int_equal(run_workload("hot", "ctr-bmt", NULL, COUNTED).kernels.overflows, (1 + 256) / 128);
}

static void a_parent_is_updated_only_when_its_child_leaves(void **state)
{
    (void)state;
    gs_engine *engine = make_engine("pssm", COUNTED);
    const gs_sim_tally *tally = engine->world->tally;
    write_line(engine, location_at(engine, 0, 0));
    assert_int_equal(tally->memory_bytes - tally->written_bytes[GS_TRAFFIC_DATA], 128 + 3 * 128 + 32);
    gs_engine_empty_caches(engine);
    assert_int_equal(tally->written_bytes[GS_TRAFFIC_COUNTER], 32);
    assert_int_equal(tally->written_bytes[GS_TRAFFIC_MAC], 32);
    assert_int_equal(tally->written_bytes[GS_TRAFFIC_TREE], 3 * 32);
}

static void a_partial_write_back_fetches_what_its_counter_or_mac_covers(void **state)
{
    (void)state;
    static const struct {
        const char *scheme;
        unsigned stored_bytes;
        uint64_t read, written;
    } rows[] = {
        {"none", 4, 0, 0},      {"direct", 32, 0, 0},  {"direct", 4, 32, 0},          {"ctr-bmt", 32, 96, 96},
        {"ctr-bmt", 128, 0, 0}, {"pssm", 32, 128, 96}, {"ctr-bmt:rmw=off", 32, 0, 0},
    };
    for (size_t i = 0; i < GS_COUNT_OF(rows); i++) {
        gs_trace_record store = access_of(GS_TRACE_STORE, 0, rows[i].stored_bytes);
        begin_script();
        script_kernel(&store, 1, 1);
        gs_sim_tally tally = run_script(rows[i].scheme, COUNTED).kernels;
        assert_int_equal(tally.read_bytes[GS_TRAFFIC_RMW], rows[i].read);
        assert_int_equal(tally.written_bytes[GS_TRAFFIC_RMW], rows[i].written);
        assert_int_equal(tally.written_bytes[GS_TRAFFIC_DATA], gs_later(rows[i].stored_bytes, 32));
    }
}

static void small_stores_that_fill_a_sector_need_no_fetch(void **state)
{
    (void)state;
    gs_trace_record records[] = {access_of(GS_TRACE_STORE, 0, 20), access_of(GS_TRACE_STORE, 20, 12),
                                 access_of(GS_TRACE_LOAD, 0, 32), access_of(GS_TRACE_ATOMIC, 64, 4)};
    begin_script();
    script_kernel(records, GS_COUNT_OF(records), 1);
    gs_sim_tally tally = run_script("direct", COUNTED).kernels;
    assert_int_equal(tally.read_bytes[GS_TRAFFIC_DATA], 32); /* for the atomic */
    assert_int_equal(tally.written_bytes[GS_TRAFFIC_DATA], 64);
    assert_int_equal(tally.memory_bytes, 96);
}

static void a_copy_invalidates_l2_and_is_counted_apart(void **state)
{
    (void)state;
    gs_trace_record load = access_of(GS_TRACE_LOAD, 128, 128);
    begin_script();
    script_kernel(&load, 1, 1);
    script_kernel(&load, 1, 1);
    script_transfer(GS_TRACE_TO_DEVICE, 100, 1000000);
    script_kernel(&load, 1, 1);
    gs_sim_result result = run_script("direct", TIMED);
    assert_int_equal(result.kernels.memory_bytes, 2 * 128);
    assert_int_equal(result.transfers.written_bytes[GS_TRAFFIC_DATA], 1000000 + 32);
    assert_int_equal(result.transfers.read_bytes[GS_TRAFFIC_RMW], 2 * 32); /* its ragged ends */
    assert_int_equal(result.transfer_ps, (40 + 250) * 1000000);
    assert_int_equal(run_workload("stream", "lite", "size=64K,link-rate=65536", COUNTED).transfer_ps, 1000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_pass_over_64_mib_reads_what_the_layout_implies),
        cmocka_unit_test(four_sectors_make_one_fetch_with_mshrs_and_four_without),
        cmocka_unit_test(the_128th_write_back_encrypts_the_rest_of_its_major_anew),
        cmocka_unit_test(a_parent_is_updated_only_when_its_child_leaves),
        cmocka_unit_test(a_partial_write_back_fetches_what_its_counter_or_mac_covers),
        cmocka_unit_test(small_stores_that_fill_a_sector_need_no_fetch),
        cmocka_unit_test(a_copy_invalidates_l2_and_is_counted_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

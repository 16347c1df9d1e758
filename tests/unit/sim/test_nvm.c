/* PLP: the time of its four orders, and what a crash leaves. */
#include "rig.h"

#include "sim/nvm/controller.h"

static const char *const orders[] = {"plp-seq", "plp-pipe", "plp-ooo", "plp-coalesce"};
static gs_arena arena;
static gs_sim_settings settings;

/* The first pages' metadata is cached. */
static gs_nvm *warm_nvm(const char *scheme, uint32_t pages)
{
    gs_arena_release(&arena);
    settings = settings_of(scheme);
    gs_nvm *nvm = gs_make_nvm(&settings, settings.nvm_bytes, &arena);
    for (uint32_t page = 0; page < pages; page++)
        gs_nvm_read(nvm, page * GS_NVM_PAGE_LINES);
    return nvm;
}

static uint64_t persist_pages(gs_nvm *nvm, uint32_t count)
{
    for (uint32_t page = 0; page < count; page++)
        gs_nvm_write(nvm, page * GS_NVM_PAGE_LINES);
    return gs_nvm_finish(nvm);
}

static void thirty_two_persists_take_what_each_order_implies(void **state)
{
    (void)state;
    const uint64_t cycles[] = {32 * 8 * 40, (8 + 31) * 40, 320 + 31};
    for (size_t i = 0; i < GS_COUNT_OF(cycles); i++) {
        gs_nvm *nvm = warm_nvm(orders[i], 32);
        assert_int_equal(persist_pages(nvm, 32), cycles[i]);
        assert_int_equal(nvm->tally.hashes, 32 * 8);
    }
}

static void two_siblings_coalesce_to_nine_hashes(void **state)
{
    (void)state;
    for (unsigned coalesces = 0; coalesces < 2; coalesces++) {
        gs_nvm *nvm = warm_nvm(orders[2 + coalesces], 2);
        assert_int_equal(persist_pages(nvm, 2), 321);
        assert_int_equal(nvm->tally.hashes, coalesces ? 9 : 16);
    }
}

static void a_miss_stalls_the_pipeline_behind_it(void **state)
{
    (void)state;
    gs_nvm *nvm = warm_nvm("plp-pipe", 1);
    gs_nvm_write(nvm, GS_NVM_PAGE_LINES); /* its counter line is not cached */
    assert_int_equal(persist_pages(nvm, 1), 600 + (8 + 1) * 40);
}

static void a_younger_epoch_stays_below_an_older_one(void **state)
{
    (void)state;
    gs_nvm *nvm = warm_nvm("plp-ooo", 1);
    const uint64_t ends[] = {320, 360, 640};
    for (size_t i = 0; i < GS_COUNT_OF(ends); i++) {
        gs_nvm_write(nvm, 0); /* merges with the next */
        assert_in_range(persist_pages(nvm, 1), ends[i], ends[i] + 2);
    }
    assert_int_equal(nvm->tally.persists, 3);
}

static void a_full_queue_stalls_the_core(void **state)
{
    (void)state;
    assert_int_equal(persist_pages(warm_nvm("plp-pipe:write-queue=1", 2), 2), 320 + 2000 + 320);
}

static gs_sim_result crash_everywhere(const char *scheme, uint64_t stores, const char *more)
{
    static gs_trace_record records[10];
    gs_text full = {0};
    gs_text_printf(&full, "%s:crash-points=100000:l2-sets=1:l2-ways=1:partitions=1%s", scheme, more);
    begin_script();
    for (uint64_t first = 0; first < stores; first += 10) {
        for (uint64_t i = 0; i < 10; i++)
            records[i] = access_of(GS_TRACE_STORE, (first + i) * 7 % 9 * 2112, 64);
        script_kernel(records, 10, 1);
    }
    gs_sim_result result =
        run_script(full.bytes, (gs_sim_mode){.is_timed = true, .is_functional = true, .crashes = true});
    gs_text_release(&full);
    return result;
}

static void a_crash_at_any_event_recovers_a_prefix(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2 * GS_COUNT_OF(orders); i++) {
        gs_sim_result result = crash_everywhere(orders[i / 2], 60, i % 2 ? ":write-queue=4" : "");
        assert_true(result.kernels.persists >= 54);
        assert_true(result.crashes.crashes > 2 * result.kernels.persists);
        assert_int_equal(result.crashes.recovered, result.crashes.crashes);
    }
}

static void a_crash_recovers_across_a_counter_overflow(void **state)
{
    (void)state;
    gs_sim_mode mode = {.is_timed = true, .is_functional = true, .crashes = true};
    gs_sim_result result = run_workload("hot", "plp-coalesce", "crash-points=100,sms=1,partitions=1", mode);
    assert_true(result.kernels.overflows > 0);
    assert_in_range(result.crashes.crashes, 50, 100);
    assert_int_equal(result.crashes.recovered, result.crashes.crashes);
}

static void a_tuple_that_lacks_a_part_fails_recovery(void **state)
{
    (void)state;
    static const struct {
        const char *setting;
        bool tree, mac;
    } rows[] = {{":drop=root", true, false},
                {":drop=mac", false, true},
                {":drop=data", false, true},
                {":drop=counter", true, true}};
    for (size_t i = 0; i < GS_COUNT_OF(rows) * GS_COUNT_OF(orders); i++) {
        gs_crash_report report = crash_everywhere(orders[i / 4], 20, rows[i % 4].setting).crashes;
        uint64_t failed = report.crashes - report.recovered;
        assert_true(failed > 0);
        assert_int_equal(report.tree_errors, rows[i % 4].tree ? failed : 0);
        assert_int_equal(report.mac_errors, rows[i % 4].mac ? failed : 0);
    }
}

static void recovery_refuses_what_is_not_a_prefix(void **state)
{
    (void)state;
    const gs_logged_store log[] = {{1, false}, {2, true}, {1, true}};
    const struct {
        uint64_t first, second;
        bool is_prefix;
    } rows[] = {{0, 0, true}, {1, 0, false}, {0, 2, false}, {1, 2, true}, {3, 0, false}, {3, 2, true}, {2, 2, false}};
    gs_nvm_contents contents = {&arena, gs_crypto_create(1), &warm_nvm("plp-ooo", 0)->caches, .root = 0};
    for (size_t i = 0; i < GS_COUNT_OF(rows); i++) {
        *gs_nvm_line(&contents, 1) = gs_seal_store(contents.crypto, 1, &(gs_nvm_counters){0}, rows[i].first);
        *gs_nvm_line(&contents, 2) = gs_seal_store(contents.crypto, 2, &(gs_nvm_counters){0}, rows[i].second);
        assert_int_equal(gs_recover(&contents, log, GS_COUNT_OF(log)).is_prefix, rows[i].is_prefix);
    }
    assert_true(gs_crypto_destroy(contents.crypto));
}

static void each_order_is_no_slower_than_the_one_before(void **state)
{
    (void)state;
    const char *busy = "size=256K,gap=10,write-queue=256";
    uint64_t baseline = run_workload("persist", "nvm", busy, TIMED).time_ps;
    assert_int_equal(baseline, (4096 + 4096 / 32) * 11 * 250);
    uint64_t last = UINT64_MAX;
    for (size_t i = 0; i < GS_COUNT_OF(orders); i++) {
        uint64_t time_ps = run_workload("persist", orders[i], busy, TIMED).time_ps;
        assert_in_range(time_ps, baseline, i < 3 ? last - 1 : last);
        last = time_ps;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thirty_two_persists_take_what_each_order_implies),
        cmocka_unit_test(two_siblings_coalesce_to_nine_hashes),
        cmocka_unit_test(a_miss_stalls_the_pipeline_behind_it),
        cmocka_unit_test(a_younger_epoch_stays_below_an_older_one),
        cmocka_unit_test(a_full_queue_stalls_the_core),
        cmocka_unit_test(a_crash_at_any_event_recovers_a_prefix),
        cmocka_unit_test(a_crash_recovers_across_a_counter_overflow),
        cmocka_unit_test(a_tuple_that_lacks_a_part_fails_recovery),
        cmocka_unit_test(recovery_refuses_what_is_not_a_prefix),
        cmocka_unit_test(each_order_is_no_slower_than_the_one_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

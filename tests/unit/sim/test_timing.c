/* Simulated time, against arithmetic. */
#include "rig.h"

/* Of the default GPU: 1132 MHz and 850 MHz. */
#define CYCLE ((uint64_t)884)
#define CLOCK ((uint64_t)1177)
/* An issue slot, L1, L2 and the DRAM path; then opening a row, the read and one sector's burst. */
#define IDLE_READ ((1 + 28 + 120 + 100) * CYCLE + (12 + 12 + 1) * CLOCK)

static uint64_t time_of(const char *scheme, const gs_trace_record *records, size_t count, unsigned warps)
{
    begin_script();
    script_kernel(records, count, warps);
    return run_script(scheme, TIMED).time_ps;
}

static void an_idle_read_takes_the_sum_of_its_latencies(void **state)
{
    (void)state;
    gs_trace_record loads[] = {access_of(GS_TRACE_LOAD, 0, 4), access_of(GS_TRACE_LOAD, 0, 4)};
    assert_int_equal(time_of("none", loads, 1, 1), IDLE_READ);
    assert_int_equal(time_of("direct", loads, 1, 1), IDLE_READ + 40 * CYCLE);
    assert_int_equal(time_of("direct:aes-latency=160", loads, 1, 1), IDLE_READ + 160 * CYCLE);
    assert_int_equal(time_of("none", loads, 2, 1), IDLE_READ + (1 + 28) * CYCLE);
    loads[1].bypasses_l1 = true;
    assert_int_equal(time_of("none", loads, 2, 1), IDLE_READ + (1 + 28 + 120) * CYCLE);
}

static void a_cached_counter_hides_the_cipher_and_a_missing_one_does_not(void **state)
{
    (void)state;
    const char *scheme = "ctr-bmt:mac=none:tree=none";
    gs_trace_record loads[] = {access_of(GS_TRACE_LOAD, 0, 4), access_of(GS_TRACE_LOAD, 128, 4)};
    uint64_t first = time_of(scheme, loads, 1, 1);
    assert_true(first >= IDLE_READ + 40 * CYCLE);
    assert_int_equal(time_of(scheme, loads, 2, 1) - first, time_of("none", loads, 2, 1) - IDLE_READ);
}

static void only_speculation_hides_the_mac(void **state)
{
    (void)state;
    gs_trace_record load = access_of(GS_TRACE_LOAD, 0, 4);
    assert_int_equal(time_of("direct-mac:mac=ecc:aes-latency=0", &load, 1, 1), IDLE_READ);
    assert_int_equal(time_of("direct-mac:mac=ecc:aes-latency=0:speculate=off", &load, 1, 1), IDLE_READ + 40 * CYCLE);
}

static uint64_t opened_ps;
static gs_engine *timed_engine;

static void note_opening(gs_gate *gate)
{
    (void)gate;
    opened_ps = timed_engine->world->timeline->now_ps;
}

static uint64_t latency_of(uint32_t line)
{
    uint64_t start_ps = timed_engine->world->timeline->now_ps;
    gs_gate gate = {0, note_opening};
    gs_engine_read(timed_engine, location_at(timed_engine, 0, line), GS_ALL_SECTORS, &gate);
    gs_engine_await_idle(timed_engine);
    return opened_ps - start_ps;
}

static void each_trial_of_a_counter_delays_the_data(void **state)
{
    (void)state;
    timed_engine = make_engine("delta", TIMED);
    latency_of(0);
    latency_of(0);
    uint64_t known = latency_of(0);
    write_line(timed_engine, location_at(timed_engine, 0, 1));
    latency_of(0);
    assert_int_equal(latency_of(0), known + 40 * CYCLE);
    assert_int_equal(latency_of(1), known + (2 * 40 + 40) * CYCLE);
}

static void a_warp_stalls_at_a_use_and_not_before(void **state)
{
    (void)state;
    gs_trace_record records[] = {access_of(GS_TRACE_LOAD, 0, 4), {.operation = GS_TRACE_COMPUTE, .gap = 100}};
    assert_int_equal(time_of("none", records, 2, 1), IDLE_READ + 100 * CYCLE);
    records[0].use = 2;
    assert_int_equal(time_of("none", records, 2, 1), IDLE_READ);
    records[1].operation = GS_TRACE_FENCE;
    gs_trace_record fenced[] = {records[0], records[1], {.operation = GS_TRACE_COMPUTE, .gap = 7}};
    fenced[0].use = 0;
    assert_int_equal(time_of("none", fenced, 3, 1), IDLE_READ + 7 * CYCLE);
}

static void a_barrier_waits_for_the_slowest_warp_that_is_left(void **state)
{
    (void)state;
    const gs_trace_record brief = {.operation = GS_TRACE_COMPUTE};
    const gs_trace_record slow = {.operation = GS_TRACE_COMPUTE, .gap = 1000};
    const gs_trace_record barrier = {.operation = GS_TRACE_BARRIER};
    const gs_trace_record warps[] = {slow, barrier, brief, brief, barrier, slow, brief, brief, brief};
    assert_int_equal(time_of("none", warps, 3, 3), 2001 * CYCLE);
}

static void warps_share_their_sms_issue_slots(void **state)
{
    (void)state;
    gs_trace_record warps[8];
    for (size_t i = 0; i < 8; i++)
        warps[i] = (gs_trace_record){.operation = GS_TRACE_COMPUTE, .gap = 1000};
    assert_int_equal(time_of("none", warps, 1, 4), 1000 * CYCLE);
    assert_int_equal(time_of("none", warps, 1, 8), 2000 * CYCLE);
}

static void software_encryption_costs_slots_and_loads_partial_blocks(void **state)
{
    (void)state;
    gs_trace_record load = access_of(GS_TRACE_LOAD, 0, 4);
    assert_int_equal(time_of("lite", &load, 1, 1), IDLE_READ + 300 * CYCLE);
    for (unsigned line = 1; line < 5; line++)
        gs_trace_touch_bytes(&load, line * 128, 128); /* 33 blocks in all */
    assert_int_equal(time_of("lite", &load, 1, 1), time_of("none", &load, 1, 1) + 600 * CYCLE);
    for (unsigned size = 15; size <= 16; size++) {
        gs_trace_record store = access_of(GS_TRACE_STORE, 16, size);
        begin_script();
        script_kernel(&store, 1, 1);
        assert_int_equal(run_script("lite", TIMED).kernels.read_bytes[GS_TRAFFIC_DATA], size == 16 ? 0 : 32);
    }
}

static void bandwidth_never_passes_the_peak_and_runs_repeat(void **state)
{
    (void)state;
    static const char *const schemes[] = {"none", "ctr-bmt:mshr=0", "common", "shm-l2", "delta"};
    const char *settings = "size=256K,partitions=2,sms=8,l2-sets=2";
    for (const gs_workload *workload = gs_workload_table; workload->features & GS_HAS_GPU; workload++) {
        for (size_t i = 0; i < GS_COUNT_OF(schemes); i++) {
            gs_sim_result result = run_workload(workload->name, schemes[i], settings, TIMED);
            gs_sim_result again = run_workload(workload->name, schemes[i], settings, TIMED);
            assert_true(result.kernels.memory_bytes > 0);
            assert_true(result.kernels.memory_bytes * 1000000 <= result.time_ps * 2 * 32 * 850);
            assert_int_equal(result.time_ps, again.time_ps);
            assert_memory_equal(&result.kernels, &again.kernels, sizeof(gs_sim_tally));
        }
    }
}

static uint64_t stream_time(const char *scheme)
{
    return run_workload("stream", scheme, "size=4M", TIMED).time_ps;
}

static void a_stream_nears_the_peak_and_ranks_the_schemes_as_published(void **state)
{
    (void)state;
    uint64_t peak_ps = 4 * MIB / 32 / 32 * CLOCK;
    assert_in_range(stream_time("none"), peak_ps, peak_ps * 11 / 10);
    uint64_t pssm = stream_time("pssm");
    assert_true(stream_time("direct") < pssm);
    assert_true(pssm < stream_time("ctr-bmt"));
    assert_true(stream_time("shm") < pssm);
    assert_true(stream_time("direct-mac") < stream_time("direct-mt"));
    /* One engine makes 16 bytes of pad in a clock, where the channel brings 32. */
    assert_true(stream_time("pssm:aes-engines=1") >= 2 * peak_ps);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_read_takes_the_sum_of_its_latencies),
        cmocka_unit_test(a_cached_counter_hides_the_cipher_and_a_missing_one_does_not),
        cmocka_unit_test(only_speculation_hides_the_mac),
        cmocka_unit_test(each_trial_of_a_counter_delays_the_data),
        cmocka_unit_test(a_warp_stalls_at_a_use_and_not_before),
        cmocka_unit_test(a_barrier_waits_for_the_slowest_warp_that_is_left),
        cmocka_unit_test(warps_share_their_sms_issue_slots),
        cmocka_unit_test(software_encryption_costs_slots_and_loads_partial_blocks),
        cmocka_unit_test(bandwidth_never_passes_the_peak_and_runs_repeat),
        cmocka_unit_test(a_stream_nears_the_peak_and_ranks_the_schemes_as_published),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

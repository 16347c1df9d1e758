/* The building blocks, each against a simpler model of itself. */
#include "rig.h"

#include "base/hash.h"

enum { TIMERS = 200 };

static struct {
    gs_timer timer;
    uint64_t due_ps, order;
} timers[TIMERS];
static const gs_timer *fired;

static void note_firing(gs_timer *timer)
{
    fired = timer;
}

static size_t first_due(void)
{
    size_t best = TIMERS;
    for (size_t i = 0; i < TIMERS; i++)
        if (timers[i].order && (best == TIMERS || timers[i].due_ps < timers[best].due_ps ||
                                (timers[i].due_ps == timers[best].due_ps && timers[i].order < timers[best].order)))
            best = i;
    return best;
}

static void timers_fire_by_time_and_then_by_order(void **state)
{
    (void)state;
    static gs_timeline timeline;
    for (uint64_t step = 1; step < 30000; step++) {
        uint64_t dice = gs_hash_word(step);
        size_t i = dice % TIMERS;
        uint64_t due_ps = timeline.now_ps + (gs_hash_word(dice) >> (24 + dice / TIMERS % 40)) / 16 * 16;
        if (dice >> 60 < 9 && (!timers[i].order || due_ps < timers[i].due_ps)) {
            timers[i].timer.fire = note_firing;
            timers[i].due_ps = due_ps;
            timers[i].order = step;
            gs_timer_hasten(&timeline, &timers[i].timer, due_ps);
            continue;
        }
        i = first_due();
        assert_int_equal(gs_timeline_step(&timeline), i < TIMERS);
        if (i < TIMERS) {
            assert_ptr_equal(fired, &timers[i].timer);
            assert_int_equal(timeline.now_ps, timers[i].due_ps);
            timers[i].order = 0;
        }
    }
}

static void a_set_evicts_its_least_recently_used_line(void **state)
{
    (void)state;
    enum { WAYS = 6, KEYS = 12 };
    gs_arena arena = {0};
    gs_tags cache;
    gs_tags_init(&cache, &arena, WAYS, 1, WAYS);
    uint64_t last_use[KEYS] = {0};
    for (uint64_t step = 1; step < 5000; step++) {
        uint64_t key = gs_hash_word(step) % KEYS;
        unsigned count = 0;
        uint64_t oldest = key;
        for (uint64_t k = 0; k < KEYS; k++) {
            count += last_use[k] != 0;
            oldest = last_use[k] && (!last_use[oldest] || last_use[k] < last_use[oldest]) ? k : oldest;
        }
        assert_int_equal(gs_tags_have_free_way(&cache, key), count < WAYS);
        if (step % 7 == 0) {
            assert_int_equal(gs_tags_remove(&cache, key) != 0, last_use[key] != 0);
            last_use[key] = 0;
            continue;
        }
        bool evicts = !last_use[key] && count == WAYS;
        assert_int_equal(gs_tags_find(&cache, key) != NULL, last_use[key] != 0);
        assert_int_equal(gs_tags_fill(&cache, gs_make_tag(key, 1, 0)), evicts ? gs_make_tag(oldest, 1, 0) : 0);
        last_use[evicts ? oldest : key] = 0;
        last_use[key] = step;
    }
    gs_arena_release(&arena);
}

static void a_cache_holds_as_many_consecutive_lines_as_its_size_says(void **state)
{
    (void)state;
    gs_arena arena = {0};
    const uint64_t sizes[] = {2 * KIB, 3 * KIB, 96 * KIB, GS_UNBOUNDED};
    for (size_t i = 0; i < GS_COUNT_OF(sizes); i++) {
        gs_tags cache;
        gs_tags_init(&cache, &arena, sizes[i], GS_LINE_BYTES, 4);
        uint64_t lines = sizes[i] == GS_UNBOUNDED ? 20000 : sizes[i] / GS_LINE_BYTES;
        for (uint64_t key = 0; key < lines; key++)
            assert_int_equal(gs_tags_fill(&cache, gs_make_tag(key, 1, 0)), 0);
        for (uint64_t key = 0; key < lines; key++)
            assert_non_null(gs_tags_find(&cache, key));
    }
    gs_arena_release(&arena);
}

static void the_partition_map_is_a_bijection_for_any_count(void **state)
{
    (void)state;
    gs_sim_settings settings = settings_of("pssm");
    for (settings.partitions = 1; settings.partitions <= 128; settings.partitions++) {
        gs_sim_layout layout = gs_make_layout(&settings, GS_MAX_PROTECTED_BYTES);
        for (uint64_t i = 0; i < 500; i++) {
            uint64_t address = gs_hash_word(i) % GS_MAX_PROTECTED_BYTES;
            uint64_t piece = address / 256;
            uint64_t round = piece / settings.partitions;
            gs_location location = gs_locate(&layout, (uint32_t)(address / GS_LINE_BYTES));
            assert_int_equal(location.partition, (piece + (round ^ round >> 5 ^ round >> 10)) % settings.partitions);
            assert_int_equal(location.local_line, (round * 256 + address % 256) / GS_LINE_BYTES);
            assert_int_equal(gs_physical_line(&layout, location), address / GS_LINE_BYTES);
        }
    }
}

static void metadata_for_4_gib_has_the_published_size(void **state)
{
    (void)state;
    gs_sim_settings settings = settings_of("ctr-bmt");
    gs_sim_layout layout = gs_make_layout(&settings, 4096 * MIB);
    assert_int_equal(layout.pages * GS_LINE_BYTES, 32 * MIB);
    assert_int_equal(layout.mac_lines * GS_LINE_BYTES, 256 * MIB);
    assert_int_equal(layout.tree.node_count, 16384 + 1024 + 64 + 4 + 1);
    assert_int_equal(layout.tree.top_level + 1, 6);

    settings = settings_of("direct-mt");
    layout = gs_make_layout(&settings, 4096 * MIB);
    assert_int_equal(layout.tree.node_count, 139811);
    assert_int_equal(layout.tree.top_level + 1, 7);

    settings = settings_of("delta");
    layout = gs_make_layout(&settings, 4096 * MIB);
    assert_int_equal(layout.domains * layout.tree.node_count, 17504);
    assert_int_equal(layout.domains * layout.summary_lines * GS_LINE_BYTES, 512 * KIB);

    settings = settings_of("shm");
    layout = gs_make_layout(&settings, 4096 * MIB);
    assert_int_equal(layout.domains * layout.chunk_mac_lines * GS_LINE_BYTES, 8 * MIB);
}

static void a_counter_line_holds_all_of_its_counters(void **state)
{
    (void)state;
    static const char *const schemes[] = {"ctr-bmt", "pssm"};
    for (size_t i = 0; i < GS_COUNT_OF(schemes); i++) {
        gs_sim_settings settings = settings_of(schemes[i]);
        gs_sim_layout layout = gs_make_layout(&settings, 4096 * MIB);
        gs_page_counters page = {{UINT32_MAX, 7, 0, 1U << 31}, {0}};
        uint8_t bytes[GS_LINE_BYTES] = {0};
        for (uint32_t step = 0; step < 1000; step++) {
            uint32_t line = step * 37;
            page.minors[line % GS_PAGE_LINES] = gs_hash_word(step) % 128;
            gs_pack_counter(&layout, bytes, line, gs_counter_in(&page, &layout, line));
        }
        for (uint32_t line = 0; line < GS_PAGE_LINES; line++)
            assert_int_equal(gs_unpack_counter(&layout, bytes, line), gs_counter_in(&page, &layout, line));
    }
}

static void trials_start_at_the_frequent_delta_and_then_ascend(void **state)
{
    (void)state;
    gs_delta_summary summary = gs_unpack_summary(
        gs_pack_summary((gs_delta_summary){.major_register = 3, .base = 124, .frequent = 2, .max = 3}));
    const unsigned expected[] = {126, 124, 125, 127};
    for (unsigned attempt = 0; attempt <= summary.max; attempt++)
        assert_int_equal(gs_trial_minor(summary, attempt), expected[attempt]);
    assert_int_equal(summary.max, 3);
    assert_int_equal(summary.major_register, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_fire_by_time_and_then_by_order),
        cmocka_unit_test(a_set_evicts_its_least_recently_used_line),
        cmocka_unit_test(a_cache_holds_as_many_consecutive_lines_as_its_size_says),
        cmocka_unit_test(the_partition_map_is_a_bijection_for_any_count),
        cmocka_unit_test(metadata_for_4_gib_has_the_published_size),
        cmocka_unit_test(a_counter_line_holds_all_of_its_counters),
        cmocka_unit_test(trials_start_at_the_frequent_delta_and_then_ascend),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

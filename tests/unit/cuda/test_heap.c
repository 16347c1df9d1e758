/* The tagged allocator's promises: docs/how-it-works/allocator.md. */
#include "fake.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/ranges.h"
#include "cuda/allocator/tagged_allocator.h"

/* Each class starts at a place that is drawn from these two, so they are the tests' seed. */
pid_t getpid(void)
{
    return 1;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved. */
int clock_gettime(clockid_t which, struct timespec *now)
{
    static long draws;
    if (which != CLOCK_REALTIME)
        return (int)syscall(SYS_clock_gettime, which, now);
    *now = (struct timespec){.tv_nsec = ++draws};
    return 0;
}

static uint64_t slot_of(uint64_t address)
{
    return address >> (address >> GS_CLASS_SHIFT);
}

static void assert_well_placed(uint64_t base, uint64_t size)
{
    bool is_small = size <= 64 << 10;
    gs_table_entry entry;
    assert_int_equal(base % 512, 0);
    assert_int_equal(slot_of(base - (is_small ? 512 : size)), slot_of(base));
    assert_int_equal(slot_of(base + size + (is_small ? 128 : size) - 1), slot_of(base));
    assert_true(gs_table_find(base + size, &entry));
    assert_int_equal(entry.base, base);
    assert_int_equal(entry.size_bytes, size);
}

static void sizes_at_each_boundary_have_their_room(void **state)
{
    (void)state;
    for (unsigned shift = 1; shift <= 36; shift++) {
        for (uint64_t size = (UINT64_C(1) << shift) - 1; size <= (UINT64_C(1) << shift) + 1; size++) {
            uint64_t base = allocate(size);
            assert_well_placed(base, size);
            fake_physical_address(base, size, 1);
            release(base);
        }
    }
}

static void random_objects_share_no_byte_and_no_slot(void **state)
{
    (void)state;
    enum { PLACES = 2000 };
    static gs_range physical[PLACES];
    static uint64_t bases[PLACES];
    gs_ranges in_use = {0};
    gs_map used_slots = {0};
    for (uint64_t step = 0; step < 60000; step++) {
        uint64_t random = gs_hash_word(step);
        size_t i = random % PLACES;
        gs_table_entry entry;
        if (bases[i]) {
            assert_int_equal(fake_physical_address(bases[i], physical[i].size_bytes, 1), physical[i].base);
            release(bases[i]);
            assert_true(gs_table_find(bases[i], &entry) && entry.base == bases[i] && entry.size_bytes == 0);
            gs_ranges_remove(&in_use, &physical[i]);
            bases[i] = 0;
            continue;
        }
        uint64_t size = 1 + (random >> 32) % (UINT64_C(8) << (random >> 16) % 21);
        bases[i] = allocate(size);
        assert_well_placed(bases[i], size);
        physical[i] = (gs_range){.base = fake_physical_address(bases[i], size, 1), .size_bytes = size};
        assert_null(gs_ranges_overlapping(&in_use, physical[i].base, size));
        gs_ranges_insert(&in_use, &physical[i]);
        uint64_t slot_start = slot_of(bases[i]) << (bases[i] >> GS_CLASS_SHIFT);
        assert_null(gs_map_get(&used_slots, slot_start));
        assert_true(gs_map_put(&used_slots, slot_start, &physical[i]));
    }
    for (size_t i = 0; i < PLACES; i++)
        if (bases[i])
            release(bases[i]);
    assert_in_range(fake.physical_bytes, 0, GS_IDLE_LIMIT_BYTES);
    assert_in_range(fake.live_mappings, 0, GS_LAST_CLASS);
    gs_map_release(&used_slots);
}

static void classes_share_a_page(void **state)
{
    (void)state;
    for (uint64_t size = 64; size <= 64 << 10; size *= 2)
        allocate(size);
    assert_int_equal(fake.physical_bytes, 2 * MIB);
}

static void objects_of_one_size_are_packed(void **state)
{
    const uint64_t sizes[] = {512, 5000, 64 << 10, 100 << 10, 256 << 10, MIB / 2, MIB};
    for (size_t i = 0; i < GS_COUNT_OF(sizes); i++) {
        for (uint64_t total = 0; total + sizes[i] <= 48 * MIB; total += sizes[i])
            allocate(sizes[i]);
        assert_in_range(fake.physical_bytes, 48 * MIB, sizes[i] > 64 << 10 ? 60 * MIB : 72 * MIB);
        fake_finish(state);
        fake_start(state);
    }
}

static uint64_t middle_size(uint64_t random)
{
    return (4096 + random % 4096) << (random >> 32) % 5;
}

static void middle_sizes_waste_little(void **state)
{
    const uint64_t sizes[] = {4096, 35840, 43008, 64 << 10, 66000, 87000, 100000, 128 << 10, 0};
    for (size_t i = 0; i < GS_COUNT_OF(sizes); i++) {
        for (uint64_t total = 0; total < 256 * MIB;) {
            uint64_t size = sizes[i] ? sizes[i] : middle_size(gs_hash_word(total));
            assert_well_placed(allocate(size), size);
            total += gs_round_up(size, GS_GRANULE_BYTES);
            assert_in_range(fake.physical_bytes, total,
                            total < 100 * MIB ? total * 23 / 20 + 8 * MIB : total * 23 / 20);
        }
        fake_finish(state);
        fake_start(state);
    }
}

static void a_large_heap_needs_few_mappings(void **state)
{
    (void)state;
    enum { OBJECTS = 5000, SIZE_BYTES = 100000 };
    static uint64_t bases[OBJECTS];
    for (size_t i = 0; i < OBJECTS; i++)
        bases[i] = allocate(SIZE_BYTES);
    assert_in_range(fake.mappings_made, 1, OBJECTS / 5);
    fake.mappings_made = 0;
    for (uint64_t step = 0; step < OBJECTS; step++) {
        uint64_t *base = &bases[gs_hash_word(step) % OBJECTS];
        release(*base);
        assert_well_placed(*base = allocate(SIZE_BYTES), SIZE_BYTES);
    }
    assert_in_range(fake.mappings_made, 1, OBJECTS / 4);
    assert_in_range(fake.physical_bytes, 0, (uint64_t)OBJECTS * SIZE_BYTES * 23 / 20);
}

static void a_loop_does_not_map_one_gap_again_and_again(void **state)
{
    for (int objects = 0; objects < 100; objects++) {
        for (int i = 0; i < objects; i++)
            allocate(100000);
        fake.mappings_made = 0;
        for (int i = 0; i < 200; i++)
            release(allocate(100000));
        assert_in_range(fake.mappings_made, 1, 85);
        fake_finish(state);
        fake_start(state);
    }
}

/* These sizes together are just more than is kept idle, so a block for each would push out the next one's. */
static void a_loop_over_many_sizes_reuses_its_blocks(void **state)
{
    (void)state;
    release(allocate(256 * MIB));
    for (int round = 0; round < 30; round++) {
        fake.blocks_made = round == 10 ? 0 : fake.blocks_made;
        for (uint64_t bytes = 1024; bytes <= 32 * MIB; bytes *= 2)
            release(allocate(bytes));
    }
    assert_in_range(fake.blocks_made, 0, 20);
}

static void the_last_pages_of_a_device_are_used(void **state)
{
    (void)state;
    CUdeviceptr address;
    fake.capacity_bytes = 230 * MIB;
    while (gs_memory_allocate(&address, 100000) == CUDA_SUCCESS)
        continue;
    assert_int_equal(fake.physical_bytes, fake.capacity_bytes);
}

static void successive_small_objects_lie_far_apart(void **state)
{
    (void)state;
    uint64_t previous = allocate(64);
    unsigned near_count = 0;
    for (int i = 0; i < 500; i++) {
        uint64_t next = allocate(64);
        near_count += (next > previous ? next - previous : previous - next) < MIB / 4;
        previous = next;
    }
    /* The first objects' wide red zones cover a few runs of slots, which are passed over. */
    assert_in_range(near_count, 0, 5);
}

static void only_freed_objects_lie_right_above_a_large_one(void **state)
{
    (void)state;
    const uint64_t slot_bytes = 32 * MIB;
    uint64_t previous = allocate(8 * MIB);
    unsigned adjoining = 0;
    for (int i = 0; i < 200; i++) {
        bool is_freed = i % 10;
        if (is_freed)
            release(previous);
        uint64_t next = allocate(8 * MIB);
        uint64_t distance = next > previous ? next - previous : previous - next;
        assert_true(distance > 16 * slot_bytes || (is_freed && next == previous - slot_bytes));
        adjoining += distance == slot_bytes;
        previous = next;
    }
    assert_true(adjoining > 140);
}

static void small_objects_seldom_need_a_mapping(void **state)
{
    (void)state;
    for (int i = 0; i < 10000; i++)
        release(allocate(64));
    assert_in_range(fake.mappings_made, 1, 10);
    assert_int_equal(fake.live_mappings, 1);
}

static void a_full_table_falls_back_and_keeps_live_entries(void **state)
{
    (void)state;
    uint64_t first = allocate(64);
    uint32_t count = 1;
    while (gs_is_tagged(allocate(64))) {
        if (++count == 1000000)
            assert_in_range(fake.physical_bytes, 0, 1000000 * 512 * 3 / 2);
    }
    assert_in_range(count, 1000000, GS_TABLE_ENTRIES);
    assert_well_placed(first, 64);
    assert_false(gs_table_claim(first + (UINT64_C(1) << 35), 1));
}

static void idle_memory_is_given_back_before_failing(void **state)
{
    (void)state;
    CUdeviceptr address;
    fake.capacity_bytes = 16 * MIB;
    release(allocate(4 * MIB));
    release(allocate(64));
    assert_int_equal(fake.physical_bytes, 6 * MIB);
    assert_true(gs_is_tagged(allocate(16 * MIB)));
    assert_int_equal(gs_memory_allocate(&address, 1), CUDA_ERROR_OUT_OF_MEMORY);
    assert_int_equal(gs_memory_allocate(&address, SIZE_MAX), CUDA_ERROR_OUT_OF_MEMORY);
}

static void idle_memory_stays_within_a_margin_of_the_peak(void **state)
{
    gs_context *context = *state;
    gs_tagged_yield_to_table(&context->heap);
    uint64_t addresses[8] = {0};
    uint64_t sizes[8] = {0};
    uint64_t live = 0;
    uint64_t peak = 0;
    for (uint64_t step = 1; step <= 5000; step++) {
        uint64_t choice = gs_hash_word(step);
        size_t i = choice % GS_COUNT_OF(addresses);
        if (addresses[i])
            release(addresses[i]);
        live -= sizes[i];
        sizes[i] = choice >> 8 & 1 ? 0 : (1 + (choice >> 16) % 20) * 2 * MIB;
        addresses[i] = sizes[i] ? allocate(sizes[i]) : 0;
        live += sizes[i];
        peak = live > peak ? live : peak;
        assert_in_range(fake.physical_bytes, live, peak + GS_MARGIN_BYTES);
        assert_in_range(fake.physical_bytes, live, live + GS_IDLE_LIMIT_BYTES + GS_MARGIN_BYTES);
    }
}

static void peers_reach_old_and_new_objects(void **state)
{
    gs_context *context = *state;
    uint64_t old = allocate(100);
    assert_true(gs_tagged_share(&context->heap, 1 << 3));
    fake_physical_address(old, 100, 1 | 1 << 3);
    fake_physical_address(allocate(3 * MIB), 3 * MIB, 1 | 1 << 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(sizes_at_each_boundary_have_their_room),
        FAKE_TEST(random_objects_share_no_byte_and_no_slot),
        FAKE_TEST(classes_share_a_page),
        FAKE_TEST(objects_of_one_size_are_packed),
        FAKE_TEST(middle_sizes_waste_little),
        FAKE_TEST(a_large_heap_needs_few_mappings),
        FAKE_TEST(a_loop_does_not_map_one_gap_again_and_again),
        FAKE_TEST(a_loop_over_many_sizes_reuses_its_blocks),
        FAKE_TEST(the_last_pages_of_a_device_are_used),
        FAKE_TEST(successive_small_objects_lie_far_apart),
        FAKE_TEST(only_freed_objects_lie_right_above_a_large_one),
        FAKE_TEST(small_objects_seldom_need_a_mapping),
        FAKE_TEST(a_full_table_falls_back_and_keeps_live_entries),
        FAKE_TEST(idle_memory_is_given_back_before_failing),
        FAKE_TEST(idle_memory_stays_within_a_margin_of_the_peak),
        FAKE_TEST(peers_reach_old_and_new_objects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

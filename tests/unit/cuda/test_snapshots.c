/* The bounds that kernels find for untagged objects and pools' blocks. The fake device's memory is the host's. */
#include "fake.h"

#include <stdlib.h>

#include "base/hash.h"
#include "cuda/bounds/loaded_pointers.h"
#include "cuda/bounds/snapshots.h"
#include "cuda/objects/suballocations.h"

enum { UNIT_BYTES = 512, UNITS = 600, POOL_BYTES = UNITS * UNIT_BYTES, STEPS = 1500 };
#define UNTAGGED (UINT64_C(0x7e) << 40)

static const gs_plan loading = {.uses_table = true, .reads_snapshot = true, .loads_pointers = true};

static CUresult get_id(CUstream stream, unsigned long long *id)
{
    *id = (uintptr_t)stream;
    return CUDA_SUCCESS;
}

static gs_snapshot launch_in(gs_context *context, uintptr_t stream, const gs_plan *plan)
{
    gs_driver.cuStreamGetId = get_id;
    gs_snapshot_lease lease = {context, .stream = (CUstream)stream};
    gs_context_begin_launch(context, false);
    gs_snapshots_take(&lease, context, plan);
    assert_true(gs_snapshots_send(&lease));
    gs_snapshots_give_back(&lease);
    gs_context_end_launch(context);
    return lease.last;
}

static gs_snapshot launch(gs_context *context)
{
    gs_snapshot snapshot = launch_in(context, 0, &loading);
    assert_false(snapshot.lacks_objects);
    return snapshot;
}

/* As a twin does it. The base is 0 if the snapshot says nothing. */
static gs_table_entry look_up(const gs_snapshot *snapshot, uint64_t address)
{
    uint32_t cell = snapshot->classes & gs_snapshot_class_bit(address) ? snapshot->root : GS_NO_LEAF;
    for (int depth = 0; !(cell & 1); depth++) {
        const gs_snapshot_node *node = (const void *)(uintptr_t)(snapshot->address + (uint64_t)cell * GS_CELL_BYTES);
        cell = address < node->key ? node->below : node->at_or_above;
        assert_true(depth < GS_SNAPSHOT_DEPTH);
    }
    if (cell == GS_NO_LEAF)
        return (gs_table_entry){0};
    const gs_snapshot_leaf *leaf = (const void *)(uintptr_t)(snapshot->address + (uint64_t)(cell - 1) * GS_CELL_BYTES);
    return address <= leaf->own.base ? leaf->wide : leaf->own;
}

static void assert_entry(gs_table_entry entry, uint64_t base, uint64_t size_bytes)
{
    assert_int_equal(entry.base, base);
    assert_int_equal(entry.size_bytes, size_bytes);
}

static void assert_reaches(const gs_snapshot *snapshot, uint64_t pointer, const gs_object *block)
{
    gs_table_entry entry = look_up(snapshot, pointer);
    assert_true(!entry.base ||
                (entry.base <= block->base && entry.base + entry.size_bytes >= block->base + block->size_bytes));
}

static void assert_identified(const gs_snapshot *snapshot, uint64_t pointer, const gs_object *block)
{
    gs_table_entry entry = look_up(snapshot, pointer);
    gs_fault fault = {.bounds = {entry.base, entry.base, entry.size_bytes},
                      .offset = (int64_t)(block->base + block->size_bytes - entry.base),
                      .snapshot = snapshot->note};
    gs_object found;
    assert_true(gs_loaded_pointer_object(&fault, &found));
    assert_int_equal(found.base, block->base);
    assert_int_equal(found.size_bytes, block->size_bytes);
    assert_int_equal(found.is_freed, block->is_freed);
}

static void assert_shows(const gs_snapshot *snapshot, const gs_object *block)
{
    uint64_t end = block->base + block->size_bytes;
    gs_table_entry at_start = look_up(snapshot, block->base);
    assert_int_equal(at_start.base + at_start.size_bytes, block->is_freed ? block->base : end);
    assert_entry(look_up(snapshot, block->base + 1), block->base, block->is_freed ? 0 : block->size_bytes);
    assert_identified(snapshot, block->base, block);
    assert_identified(snapshot, block->base + 1, block);
    const uint64_t pointers[] = {block->base - GS_ONE_BASED_BYTES, block->base - 1, block->base, end - 1, end};
    for (size_t i = 0; i < GS_COUNT_OF(pointers) && !block->is_freed; i++)
        assert_reaches(snapshot, pointers[i], block);
}

/* `blocks` has each block at the unit where it starts. A new one replaces the freed ones that it overlaps. */
static void change_at_random(gs_object *blocks, uint64_t pool, uint64_t random)
{
    size_t first = random % UNITS;
    size_t count = 1 + random / UNITS % 5;
    if (blocks[first].size_bytes && !blocks[first].is_freed) {
        gs_suballocations_free(blocks[first].base);
        blocks[first].is_freed = true;
        return;
    }
    gs_object added = {pool + first * UNIT_BYTES,
                       .size_bytes = count * UNIT_BYTES - (random >> 40 & 1) * (100 + (random >> 50) % 300)};
    for (int is_removing = 0; is_removing < 2; is_removing++) {
        for (size_t i = first > 5 ? first - 5 : 0; i < first + count; i++) {
            bool overlaps = i >= UNITS || (blocks[i].size_bytes && blocks[i].base + blocks[i].size_bytes > added.base);
            if (overlaps && (i >= UNITS || !blocks[i].is_freed))
                return;
            if (overlaps && is_removing)
                blocks[i] = (gs_object){0};
        }
    }
    gs_suballocations_add(GS_TORCH_POOL, added.base, count * UNIT_BYTES);
    gs_suballocations_trim(added.base, added.size_bytes);
    blocks[first] = added;
}

/* No launch finishes, so each snapshot must stay as it was. */
static void follow_random_pool(gs_context *context, uint64_t pool)
{
    enum { KEPT = 30 };
    static struct {
        gs_object blocks[UNITS];
        gs_snapshot snapshot;
    } states[KEPT + 1];
    states[KEPT] = (__typeof__(states[0])){0};
    uint64_t count = 0;
    fake.stream_is_busy = true;
    for (size_t step = 0; step < STEPS; step++) {
        for (size_t i = 0; i < (step % 100 ? 1 + step % 9 : 2000); i++)
            change_at_random(states[KEPT].blocks, pool, gs_hash_word(++count));
        states[KEPT].snapshot = launch_in(context, step % 3, &loading);
        if (step % (STEPS / KEPT) == STEPS / KEPT - 1)
            states[step / (STEPS / KEPT)] = states[KEPT];
    }
    for (size_t i = 0; i < KEPT; i++)
        for (const gs_object *block = states[i].blocks; block < states[i].blocks + UNITS; block++)
            if (block->size_bytes)
                assert_shows(&states[i].snapshot, block);
    fake.stream_is_busy = false;
}

static void each_launch_keeps_the_blocks_of_its_time(void **state)
{
    uint64_t pool = allocate(POOL_BYTES);
    follow_random_pool(*state, pool);
    release(pool);
}

static void so_it_does_in_an_untagged_pool(void **state)
{
    gs_objects_add((gs_object){UNTAGGED, POOL_BYTES, .kind = GS_OBJECT_MANAGED, .padding_bytes = UNIT_BYTES});
    follow_random_pool(*state, UNTAGGED);
}

static void stores_are_used_again_and_updates_stay_small(void **state)
{
    enum { OBJECTS = 20000, SIZE_BYTES = 1024 };
    uint64_t last_address = 0;
    size_t store_changes = 0;
    for (uint64_t i = 0; i < OBJECTS; i++) {
        uint64_t base = UNTAGGED + i * SIZE_BYTES;
        gs_objects_add((gs_object){base, SIZE_BYTES, .kind = GS_OBJECT_PITCHED});
        gs_snapshot snapshot = launch(*state);
        assert_entry(look_up(&snapshot, base + 1), base, SIZE_BYTES);
        assert_entry(look_up(&snapshot, UNTAGGED + 1), UNTAGGED, SIZE_BYTES);
        store_changes += snapshot.address != last_address;
        last_address = snapshot.address;
    }
    assert_in_range(store_changes, 2, 40);
    assert_in_range(fake.events_recorded, 1, store_changes);
}

static void assert_matches_fresh_cut(const gs_snapshot *snapshot)
{
    gs_interval_cutter cutter = {0};
    assert_true(gs_intervals_cut(&cutter, 0, UINT64_MAX));
    const gs_address_interval *all = (const void *)cutter.intervals.bytes;
    for (size_t i = 1; i < cutter.intervals.length / sizeof *all; i++) {
        for (size_t back = 0; back < 2; back++) {
            const gs_snapshot_leaf *leaf = &all[i - back].leaf.bounds;
            uint64_t address = all[i].start - back;
            gs_table_entry wanted = address <= leaf->own.base ? leaf->wide : leaf->own;
            assert_entry(look_up(snapshot, address), wanted.base, wanted.size_bytes);
        }
    }
    gs_interval_cutter_release(&cutter);
}

static void updates_give_what_a_new_tree_would(void **state)
{
    for (uint64_t step = 0; step < STEPS; step++) {
        uint64_t random = gs_hash_word(step);
        uint16_t padding_bytes = random >> 20 & 3 ? UNIT_BYTES : 0;
        gs_object object = {UNTAGGED + random % UNITS * UNIT_BYTES,
                            .size_bytes = (1 + (random >> 24) % 3) * UNIT_BYTES - (random >> 32 & 1) * 100,
                            .kind = GS_OBJECT_STREAM_ORDERED, .padding_bytes = padding_bytes};
        gs_object lower;
        bool has_lower = gs_objects_at_or_below(object.base + object.size_bytes + padding_bytes - 1, &lower);
        if (has_lower && lower.base + lower.size_bytes + lower.padding_bytes > object.base)
            gs_objects_retire(&lower, 0);
        else
            gs_objects_add(object);
        if (random >> 40 & 1) {
            gs_snapshot snapshot = launch(*state);
            assert_matches_fresh_cut(&snapshot);
        }
    }
}

static void a_launch_sends_only_what_its_stream_lacks(void **state)
{
    static const gs_plan by_address = {.is_machine_code = true, .uses_table = true, .reads_snapshot = true};
    gs_objects_add((gs_object){UNTAGGED, POOL_BYTES, .kind = GS_OBJECT_MANAGED});
    gs_suballocations_add(GS_NVTX_POOL, UNTAGGED + 64, 64);
    gs_snapshot without_blocks = launch_in(*state, 0, &by_address);
    gs_snapshot first = launch(*state);
    assert_true(without_blocks.omits_blocks && !first.omits_blocks);
    assert_entry(look_up(&without_blocks, UNTAGGED + 70), UNTAGGED, POOL_BYTES);
    assert_entry(look_up(&first, UNTAGGED + 70), UNTAGGED + 64, 64);
    assert_entry(look_up(&first, UNTAGGED + 200), UNTAGGED, POOL_BYTES);

    unsigned uploads = fake.uploads;
    gs_suballocations_add(GS_NVTX_POOL, UNTAGGED + 256, 64);
    gs_suballocations_forget_range(UNTAGGED + 256, 64);
    gs_snapshot second = launch(*state);
    assert_true(gs_is_same_snapshot(&first, &second));
    assert_int_equal(fake.uploads, uploads);
    launch_in(*state, 1, &loading);
    assert_int_equal(fake.uploads, uploads + 1);
}

static void a_full_device_is_admitted(void **state)
{
    gs_objects_add((gs_object){UNTAGGED, POOL_BYTES, .kind = GS_OBJECT_MANAGED});
    fake.capacity_bytes = 0;
    gs_snapshot snapshot = launch_in(*state, 0, &loading);
    assert_true(snapshot.lacks_objects && !snapshot.classes);
    fake.capacity_bytes = MIB;
    snapshot = launch(*state);
    assert_entry(look_up(&snapshot, UNTAGGED), UNTAGGED, POOL_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(each_launch_keeps_the_blocks_of_its_time),     FAKE_TEST(so_it_does_in_an_untagged_pool),
        FAKE_TEST(stores_are_used_again_and_updates_stay_small), FAKE_TEST(updates_give_what_a_new_tree_would),
        FAKE_TEST(a_launch_sends_only_what_its_stream_lacks),    FAKE_TEST(a_full_device_is_admitted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

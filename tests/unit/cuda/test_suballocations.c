/* The bounds of arguments that point into a pool's blocks. */
#include "fake.h"

#include <pthread.h>

#include "base/hash.h"
#include "cuda/bounds/arguments.h"
#include "cuda/faults/findings.h"
#include "cuda/objects/predecessors.h"
#include "cuda/objects/serials.h"
#include "cuda/objects/suballocations.h"

enum { POOL_BYTES = 1 << 20 };

static void assert_bounds(uint64_t word, uint64_t base, uint64_t size_bytes)
{
    gs_bounds bounds;
    gs_argument_resolve(word, false, &bounds);
    assert_int_equal(bounds.base, base);
    assert_int_equal(bounds.size_bytes, size_bytes);
}

static void add_rounded(uint64_t base, uint64_t size_bytes)
{
    gs_suballocations_add(GS_TORCH_POOL, base, (size_bytes + 511) / 512 * 512);
    gs_suballocations_trim(base, size_bytes);
}

static void a_block_limits_its_pointers(void **state)
{
    (void)state;
    uint64_t pool = allocate(POOL_BYTES);
    add_rounded(pool, 40);
    add_rounded(pool + 512, 512);
    add_rounded(pool + 1024, 100);
    assert_bounds(pool + 8, pool, 40);
    assert_bounds(pool + 40, pool, 40);
    assert_bounds(pool + 44, pool, POOL_BYTES);
    assert_bounds(pool + 512, pool + 512, 512);
    assert_bounds(pool + 1024, pool + 512, 612);

    gs_suballocations_free(pool + 1024);
    assert_bounds(pool + 1024, pool + 512, 512);
    assert_bounds(pool + 1028, pool + 1024, 0);
    gs_suballocations_free(pool + 512);
    add_rounded(pool + 512, 2000);
    assert_bounds(pool + 1028, pool + 512, 2000);
    gs_suballocations_free(pool + 512);
    add_rounded(pool + 512, 24);
    assert_bounds(pool + 516, pool + 512, 24);
    assert_bounds(pool + 1028, pool, POOL_BYTES);
    release(pool);
    assert_bounds(pool + 8, pool, 0);
}

static void a_fault_names_the_block_as_it_was_at_the_launch(void **state)
{
    (void)state;
    uint64_t pool = allocate(POOL_BYTES);
    gs_object first;
    gs_object block;
    add_rounded(pool, 40);
    uint32_t while_live = gs_next_launch_serial();
    gs_suballocations_free(pool);
    uint32_t while_freed = gs_next_launch_serial();
    assert_true(gs_suballocations_explain(&(gs_bounds){pool, pool, 0}, while_freed, &first));
    assert_true(first.size_bytes == 40 && first.allocated && first.freed);
    for (uint64_t size_bytes = 40; size_bytes < 2000; size_bytes *= 2) {
        add_rounded(pool, size_bytes);
        gs_suballocations_free(pool);
        assert_true(gs_suballocations_explain(&(gs_bounds){pool, pool, 40}, while_live, &block));
        assert_true(block.size_bytes == 40 && block.allocated == first.allocated && !block.freed);
        assert_true(gs_suballocations_explain(&(gs_bounds){pool, pool, 0}, while_freed, &block));
        assert_true(block.size_bytes == 40 && block.allocated == first.allocated && block.freed == first.freed);
    }
    for (int i = 0; i < GS_PREDECESSORS; i++) {
        add_rounded(pool, 80);
        gs_suballocations_free(pool);
    }
    assert_true(gs_suballocations_explain(&(gs_bounds){pool, pool, 40}, while_live, &block));
    assert_true(block.size_bytes == 40 && !block.allocated);
    assert_false(gs_suballocations_explain(&(gs_bounds){pool + 4096, pool, POOL_BYTES}, while_live, &block));
    release(pool);
}

static void an_object_that_outlived_the_launch_is_not_shown_as_freed(void **state)
{
    (void)state;
    gs_object object = {.base = UINT64_C(0x7e0000000000), .size_bytes = 40, .allocated = 1};
    gs_fault fault = {.space = GS_SPACE_GLOBAL, .has_bounds = true, .bounds = {object.base, object.base, 40}};
    object.kind = GS_OBJECT_STREAM_ORDERED;
    uint32_t launch_serial = gs_next_launch_serial();
    for (int owners = 0; owners < 3; owners++, object.allocated++, object.size_bytes += owners / 2) {
        gs_object added;
        assert_true(gs_objects_add(object) && gs_objects_find(object.base, &added) && gs_objects_retire(&added, 9));
        gs_finding finding = gs_finding_of(&fault, launch_serial);
        assert_int_equal(finding.error.kind, GS_OUT_OF_BOUNDS);
        assert_true(finding.object.size_bytes == 40 && finding.object.allocated == 1 && !finding.object.freed);
    }
    gs_objects_forget_range(object.base, object.size_bytes);
}

static void blocks_of_a_graph_keep_their_bounds(void **state)
{
    (void)state;
    uint64_t pool = allocate(POOL_BYTES);
    add_rounded(pool + 4096, 8);
    gs_suballocations_free(pool + 4096);
    gs_suballocations_note_capture(true);
    add_rounded(pool, 800);
    gs_suballocations_free(pool);
    add_rounded(pool, 12);
    add_rounded(pool + 512, 600);
    gs_suballocations_note_capture(false);
    gs_suballocations_free(pool);
    add_rounded(pool, 4);
    assert_bounds(pool, pool, 1112);
    assert_bounds(pool + 4096, pool + 4096, 8);
    release(pool);
}

/* The model has an entry for each unit. Blocks never fill their last unit, so none touches the next. */
static void random_blocks_match_a_model(void **state)
{
    (void)state;
    enum { UNIT = 512, UNITS = 64, MOST_UNITS = 5, ROUNDS = 3000 };
    uint64_t pool = allocate(POOL_BYTES);
    gs_bounds model[UNITS + MOST_UNITS] = {{0}};
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        uint64_t first = gs_hash_word(round) % UNITS;
        uint64_t units = 1 + gs_hash_word(~round) % MOST_UNITS;
        gs_bounds block = {.base = pool + first * UNIT, .size_bytes = units * UNIT - UNIT / 2};
        add_rounded(block.base, block.size_bytes);
        for (uint64_t i = 0; i < GS_COUNT_OF(model); i++) {
            if (i - first < units)
                model[i] = block;
            else if (model[i].base < block.base + block.size_bytes && block.base < model[i].base + model[i].size_bytes)
                model[i] = (gs_bounds){0};
            assert_bounds(pool + i * UNIT + 8, model[i].base ? model[i].base : pool,
                          model[i].base ? model[i].size_bytes : POOL_BYTES);
        }
    }
    release(pool);
}

static void *trust(void *unused)
{
    gs_suballocations_trust_this_thread();
    return unused;
}

static void a_thread_without_cupys_hook_ends_only_its_pool(void **state)
{
    (void)state;
    uint64_t torchs = allocate(POOL_BYTES);
    uint64_t cupys = allocate(POOL_BYTES);
    pthread_t hooked;
    add_rounded(torchs, 40);
    gs_suballocations_add(GS_CUPY_POOL, cupys, 40);
    assert_bounds(cupys + 8, cupys, 40);
    pthread_create(&hooked, NULL, trust, NULL);
    pthread_join(hooked, NULL);
    assert_bounds(cupys + 8, cupys, POOL_BYTES);
    gs_suballocations_add(GS_CUPY_POOL, cupys, 40);
    assert_bounds(cupys + 8, cupys, POOL_BYTES);
    assert_bounds(torchs + 8, torchs, 40);
    release(torchs);
    release(cupys);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(a_block_limits_its_pointers),
        FAKE_TEST(a_fault_names_the_block_as_it_was_at_the_launch),
        FAKE_TEST(an_object_that_outlived_the_launch_is_not_shown_as_freed),
        FAKE_TEST(random_blocks_match_a_model),
        FAKE_TEST(blocks_of_a_graph_keep_their_bounds),
        FAKE_TEST(a_thread_without_cupys_hook_ends_only_its_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

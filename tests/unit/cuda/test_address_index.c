#include "fake.h"

#include "base/hash.h"
#include "cuda/objects/address_index.h"

enum { ADDRESSES = 3000, STEPS = 40000 };
typedef enum { ABSENT, FREED, LIVE } presence;

static presence model[ADDRESSES];

static presence *nearest(int from, int direction, gs_index_filter filter)
{
    for (int at = from; at >= 0 && at < ADDRESSES; at += direction)
        if (model[at] >= (filter == GS_LIVE_ITEM ? LIVE : FREED))
            return &model[at];
    return NULL;
}

static void assert_neighbours(const gs_address_index *index, int address, gs_index_filter filter)
{
    for (int direction = -1; direction <= 1; direction += 2) {
        gs_index_place place = gs_index_after(index, (uint64_t)address);
        for (int from = address + (direction > 0), step = 0; step < 3; step++) {
            const presence *found = (direction > 0 ? gs_index_next : gs_index_previous)(index, &place, filter);
            assert_ptr_equal(found, nearest(from, direction, filter));
            from = found ? (int)(found - model) + direction : from;
        }
    }
}

/* It fills up and empties by turns, so that runs are split and joined. */
static void random_changes_agree_with_an_array(void **state)
{
    (void)state;
    static gs_address_index index;
    for (uint64_t step = 0; step < STEPS; step++) {
        uint64_t random = gs_hash_word(step);
        bool is_filling = step / (STEPS / 8) % 2 == 0;
        presence *item = is_filling ? &model[random % ADDRESSES] : nearest((int)(random % ADDRESSES), 1, GS_ANY_ITEM);
        uint64_t address = item ? (uint64_t)(item - model) : 0;
        if (item && *item == ABSENT) {
            assert_true(gs_index_add(&index, address, item));
            *item = LIVE;
        } else if (item && *item == LIVE) {
            gs_index_mark_freed(&index, address);
            *item = FREED;
        } else if (item) {
            gs_index_remove(&index, address);
            *item = ABSENT;
        }
        assert_neighbours(&index, (int)((random >> 32) % ADDRESSES), random >> 63 ? GS_LIVE_ITEM : GS_ANY_ITEM);
    }
    assert_in_range(index.count, 0, ADDRESSES / 64);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_changes_agree_with_an_array)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

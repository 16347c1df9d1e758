#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/hash.h"
#include "base/map.h"

enum { KEYS = 500 };

static bool take_multiple(void *value, void *divisor)
{
    return (uintptr_t)value % (uintptr_t)divisor == 0;
}

static void agrees_with_an_array(void **state)
{
    (void)state;
    void *model[KEYS] = {0};
    gs_map map = {0};
    assert_null(gs_map_remove(&map, 0));
    for (uintptr_t step = 1; step < 50000; step++) {
        uint64_t key = gs_hash_word(step) % KEYS;
        if (step % 1000 == 0) {
            void *divisor = (void *)(step / 1000 % 5 + 1);
            gs_map_sweep(&map, take_multiple, divisor);
            size_t count = 0;
            for (size_t k = 0; k < KEYS; k++) {
                model[k] = take_multiple(model[k], divisor) ? NULL : model[k];
                count += model[k] != NULL;
                assert_ptr_equal(gs_map_get(&map, k), model[k]);
            }
            assert_int_equal(map.count, count);
        } else if (gs_hash_word(~step) % 3) {
            model[key] = (void *)step;
            assert_true(gs_map_put(&map, key, model[key]));
        } else {
            assert_ptr_equal(gs_map_remove(&map, key), model[key]);
            model[key] = NULL;
        }
    }
    gs_map_release(&map);
    assert_null(gs_map_get(&map, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_an_array)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

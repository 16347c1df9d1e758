#include <alloca.h>
#include <execinfo.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"
#include "runtime/host.h"
#include "runtime/stacks.h"

enum { PATH_BITS = 6 };

static volatile unsigned calls; /* keeps calls from being merged or made tail calls */

/* Compares with the C library's backtrace, past the frame of this function. */
__attribute__((noinline)) static gs_stack_id capture_and_compare(void)
{
    void *expected[64];
    int depth = backtrace(expected, 64);
    gs_stack_id id = gs_stack_capture();
    gs_arena arena = {0};
    gs_host_stack stack = gs_stack_resolve(id, &arena);
    assert_in_range(stack.count, PATH_BITS, depth);
    for (size_t i = 1; i < stack.count; i++) {
        uintptr_t address = (uintptr_t)expected[(size_t)depth - stack.count + i];
        gs_segment segment;
        assert_true(gs_host_find_segment(address, &segment));
        assert_int_equal(stack.frames[i].address, address - segment.load_bias);
        assert_int_equal(stack.frames[i].module[0], '/');
    }
    gs_arena_release(&arena);
    return id;
}

/* Each bit chooses between two calls, and two frame sizes, so many paths end at the same stack pointer. */
__attribute__((noinline)) static gs_stack_id descend(unsigned path, unsigned levels, size_t spare_bytes)
{
    volatile char *spare = alloca(spare_bytes + 1);
    *spare = 0;
    gs_stack_id id;
    if (levels == 0) {
        id = capture_and_compare();
    } else if (path & 1) {
        id = descend(path >> 1, levels - 1, spare_bytes);
        calls++;
    } else {
        calls--;
        id = descend(path >> 1, levels - 1, 0);
    }
    return id + (gs_stack_id)*spare;
}

static void each_path_has_its_own_lasting_id(void **state)
{
    (void)state;
    gs_stack_id ids[1 << PATH_BITS] = {0};
    for (uint64_t step = 0; step < 3000; step++) {
        unsigned path = gs_hash_word(step) % GS_COUNT_OF(ids);
        gs_stack_id id = descend(path, PATH_BITS, gs_hash_word(~step) % 3 * 64);
        for (unsigned other = 0; other < GS_COUNT_OF(ids); other++)
            assert_true(ids[other] == 0 || (ids[other] == id) == (other == path));
        ids[path] = id;
    }
}

static void an_unknown_id_is_an_empty_stack(void **state)
{
    (void)state;
    gs_arena arena = {0};
    assert_int_equal(gs_stack_resolve(0, &arena).count, 0);
    assert_int_equal(gs_stack_resolve(UINT32_MAX, &arena).count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_path_has_its_own_lasting_id),
                                       cmocka_unit_test(an_unknown_id_is_an_empty_stack)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

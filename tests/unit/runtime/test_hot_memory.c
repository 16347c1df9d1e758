#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/prefetch.h"
#include "runtime/hot_memory.h"

enum { BLOCKS = 60 };

static size_t size_of(size_t block)
{
    return block * block * block * 3 + 1;
}

static void assert_filled(const unsigned char *memory, size_t size_bytes, size_t value)
{
    assert_int_equal(memory[0], value);
    assert_memory_equal(memory, memory + 1, size_bytes - 1);
}

static void blocks_are_aligned_zeroed_and_apart(void **unused)
{
    (void)unused;
    unsigned char *blocks[BLOCKS];
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < BLOCKS; i++) {
            blocks[i] = gs_hot_alloc(size_of(i));
            assert_int_equal((uintptr_t)blocks[i] % GS_CACHE_LINE_BYTES, 0);
            assert_filled(blocks[i], size_of(i), 0);
            memset(blocks[i], (int)i + 1, size_of(i));
        }
        for (size_t i = 0; i < BLOCKS; i++) {
            assert_filled(blocks[i], size_of(i), i + 1);
            gs_hot_free(blocks[i], size_of(i));
        }
    }
}

static void freed_memory_is_used_again(void **unused)
{
    (void)unused;
    void *first = gs_hot_alloc(40);
    gs_hot_free(first, 40);
    gs_hot_free(NULL, 40);
    assert_ptr_equal(gs_hot_alloc(GS_CACHE_LINE_BYTES), first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_aligned_zeroed_and_apart),
        cmocka_unit_test(freed_memory_is_used_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

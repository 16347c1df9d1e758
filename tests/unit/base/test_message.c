#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>
#include <string.h>

#include "base/message.h"

static gs_text sample(void)
{
    gs_text message = {0};
    gs_message_add_string(&message, "a", "one");
    gs_message_add(&message, "ab", (gs_bytes){"a 3\nx\0y", 7});
    gs_message_add_string(&message, "a", NULL);
    return message;
}

static void finds_fields_by_name_and_order(void **state)
{
    (void)state;
    gs_text message = sample();
    gs_bytes bytes = gs_bytes_of(&message);
    assert_string_equal(gs_message_string(bytes, "a"), "one");
    assert_int_equal(gs_message_get(bytes, "ab").length, 7);
    assert_memory_equal(gs_message_get(bytes, "ab").start, "a 3\nx\0y", 8);
    assert_string_equal(gs_message_nth(bytes, "a", 1).start, "");
    assert_null(gs_message_nth(bytes, "a", 2).start);
    assert_null(gs_message_get((gs_bytes){0}, "a").start);
    assert_string_equal(gs_message_string(bytes, "b"), "");
    gs_text_release(&message);
}

static void a_field_that_is_cut_short_or_too_long_is_absent(void **state)
{
    (void)state;
    gs_text message = sample();
    for (size_t length = 1; length <= message.length; length++) {
        char *start = malloc(length);
        assert_non_null(start);
        gs_bytes cut = {memcpy(start, message.bytes, length), length};
        assert_int_equal(gs_message_nth(cut, "a", 1).start != NULL, length == message.length);
        free(start);
    }
    const char wrapping[] = "a 18446744073709551617\nx";
    assert_null(gs_message_get((gs_bytes){wrapping, sizeof wrapping}, "a").start);
    gs_text_release(&message);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_fields_by_name_and_order),
        cmocka_unit_test(a_field_that_is_cut_short_or_too_long_is_absent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Compression, host files and archives, sound and damaged. */
#include <string.h>

#include "builder.h"
#include "expect.h"

/* In a fatbin with no options. */
enum { FIRST_ENTRY_AT = 16, FIRST_UNPACKED_SIZE_AT = 72, FIRST_PAYLOAD_AT = 96 };

static const char repetitive[] = "ret; ret; ret; ret; ret; ret; ret; ret; ret; ret; ret; ret;";

static void both_kinds_of_entry_may_be_compressed(void **state)
{
    (void)state;
    static const unsigned packings[] = {0, LZ4, ZSTD};
    for (size_t i = 0; i < sizeof packings / sizeof *packings; i++) {
        gs_text fatbin = build_fatbin(
            (entry_plan[]){{90, packings[i], .built_from = 80}, {80, packings[i], .ptx = repetitive}, {0}});
        expect_ptx(image_of(&fatbin), 90, repetitive);
        expect_damage_is_survived(image_of(&fatbin), 3000);
        gs_text_release(&fatbin);
    }
}

static gs_text build_object(void)
{
    gs_text fatbins = build_fatbin((entry_plan[]){{80, .ptx = "one"}, {90, LZ4, .ptx = "two"}, {0}});
    gs_text second = build_fatbin((entry_plan[]){{90, ZSTD, .ptx = "one"}, {90, .ptx = "three"}, {0}});
    gs_text unit = build_fatbin((entry_plan[]){{90, .ptx = "unit"}, {0}});
    put_number(&fatbins, 0, 8);
    gs_text_append(&fatbins, second.bytes, second.length);
    gs_text object = build_host_elf((section_plan[]){{".text", .contents = BYTES("code")},
                                                     {".nv_fatbin", .contents = image_of(&fatbins)},
                                                     {"__nv_relfatbin", .contents = image_of(&unit)},
                                                     {0}});
    gs_text_release(&fatbins);
    gs_text_release(&second);
    gs_text_release(&unit);
    return object;
}

static void each_module_is_visited_once(void **state)
{
    (void)state;
    gs_text object = build_object();
    gs_text plain = build_host_elf((section_plan[]){{".text", .contents = BYTES("code")}, {0}});
    gs_text archive = build_archive((gs_image[]){BYTES("odd"), image_of(&plain), image_of(&object), {0}});
    expect_modules(image_of(&object), "one|two|three|unit|");
    expect_modules(image_of(&archive), "one|two|three|unit|");
    expect_modules(image_of(&plain), "");
    expect_modules(BYTES("text\0\0"), "text|");
    expect_damage_is_survived(image_of(&archive), 6000);
    gs_text_release(&object);
    gs_text_release(&plain);
    gs_text_release(&archive);
}

static bool count_and_stop(const gs_ptx_source *source, void *count)
{
    (void)source;
    ++*(int *)count;
    return false;
}

static void the_visitor_can_stop_the_walk(void **state)
{
    (void)state;
    gs_text object = build_object();
    gs_problem problem;
    int count = 0;
    assert_int_equal(gs_image_each_ptx(image_of(&object), count_and_stop, &count, &problem), GS_PTX_FOUND);
    assert_int_equal(count, 1);
    gs_text_release(&object);
}

static void expect_patch_refused(unsigned flags, size_t at, uint32_t value, const char *message)
{
    gs_text fatbin = build_fatbin((entry_plan[]){{90, flags, .ptx = repetitive}, {0}});
    memcpy(fatbin.bytes + at, &value, sizeof value);
    expect_malformed(image_of(&fatbin), message);
    gs_text_release(&fatbin);
}

static void damage_to_a_fatbin_is_placed(void **state)
{
    (void)state;
    expect_patch_refused(0, 8, 4096, "byte 0: a fatbin with 4096 bytes of entries is cut short at byte 160");
    expect_patch_refused(0, FIRST_ENTRY_AT + 4, 0, "byte 16: a fatbin entry's header cannot have 0 bytes");
    expect_patch_refused(0, FIRST_ENTRY_AT + 8, 72, "byte 16: a fatbin entry runs past the end of its fatbin");
    expect_patch_refused(LZ4, FIRST_PAYLOAD_AT, UINT32_MAX, "byte 96: the lz4 data is damaged");
    expect_patch_refused(ZSTD, FIRST_UNPACKED_SIZE_AT, 1U << 31,
                         "byte 96: this zstd data cannot unpack to 2147483648 bytes (the limit is 1 GiB)");

    gs_text fatbin = build_fatbin((entry_plan[]){{90, ZSTD, .cubin = BYTES("\177ELF cut")}, {0}});
    expect_malformed(image_of(&fatbin), "byte 96: once decompressed, byte 8: the ELF header is cut short");
    gs_text_release(&fatbin);
}

static void other_files_are_refused(void **state)
{
    (void)state;
    expect_malformed(BYTES(""), "byte 0: expected PTX, but found nothing");
    expect_malformed(BYTES("GIF\0data"), "byte 3: a NUL, so this is not PTX; nor is it a fatbin, ELF file or archive");
    expect_malformed(BYTES("!<thin>\n"), "byte 0: a thin archive only names its objects; give those instead");
    expect_malformed(BYTES("!<arch>\nname"), "byte 8: expected the header of an archive member");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_kinds_of_entry_may_be_compressed),
        cmocka_unit_test(each_module_is_visited_once),
        cmocka_unit_test(the_visitor_can_stop_the_walk),
        cmocka_unit_test(damage_to_a_fatbin_is_placed),
        cmocka_unit_test(other_files_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What nvcc really writes. fixtures.cmake says how each file is built from sample.cu. */
#include <stdio.h>
#include <string.h>

#include "accesses.h"
#include "expect.h"

#ifndef FIXTURE_FOLDER
#define FIXTURE_FOLDER ""
#endif

enum { EXIT_SKIPPED = 77 };

static const char sample_locations[] = "sample.cu:4 in inner < sample.cu:9 in outer < sample.cu:15\n"
                                       "sample.cu:4 in inner < sample.cu:10 in outer < sample.cu:15\n"
                                       "sample.cu:15\n"
                                       "sample.cu:21\nsample.cu:21\n"
                                       "sample.cu:23\nsample.cu:23\n"
                                       "sample.cu:24\nsample.cu:24\n";

static gs_ptx_source source_in(const char *path, unsigned capability)
{
    gs_text file = read_file(path);
    gs_ptx_source source = expect_found(image_of(&file), capability);
    gs_text_release(&file);
    return source;
}

static void expect_target(const char *path, unsigned capability, const char *directive)
{
    gs_ptx_source source = source_in(path, capability);
    assert_non_null(strstr(source.text, directive));
    gs_ptx_source_release(&source);
}

static void the_ptx_behind_the_cubin_is_chosen(void **state)
{
    (void)state;
    expect_target(FIXTURE_FOLDER "/specific.fatbin", 90, ".target sm_90a\n");
    expect_target(FIXTURE_FOLDER "/specific.fatbin", 100, ".target sm_90\n");
    expect_target(FIXTURE_FOLDER "/same_program.fatbin", 90, ".target sm_75\n");
    expect_target(FIXTURE_FOLDER "/other_program.fatbin", 86, ".target sm_75\n");
    gs_text other = read_file(FIXTURE_FOLDER "/other_program.fatbin");
    expect_ptx(image_of(&other), 90, NULL);
    gs_text_release(&other);
}

static void options_are_read(void **state)
{
    (void)state;
    gs_ptx_source source = source_in(FIXTURE_FOLDER "/options.fatbin", 90);
    assert_int_equal(source.architecture, 90);
    assert_int_equal(source.optimisation_level, 1);
    assert_int_equal(source.max_registers, 40);
    assert_true(source.no_fused_multiply_add);
    assert_false(source.device_debug);
    gs_ptx_source_release(&source);

    source = source_in(FIXTURE_FOLDER "/debug.fatbin", 90);
    assert_int_equal(source.optimisation_level, 0);
    assert_true(source.device_debug);
    gs_ptx_source_release(&source);
}

static bool add_locations(const gs_ptx_source *source, void *locations)
{
    access_list list = list_accesses(source->text);
    GS_EACH (located_access, access, list.accesses)
        gs_text_printf(locations, "%s\n", access->location);
    gs_arena_release(&list.arena);
    return true;
}

static void expect_locations(const char *path, const char *wanted)
{
    gs_text file = read_file(path);
    gs_text locations = {0};
    gs_problem problem;
    assert_int_equal(gs_image_each_ptx(image_of(&file), add_locations, &locations, &problem), GS_PTX_FOUND);
    assert_string_equal(locations.bytes, wanted);
    gs_text_release(&locations);
    gs_text_release(&file);
}

static void every_kind_of_file_gives_the_same_lines(void **state)
{
    (void)state;
    expect_locations(FIXTURE_FOLDER "/lines.ptx", sample_locations);
    expect_locations(FIXTURE_FOLDER "/lines_75.cubin", sample_locations);
    expect_locations(FIXTURE_FOLDER "/lines_90.cubin", sample_locations);
    expect_locations(FIXTURE_FOLDER "/library.a", sample_locations);
    expect_locations(FIXTURE_FOLDER "/linked_program", sample_locations);
}

static void a_debug_cubin_gives_the_lines_of_its_ptx(void **state)
{
    (void)state;
    gs_ptx_source real = source_in(FIXTURE_FOLDER "/debug.fatbin", 90);
    gs_text locations = {0};
    add_locations(&real, &locations);
    assert_true(locations.bytes && strstr(locations.bytes, "sample.cu:24\n"));
    expect_locations(FIXTURE_FOLDER "/debug.cubin", locations.bytes);
    gs_text_release(&locations);
    gs_ptx_source_release(&real);
}

static void real_images_are_measured_and_survive_damage(void **state)
{
    (void)state;
    static const char *const paths[] = {FIXTURE_FOLDER "/lines_75.cubin", FIXTURE_FOLDER "/lines_90.cubin",
                                        FIXTURE_FOLDER "/options.fatbin"};
    for (size_t i = 0; i < GS_COUNT_OF(paths); i++) {
        gs_text file = read_file(paths[i]);
        gs_image image;
        gs_problem problem;
        assert_true(gs_image_measure(file.bytes, &image, &problem));
        assert_int_equal(image.size, file.length);
        expect_damage_is_survived(image, 1500);
        gs_text_release(&file);
    }
}

int main(void)
{
    if (!*FIXTURE_FOLDER) {
        puts("nvcc is not installed");
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ptx_behind_the_cubin_is_chosen),
        cmocka_unit_test(options_are_read),
        cmocka_unit_test(every_kind_of_file_gives_the_same_lines),
        cmocka_unit_test(a_debug_cubin_gives_the_lines_of_its_ptx),
        cmocka_unit_test(real_images_are_measured_and_survive_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* From a kernel's argument to its bounds, and from a fault against those bounds to a finding. */
#include "fake.h"

#include "cuda/bounds/arguments.h"
#include "cuda/context/happens_before.h"
#include "cuda/faults/findings.h"
#include "cuda/launch/launch_inputs.h"
#include "cuda/memory/copies.h"
#include "cuda/objects/reservations.h"
#include "cuda/objects/serials.h"
#include "cuda/objects/suballocations.h"

/* Nothing is mapped here, with or without AddressSanitizer. */
#define UNTAGGED UINT64_C(0x6f0000000000)
#define LOWEST (UINT64_C(4) << 30)

static gs_transfer transfer = {.call = "copy"};

static gs_bounds resolve(uint64_t word, bool has_pageable_access, gs_argument_verdict verdict)
{
    gs_bounds bounds;
    assert_int_equal(gs_argument_resolve(word, has_pageable_access, &bounds), verdict);
    assert_int_equal(bounds.pointer, word);
    return bounds;
}

static void assert_bounds(uint64_t word, uint64_t base, uint64_t size_bytes)
{
    gs_bounds bounds = resolve(word, false, GS_ARGUMENT_RESOLVED);
    assert_int_equal(bounds.base, base);
    assert_int_equal(bounds.size_bytes, size_bytes);
}

static void assert_unknown(uint64_t word)
{
    assert_bounds(word, LOWEST, GS_ADDRESS_LIMIT - LOWEST);
}

static void retire(uint64_t base)
{
    gs_object object;
    assert_true(gs_objects_find(base, &object) && gs_objects_retire(&object, 0));
    assert_false(gs_objects_retire(&object, 0));
}

static void tagged_pointers(void **state)
{
    (void)state;
    uint64_t base = allocate(100);
    assert_bounds(base, base, 100);
    assert_bounds(base + 100, base, 100);
    assert_int_equal(resolve(base - 1, false, GS_ARGUMENT_BY_ADDRESS).base, LOWEST);
    resolve(base + 101, false, GS_ARGUMENT_BY_ADDRESS);
    release(base);
    assert_bounds(base + 99, base, 0);
    resolve(base + 100, false, GS_ARGUMENT_BY_ADDRESS);
}

static void words_that_name_nothing(void **state)
{
    (void)state;
    assert_unknown(0);
    assert_unknown(12345);
    assert_unknown(UNTAGGED);
    assert_unknown(UINT64_MAX);
    fake.unseen_memory = UNTAGGED;
    resolve(UNTAGGED, false, GS_ARGUMENT_UNSEEN_MEMORY);
}

static void a_table_holds_pointers_among_junk(void **state)
{
    uint64_t pool = allocate(4096);
    uint64_t live = allocate(100);
    uint64_t freed = allocate(100);
    release(freed);
    gs_suballocations_add(GS_TORCH_POOL, pool, 40);
    gs_suballocations_add(GS_TORCH_POOL, pool + 512, 40);
    gs_suballocations_free(pool + 512);
    gs_memory_note(GS_OBJECT_MANAGED, UNTAGGED, 1024, NULL);
    fake.unseen_memory = UNTAGGED + MIB;
    const gs_bounds wanted[] = {
        {pool + 8, pool, 40},
        {pool + 512, pool + 512, 0},
        {live + 100, live, 100},
        {freed, freed, 0},
        {UNTAGGED + 4, UNTAGGED, 1024},
        gs_unknown_bounds(live + 101, LOWEST),
        gs_unknown_bounds(UNTAGGED + MIB, LOWEST),
        gs_unknown_bounds((uintptr_t)&state, LOWEST),
        gs_unknown_bounds(0, LOWEST),
        gs_unknown_bounds(UINT64_MAX, LOWEST),
    };
    gs_bounds words[GS_COUNT_OF(wanted)];
    for (size_t i = 0; i < GS_COUNT_OF(wanted); i++)
        words[i] = (gs_bounds){.pointer = wanted[i].pointer};
    gs_arguments_find_blocks(words, GS_COUNT_OF(words), false);
    gs_table_words_find_allocations(words, GS_COUNT_OF(words), false);
    assert_memory_equal(words, wanted, sizeof wanted);
}

static void only_an_offset_that_names_nothing_is_checked_by_address(void **state)
{
    (void)state;
    uint64_t base = allocate(100);
    uint64_t words[] = {base, 12, 0, 0, base + 101, base};
    gs_plan_input inputs[] = {
        {.offset_in_parameter = 0, .may_be_offset = true},  {.offset_in_parameter = 8, .may_be_offset = true},
        {.offset_in_parameter = 16, .may_be_offset = true}, {.offset_in_parameter = 24},
        {.offset_in_parameter = 32, .is_in_table = true},   {.offset_in_parameter = 40, .is_in_table = true},
    };
    gs_plan plan = {.parameters = {.items = &(gs_plan_parameter){0, sizeof words}, .count = 1},
                    .inputs = {.items = inputs, .count = GS_COUNT_OF(inputs)}};
    gs_kernel kernel = {.context = gs_context_current()};
    gs_bounds bounds[GS_COUNT_OF(inputs)];
    assert_int_equal(gs_resolve_arguments(&kernel, &plan, (void *[]){words}, bounds), 2 | 4);
    gs_resolve_tables(&kernel, &plan, (void *[]){words}, bounds);
    assert_true(gs_bounds_are_unknown(&bounds[4]));
    assert_int_equal(bounds[5].size_bytes, 100);
}

static void host_pointers_are_wild_unless_the_device_can_use_them(void **state)
{
    uint64_t host = (uintptr_t)&state;
    assert_bounds(host, host, 0);
    assert_int_equal(resolve(host, true, GS_ARGUMENT_RESOLVED).base, 65536);
}

static void abutting_objects_share_their_boundary(void **state)
{
    (void)state;
    gs_memory_note(GS_OBJECT_MANAGED, UNTAGGED, 1024, NULL);
    gs_memory_note(GS_OBJECT_MANAGED, UNTAGGED + 1024, 100, NULL);
    assert_bounds(UNTAGGED, UNTAGGED, 1024);
    assert_bounds(UNTAGGED + 512, UNTAGGED, 1024);
    assert_bounds(UNTAGGED + 1020, UNTAGGED, 1124);
    assert_bounds(UNTAGGED + 1024, UNTAGGED, 1124);
    assert_bounds(UNTAGGED + 1025, UNTAGGED + 1024, 100);
    assert_bounds(UNTAGGED + 1124, UNTAGGED + 1024, 100);
    assert_unknown(UNTAGGED - 4);
    fake.unseen_memory = UNTAGGED + 1124;
    resolve(UNTAGGED + 1124, false, GS_ARGUMENT_UNSEEN_MEMORY);
}

static void a_pointer_biased_into_a_neighbour_reaches_its_own_object(void **state)
{
    (void)state;
    gs_memory_note(GS_OBJECT_MANAGED, UNTAGGED, 4096, NULL);
    gs_memory_note(GS_OBJECT_MANAGED, UNTAGGED + 4096, 4096, NULL);
    assert_bounds(UNTAGGED + 3000, UNTAGGED, 8192);
    assert_bounds(UNTAGGED + 2000, UNTAGGED, 4096);
}

static void a_copy_may_not_start_past_untagged_memory(void **state)
{
    (void)state;
    gs_memory_note(GS_OBJECT_PITCHED, UNTAGGED, 4096, NULL);
    assert_false(gs_check_range(&transfer, UNTAGGED + 4096, 1, GS_ACCESS_READ));
    assert_reported(GS_OUT_OF_BOUNDS);
    fake.unseen_memory = UNTAGGED + 4096;
    assert_true(gs_check_range(&transfer, UNTAGGED + 4096, 1, GS_ACCESS_READ));
}

static void all_that_is_mapped_in_abutting_reservations_is_one_object(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 3; i++)
        gs_reservations_add(UNTAGGED + i * 4 * MIB, 4 * MIB);
    assert_bounds(UNTAGGED + MIB, UNTAGGED + MIB, 0);
    gs_memory_note(GS_OBJECT_MAPPED, UNTAGGED + 2 * MIB, 2 * MIB, NULL);
    gs_memory_note(GS_OBJECT_MAPPED, UNTAGGED + 8 * MIB, 2 * MIB, NULL);
    for (uint64_t offset = 0; offset < 12 * MIB; offset += MIB)
        assert_bounds(UNTAGGED + offset, UNTAGGED + 2 * MIB, 8 * MIB);
    gs_order_wait_unseen(NULL);
    assert_bounds(UNTAGGED + 2 * MIB, UNTAGGED, 12 * MIB);
    gs_order_pass_all();
    retire(UNTAGGED + 8 * MIB);
    assert_bounds(UNTAGGED + 2 * MIB, UNTAGGED + 2 * MIB, 2 * MIB);
    for (uint64_t i = 0; i < 3; i++)
        gs_reservations_remove(UNTAGGED + i * 4 * MIB);
}

static void freed_untagged_memory_is_stale_only_for_certain(void **state)
{
    (void)state;
    gs_memory_note(GS_OBJECT_MANAGED, UNTAGGED, 512, NULL);
    retire(UNTAGGED);
    assert_bounds(UNTAGGED + 508, UNTAGGED, 0);
    gs_memory_note(GS_OBJECT_MANAGED, UNTAGGED + 512, 512, NULL);
    assert_unknown(UNTAGGED + 508);
    assert_bounds(UNTAGGED, UNTAGGED, 0);
    fake.unseen_memory = UNTAGGED;
    resolve(UNTAGGED, false, GS_ARGUMENT_UNSEEN_MEMORY);
}

static void new_objects_replace_what_they_overlap(void **state)
{
    gs_object object;
    gs_memory_note(GS_OBJECT_MANAGED, UNTAGGED, 100, NULL);
    gs_memory_note(GS_OBJECT_MANAGED, UNTAGGED + 100, 100, NULL);
    gs_memory_note(GS_OBJECT_VARIABLE, UNTAGGED + 200, 100, state);
    retire(UNTAGGED);
    gs_memory_note(GS_OBJECT_PITCHED, UNTAGGED + 99, 2, NULL);
    assert_false(gs_objects_find_freed(UNTAGGED, &object));
    assert_false(gs_objects_find(UNTAGGED + 150, &object));
    assert_true(gs_objects_find(UNTAGGED + 200, &object));
    gs_objects_forget_owned(state);
    assert_false(gs_objects_find(UNTAGGED + 200, &object));
    assert_true(gs_objects_find(UNTAGGED + 100, &object));
}

static gs_finding finding_for(gs_bounds bounds, gs_error_kind kind)
{
    gs_fault fault = {
        .space = GS_SPACE_GLOBAL, .has_bounds = true, .bounds = bounds, .has_offset = true, .offset = 200};
    gs_finding finding = gs_finding_of(&fault, gs_next_launch_serial());
    assert_int_equal(finding.error.kind, kind);
    assert_int_equal(finding.error.address, bounds.base + 200);
    return finding;
}

static void faults_are_judged_by_their_objects(void **state)
{
    (void)state;
    uint64_t base = allocate(100);
    assert_int_equal(finding_for((gs_bounds){base, base, 100}, GS_OUT_OF_BOUNDS).object.size_bytes, 100);
    assert_true(finding_for((gs_bounds){base, base, 0}, GS_OUT_OF_BOUNDS).has_record);
    release(base);
    assert_true(finding_for((gs_bounds){base, base, 100}, GS_OUT_OF_BOUNDS).has_record);
    assert_true(finding_for((gs_bounds){base, base, 0}, GS_USE_AFTER_FREE).has_record);
    gs_objects_forget_range(base, 1);
    assert_false(finding_for((gs_bounds){base, base, 0}, GS_USE_AFTER_FREE).error.object.has_size);
    assert_false(finding_for(gs_unknown_bounds(0, LOWEST), GS_WILD_ACCESS).error.has_object);
    assert_false(finding_for((gs_bounds){UNTAGGED, UNTAGGED, 0}, GS_WILD_ACCESS).error.has_object);
    assert_int_equal(finding_for((gs_bounds){UNTAGGED, UNTAGGED, 8}, GS_OUT_OF_BOUNDS).error.object.size_bytes, 8);

    gs_fault shared = {.space = GS_SPACE_SHARED, .has_bounds = true, .bounds.size_bytes = 64, .is_misaligned = true};
    assert_int_equal(gs_finding_of(&shared, gs_next_launch_serial()).error.kind, GS_MISALIGNED);
    assert_int_equal(gs_finding_of(&shared, gs_next_launch_serial()).error.object.size_bytes, 64);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(tagged_pointers),
        FAKE_TEST(words_that_name_nothing),
        FAKE_TEST(a_table_holds_pointers_among_junk),
        FAKE_TEST(only_an_offset_that_names_nothing_is_checked_by_address),
        FAKE_TEST(host_pointers_are_wild_unless_the_device_can_use_them),
        FAKE_TEST(abutting_objects_share_their_boundary),
        FAKE_TEST(a_pointer_biased_into_a_neighbour_reaches_its_own_object),
        FAKE_TEST(a_copy_may_not_start_past_untagged_memory),
        FAKE_TEST(all_that_is_mapped_in_abutting_reservations_is_one_object),
        FAKE_TEST(freed_untagged_memory_is_stale_only_for_certain),
        FAKE_TEST(new_objects_replace_what_they_overlap),
        FAKE_TEST(faults_are_judged_by_their_objects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

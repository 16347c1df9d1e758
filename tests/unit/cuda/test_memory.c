/* Allocating, freeing, copying and leaking, as the program and its kernels see them. */
#include "fake.h"

#include "cuda/memory/async_frees.h"
#include "cuda/memory/copies.h"
#include "cuda/memory/quarantine.h"
#include "cuda/objects/leaks.h"

static gs_transfer transfer = {.call = "copy"};

static gs_table_entry on_device(const gs_context *context, uint64_t address)
{
    return ((const gs_table_entry *)(uintptr_t)context->table.address)[gs_table_index(address)];
}

static void launch(gs_context *context, bool uses_table)
{
    assert_true(gs_context_begin_launch(context, uses_table));
    gs_context_end_launch(context);
}

static void a_refused_range_falls_back_to_padded_objects(void **state)
{
    (void)state;
    fake.refused_classes = UINT64_C(1) << gs_layout_in_slab(20000).size_class;
    uint64_t base = allocate(20000);
    assert_false(gs_is_tagged(base));
    assert_int_equal(fake.physical_bytes, 0);
    assert_false(gs_check_range(&transfer, base + 20000, 1, GS_ACCESS_READ));
    assert_reported(GS_OUT_OF_BOUNDS);
    release(base);
    assert_int_equal(gs_memory_free(base), CUDA_ERROR_INVALID_VALUE);
    assert_reported(GS_DOUBLE_FREE);
}

static void quarantine_is_given_back_when_memory_runs_out(void **state)
{
    (void)state;
    fake.settings.native_allocator = true;
    uint64_t base = allocate(1000);
    release(base);
    assert_true(gs_driver_knows(base));
    assert_false(gs_check_range(&transfer, base, 1, GS_ACCESS_READ));
    assert_reported(GS_USE_AFTER_FREE);
    CUdeviceptr huge;
    assert_int_equal(gs_memory_allocate(&huge, fake.capacity_bytes + 1), CUDA_ERROR_OUT_OF_MEMORY);
    assert_false(gs_driver_knows(base));
}

static void quarantine_is_bounded(void **state)
{
    (void)state;
    fake.settings.native_allocator = true;
    for (int i = 0; i < 100; i++)
        release(allocate(MIB));
    assert_int_equal(gs_quarantine_device_bytes(gs_context_current()), GS_QUARANTINE_BYTES);
    assert_int_equal(gs_memory_release_idle(), 0);
}

static void the_device_table_is_current_whenever_a_twin_can_read_it(void **state)
{
    gs_context *context = *state;
    uint64_t early = allocate(10);
    launch(context, false);
    assert_int_equal(context->table.address, 0);
    launch(context, true);
    assert_int_equal(on_device(context, early).size_bytes, 10);
    assert_int_equal(on_device(context, allocate(3 * MIB)).size_bytes, 3 * MIB);

    release(early);
    unsigned uploads = fake.uploads;
    uint64_t late = allocate(30);
    launch(context, false);
    assert_int_equal(fake.uploads, uploads);
    launch(context, true);
    assert_int_equal(on_device(context, late).size_bytes, 30);
    assert_int_equal(on_device(context, early).base, early);
    assert_int_equal(on_device(context, early).size_bytes, 0);
}

static void a_wait_says_nothing_of_a_launch_in_progress(void **state)
{
    gs_context *context = *state;
    assert_true(gs_context_begin_launch(context, true));
    release(allocate(1));
    gs_context_end_launch(context);
    assert_int_equal(on_device(context, allocate(7)).size_bytes, 7);
}

static void bad_frees_are_told_apart(void **state)
{
    (void)state;
    uint64_t base = allocate(100);
    release(0);
    assert_int_equal(gs_memory_free(base + 4), CUDA_ERROR_INVALID_VALUE);
    assert_reported(GS_INVALID_FREE);
    assert_int_equal(fake.last_error.offset, 4);
    release(base);
    assert_int_equal(fake.waits, 1);
    assert_int_equal(gs_memory_free(base), CUDA_ERROR_INVALID_VALUE);
    assert_reported(GS_DOUBLE_FREE);
    assert_true(fake.last_error_had_free_stack);
    assert_int_equal(gs_memory_free((uintptr_t)&base), CUDA_ERROR_INVALID_VALUE);
    assert_reported(GS_INVALID_FREE);
    assert_false(fake.last_error.has_object);
}

static void a_tombstone_outlasts_the_history(void **state)
{
    (void)state;
    uint64_t base = allocate(64);
    gs_object object;
    release(base);
    for (int i = 0; i < GS_FREED_HISTORY; i++) {
        assert_true(gs_objects_find_freed(base, &object));
        release(allocate(64));
    }
    assert_false(gs_objects_find_freed(base, &object));
    assert_int_equal(gs_memory_free(base), CUDA_ERROR_INVALID_VALUE);
    assert_reported(GS_DOUBLE_FREE);
}

static void a_stream_ordered_free_waits_for_its_stream(void **state)
{
    (void)state;
    uint64_t base = allocate(100);
    gs_table_entry entry;
    fake.stream_is_busy = true;
    assert_int_equal(gs_memory_free_async(base, NULL), CUDA_SUCCESS);
    assert_false(gs_async_frees_finish());
    assert_false(gs_check_range(&transfer, base, 100, GS_ACCESS_READ));
    assert_reported(GS_USE_AFTER_FREE);
    assert_true(gs_table_find(base, &entry) && entry.size_bytes == 100);
    assert_int_equal(gs_memory_free(base), CUDA_ERROR_INVALID_VALUE);
    assert_reported(GS_DOUBLE_FREE);
    fake.stream_is_busy = false;
    assert_true(gs_async_frees_finish());
    assert_true(gs_table_find(base, &entry) && entry.size_bytes == 0);
}

static void free_from_pool(CUstream stream, unsigned count)
{
    static uint64_t base = UINT64_C(0x7e) << 40;
    for (unsigned i = 0; i < count; i++, base += 1024) {
        gs_objects_add((gs_object){base, 100, .kind = GS_OBJECT_STREAM_ORDERED});
        assert_int_equal(gs_memory_free_async(base, stream), CUDA_SUCCESS);
        assert_false(gs_check_range(&transfer, base, 100, GS_ACCESS_READ));
        assert_reported(GS_USE_AFTER_FREE);
    }
}

static void small_frees_in_a_stream_share_an_event(void **state)
{
    const gs_quarantine_queue *finished = &((gs_context *)*state)->visited.stream_ordered_quarantine;
    CUstream stream = (CUstream)&transfer;
    fake.stream_is_busy = true;
    free_from_pool(stream, 1000);
    assert_false(gs_async_frees_finish());
    assert_in_range(fake.events_recorded, 1, 20);
    assert_int_equal(finished->count, 0);
    fake.stream_is_busy = false;
    assert_true(gs_async_frees_finish());
    assert_int_equal(finished->count, 1000);

    fake.events_recorded = 0;
    free_from_pool(stream, 3);
    gs_async_frees_close(stream);
    assert_int_equal(fake.events_recorded, 1);
}

static void open_frees_leave_captures_and_the_legacy_stream_alone(void **state)
{
    const gs_quarantine_queue *finished = &((gs_context *)*state)->visited.stream_ordered_quarantine;
    free_from_pool(NULL, 2);
    free_from_pool((CUstream)&transfer, 3);
    gs_async_frees_count_capture(1);
    gs_async_frees_release();
    assert_int_equal(fake.events_recorded, 1);
    assert_int_equal(finished->count, 3);
    gs_async_frees_count_capture(-1);
    gs_async_frees_finish();
    assert_int_equal(finished->count, 5);
}

static void a_fatal_fault_is_passed_on_and_reported_once(void **state)
{
    (void)state;
    CUdeviceptr address = allocate(1);
    fake.sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
    assert_int_equal(gs_memory_free(address), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_equal(gs_memory_free(address), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_equal(gs_memory_allocate(&address, 1), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_reported(GS_WILD_ACCESS);
}

static void copies_are_checked_to_the_byte(void **state)
{
    (void)state;
    uint64_t base = allocate(1000);
    char host[8];
    assert_true(gs_check_copy(&transfer, base + 992, (uintptr_t)host, 8));
    assert_true(gs_check_copy(&transfer, base + 1000, (uintptr_t)host, 0));
    assert_false(gs_check_copy(&transfer, base + 993, (uintptr_t)host, 8));
    assert_reported(GS_OUT_OF_BOUNDS);
    assert_int_equal(fake.last_error.access, GS_ACCESS_WRITE);
    assert_false(gs_check_copy(&transfer, (uintptr_t)host, base - 1, 8));
    assert_reported(GS_OUT_OF_BOUNDS);
    assert_int_equal(fake.last_error.offset, -1);

    assert_true(gs_check_fill(&transfer, base, 300, 4, 25, 4));
    assert_true(gs_check_fill(&transfer, base + 900, (uint64_t)-300, 4, 25, 4));
    assert_false(gs_check_fill(&transfer, base, 300, 4, 26, 4));
    assert_reported(GS_OUT_OF_BOUNDS);
    assert_false(gs_check_fill(&transfer, base, 0, 4, UINT64_C(1) << 62, 1));
    assert_reported(GS_OUT_OF_BOUNDS);

    gs_box box = {base, 10, 10, .x_bytes = 2, .y = 3, .z = 4, .width_bytes = 8, .height = 7, .depth = 6};
    assert_true(gs_check_box(&transfer, box, GS_ACCESS_READ));
    box.x_bytes++;
    assert_false(gs_check_box(&transfer, box, GS_ACCESS_READ));
    assert_reported(GS_OUT_OF_BOUNDS);
}

static void host_memory_where_pinned_memory_was_is_no_error(void **state)
{
    (void)state;
    static char reused[64];
    gs_object object;
    gs_memory_note(GS_OBJECT_PINNED, (uintptr_t)reused, sizeof reused, NULL);
    assert_true(gs_objects_find((uintptr_t)reused, &object) && gs_objects_retire(&object, 0));
    assert_true(gs_check_range(&transfer, (uintptr_t)reused, sizeof reused, GS_ACCESS_READ));
}

static void leaks_are_grouped_and_spare_what_was_given_up(void **state)
{
    (void)state;
    for (volatile int i = 0; i < 3; i++)
        allocate(100);
    release(allocate(1));
    gs_memory_note(GS_OBJECT_VARIABLE, UINT64_C(0x7e0000000000), 4, NULL);
    uint64_t freed_too_late = allocate(5);
    fake.sticky_error = CUDA_ERROR_DEINITIALIZED;
    assert_int_equal(gs_memory_free(freed_too_late), CUDA_ERROR_DEINITIALIZED);

    gs_leaks_report(NULL);
    assert_int_equal(fake.errors, 0);
    fake.settings.leak_check = true;
    gs_leaks_report(NULL);
    assert_reported(GS_LEAK);
    assert_int_equal(fake.last_error.count, 3);
    assert_int_equal(fake.last_error.leaked_bytes, 300);
}

static CUresult invalidate_captures(void)
{
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

static void a_free_waits_without_harming_captures(void **state)
{
    (void)state;
    uint64_t base = allocate(100);
    gs_driver.cuCtxSynchronize = invalidate_captures;
    gs_driver_expect_capture();
    release(base);
    assert_int_equal(fake.waits, 1);
    gs_captures_may_exist = false;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(a_refused_range_falls_back_to_padded_objects),
        FAKE_TEST(quarantine_is_given_back_when_memory_runs_out),
        FAKE_TEST(quarantine_is_bounded),
        FAKE_TEST(the_device_table_is_current_whenever_a_twin_can_read_it),
        FAKE_TEST(a_wait_says_nothing_of_a_launch_in_progress),
        FAKE_TEST(bad_frees_are_told_apart),
        FAKE_TEST(a_free_waits_without_harming_captures),
        FAKE_TEST(a_tombstone_outlasts_the_history),
        FAKE_TEST(a_stream_ordered_free_waits_for_its_stream),
        FAKE_TEST(small_frees_in_a_stream_share_an_event),
        FAKE_TEST(open_frees_leave_captures_and_the_legacy_stream_alone),
        FAKE_TEST(a_fatal_fault_is_passed_on_and_reported_once),
        FAKE_TEST(copies_are_checked_to_the_byte),
        FAKE_TEST(host_memory_where_pinned_memory_was_is_no_error),
        FAKE_TEST(leaks_are_grouped_and_spare_what_was_given_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The memory of clean launches, and what it asks of the driver. */
#include "fake.h"

#include <pthread.h>

#include "base/arena.h"
#include "cuda/kernels/clean_launches.h"
#include "plan/launch_key.h"

static gs_clean_launches memory;
static gs_context *context;
static atomic_bool has_failed;
static const CUstream *patient;
static struct {
    unsigned made, destroyed, queries;
    unsigned passes_at; /* that query and all later ones succeed, if it is not 0 */
    CUresult answer;
} events;

static CUresult create_event(CUevent *event, unsigned flags)
{
    assert_int_equal(flags, CU_EVENT_DISABLE_TIMING);
    *event = (CUevent)(uintptr_t)++events.made;
    return CUDA_SUCCESS;
}

static CUresult destroy_event(CUevent event)
{
    events.destroyed += event != NULL;
    return CUDA_SUCCESS;
}

static CUresult query_event(CUevent event)
{
    events.queries += event != NULL;
    return events.passes_at && events.queries >= events.passes_at ? CUDA_SUCCESS : events.answer;
}

static int start(void **state)
{
    int result = fake_start(state);
    context = gs_context_current();
    memory = (gs_clean_launches){0};
    has_failed = false;
    events.made = events.destroyed = events.queries = events.passes_at = 0;
    patient = NULL;
    events.answer = CUDA_ERROR_NOT_READY;
    gs_driver.cuEventCreate = create_event;
    gs_driver.cuEventDestroy_v2 = destroy_event;
    gs_driver.cuEventQuery = query_event;
    return result;
}

static int finish(void **state)
{
    gs_clean_launches_release(&memory, context);
    assert_int_equal(events.destroyed, events.made);
    gs_context_after_wait(context, gs_context_before_wait(context));
    return fake_finish(state);
}

static bool recall(uint64_t number, gs_launch_ticket *ticket)
{
    const uint64_t key[] = {1, number, 3};
    return gs_clean_launches_recall(&memory, context, gs_launch_key_hash(key, GS_COUNT_OF(key)), key, GS_COUNT_OF(key),
                                    patient, ticket);
}

/* Returns whether it ran the original. */
static bool launch(uint64_t number)
{
    gs_launch_ticket ticket = {0};
    bool is_clean = recall(number, &ticket);
    gs_context_begin_launch(context, false);
    gs_context_end_launch(context);
    gs_clean_launches_follow(ticket, context, &has_failed, NULL);
    return is_clean;
}

static void wait_for_all(void)
{
    gs_context_after_wait(context, gs_context_before_wait(context));
}

static void launches_that_never_repeat_soon_ask_nothing_of_the_driver(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 100000; i++)
        assert_false(launch(i));
    assert_int_equal(events.made + events.queries, 8);
    assert_true(memory.slot_count <= 2048);
}

static void launches_that_repeat_only_once_get_few_events(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 100000; i++)
        assert_false(launch(i / 2));
    assert_in_range(events.made, 1000, 2000);
}

static void a_long_queue_is_queried_seldom(void **state)
{
    (void)state;
    for (int i = 0; i < 1000; i++)
        assert_false(launch(7));
    assert_int_equal(events.made, 1);
    assert_in_range(events.queries, 10, 70);
    events.answer = CUDA_SUCCESS;
    for (int i = 0; i < 16; i++)
        launch(7);
    unsigned queries = events.queries;
    assert_true(launch(7));
    assert_int_equal(events.queries, queries);
}

static void a_large_repeat_waits_once_for_a_launch_in_its_own_stream(void **state)
{
    (void)state;
    events.passes_at = 3;
    patient = &(CUstream){CU_STREAM_PER_THREAD};
    assert_false(launch(7));
    assert_false(launch(7));
    patient = &(CUstream){NULL};
    assert_false(launch(8));
    assert_true(launch(8));
    assert_int_equal(events.queries, 3);

    events.passes_at = 0;
    assert_false(launch(9));
    assert_false(launch(9));
    unsigned queries = events.queries;
    assert_false(launch(9));
    assert_int_equal(events.queries, queries + 1);
}

static void a_launch_that_trapped_is_not_clean(void **state)
{
    (void)state;
    events.answer = CUDA_ERROR_LAUNCH_FAILED;
    for (int i = 0; i < 50; i++)
        assert_false(launch(7));
}

static void a_launch_that_the_driver_refused_is_not_clean(void **state)
{
    (void)state;
    gs_launch_ticket unused;
    assert_false(recall(7, &unused));
    launch(8);
    wait_for_all();
    assert_false(launch(7));
    assert_true(launch(8));
}

static void a_late_record_takes_all_back(void **state)
{
    (void)state;
    launch(7);
    wait_for_all();
    assert_true(launch(7));
    has_failed = true;
    assert_false(launch(7));
}

static void a_long_cycle_is_remembered(void **state)
{
    (void)state;
    enum { KINDS = 500 };
    unsigned hits = 0;
    for (uint64_t i = 0; i < 4 * (uint64_t)KINDS; i++) {
        hits += launch(i % KINDS) && i >= 3 * (uint64_t)KINDS;
        wait_for_all();
    }
    assert_int_equal(hits, KINDS);
}

static void a_longer_key_leaves_the_others_alone(void **state)
{
    (void)state;
    uint64_t key[100] = {2, [99] = 1};
    launch(7);
    for (int round = 0; round < 4; round++) {
        gs_launch_ticket ticket = {0};
        key[99] = round / 2;
        assert_int_equal(gs_clean_launches_recall(&memory, context, 5, key, GS_COUNT_OF(key), NULL, &ticket),
                         round % 2);
        gs_clean_launches_follow(ticket, context, &has_failed, NULL);
        wait_for_all();
        assert_true(launch(7));
    }
}

static void *launch_many(void *false_hits)
{
    static _Atomic uint64_t next = 2;
    for (int i = 0; i < 20000; i++) {
        gs_launch_ticket unused;
        recall(1, &unused);
        *(atomic_uint *)false_hits += launch(next++);
    }
    return NULL;
}

static void threads_share_it(void **state)
{
    (void)state;
    pthread_t threads[4];
    atomic_uint false_hits = 0;
    launch(1);
    wait_for_all();
    assert_true(launch(1));
    for (size_t i = 0; i < GS_COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, launch_many, &false_hits), 0);
    for (size_t i = 0; i < GS_COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(false_hits, 0);
    assert_true(launch(1));
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, start, finish)
    const struct CMUnitTest tests[] = {
        TEST(launches_that_never_repeat_soon_ask_nothing_of_the_driver),
        TEST(launches_that_repeat_only_once_get_few_events),
        TEST(a_long_queue_is_queried_seldom),
        TEST(a_large_repeat_waits_once_for_a_launch_in_its_own_stream),
        TEST(a_launch_that_trapped_is_not_clean),
        TEST(a_launch_that_the_driver_refused_is_not_clean),
        TEST(a_late_record_takes_all_back),
        TEST(a_long_cycle_is_remembered),
        TEST(a_longer_key_leaves_the_others_alone),
        TEST(threads_share_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

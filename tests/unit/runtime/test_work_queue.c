#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/striped_lock.h"
#include "runtime/work_queue.h"

enum { NAP_US = 50000, THREADS = 20, ROUNDS = 2000 };

static atomic_bool has_begun, has_ended;

static void shut_compiler_down(void)
{
    _exit(has_ended ? 0 : 1);
}

static void load_compiler_and_compile(void *unused)
{
    (void)unused;
    has_begun = atexit(shut_compiler_down) == 0;
    usleep(NAP_US);
    has_ended = true;
}

static void exit_waits_before_handlers_that_work_registered(void **unused)
{
    (void)unused;
    int status = 0;
    if (fork() == 0) {
        static gs_work_item work = {.run = load_compiler_and_compile, .kind = GS_WORK_COMPILATION};
        gs_work_post(&work);
        while (!has_begun)
            usleep(100);
        exit(2);
    }
    assert_true(wait(&status) > 0);
    assert_int_equal(status, 0);
}

static void count_slowly(void *counter)
{
    usleep(NAP_US);
    ++*(int *)counter;
}

static void cancelled_work_does_not_run_later(void **unused)
{
    (void)unused;
    int counts[2] = {0};
    gs_work_item first = {count_slowly, &counts[0], GS_WORK_PROOF, NULL};
    gs_work_item second = {count_slowly, &counts[1], GS_WORK_PROOF, NULL};
    assert_true(gs_work_post(&first) && gs_work_post(&second));
    gs_work_cancel(&second);
    int when_cancelled = counts[1];
    gs_work_finish(GS_WORK_PROOF);
    assert_int_equal(counts[0], 1);
    assert_int_equal(counts[1], when_cancelled);
}

static gs_striped_lock lock = {.rank = GS_RANK_OBJECTS};
static volatile long pair[2];
static atomic_bool saw_half_a_write;

static void *read_and_write(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        gs_lock_to_read(&lock);
        if (pair[0] != pair[1])
            saw_half_a_write = true;
        if (round % 2) {
            gs_lock_upgrade(&lock);
            pair[0]++;
            pair[1]++;
        }
        gs_unlock(&lock);
    }
    return unused;
}

static void an_upgraded_lock_shuts_out_every_stripe(void **unused)
{
    (void)unused;
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, read_and_write, NULL), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_false(saw_half_a_write);
    assert_int_equal(pair[0], THREADS * ROUNDS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exit_waits_before_handlers_that_work_registered),
        cmocka_unit_test(cancelled_work_does_not_run_later),
        cmocka_unit_test(an_upgraded_lock_shuts_out_every_stripe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

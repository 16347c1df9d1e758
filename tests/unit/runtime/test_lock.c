/* The order is checked here in every build. */
#ifndef GS_CHECK_LOCK_ORDER
#define GS_CHECK_LOCK_ORDER
#endif
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "runtime/lock.h"

static gs_mutex life = GS_RECURSIVE_MUTEX(GS_RANK_CONTEXT_LIFE);
static gs_mutex outer = GS_MUTEX(GS_RANK_GRAPHS);
static gs_mutex queues[] = {GS_NESTING_MUTEX(GS_RANK_ONE_WAITER_QUEUE), GS_NESTING_MUTEX(GS_RANK_ONE_WAITER_QUEUE)};
static gs_mutex inner = GS_MUTEX(GS_RANK_OBJECTS);
static gs_mutex other_inner = GS_MUTEX(GS_RANK_OBJECTS);
static gs_mutex unranked;

/* Takes the locks, up to NULL, in a child. */
static bool is_refused(gs_mutex *const *locks)
{
    pid_t child = fork();
    if (!child) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        alarm(10);
        for (; *locks; locks++)
            gs_mutex_lock(*locks);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT));
    return status != 0;
}

#define IS_REFUSED(...) is_refused((gs_mutex *[]){__VA_ARGS__, NULL})

static void a_wrong_order_is_caught(void **state)
{
    (void)state;
    assert_false(IS_REFUSED(&outer, &inner));
    assert_true(IS_REFUSED(&inner, &outer));
    assert_true(IS_REFUSED(&inner, &other_inner));
    assert_true(IS_REFUSED(&inner, &inner));
    assert_true(IS_REFUSED(&unranked));
}

static void only_a_lock_that_is_held_may_recur(void **state)
{
    (void)state;
    assert_false(IS_REFUSED(&life, &inner, &life));
    assert_true(IS_REFUSED(&inner, &life));
}

static void nesting_locks_may_share_a_rank(void **state)
{
    (void)state;
    assert_false(IS_REFUSED(&queues[1], &queues[0]));
    assert_true(IS_REFUSED(&queues[0], &queues[0]));
    assert_true(IS_REFUSED(&queues[0], &inner, &queues[1]));
}

static void a_try_and_a_release_may_come_in_any_order(void **state)
{
    (void)state;
    gs_mutex_lock(&inner);
    assert_true(gs_mutex_try(&outer));
    assert_false(gs_mutex_try(&outer));
    assert_true(IS_REFUSED(&queues[0]));
    gs_mutex_unlock(&inner);
    assert_false(IS_REFUSED(&queues[0]));
    assert_true(IS_REFUSED(&life));
    gs_mutex_unlock(&outer);
    assert_false(IS_REFUSED(&life));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrong_order_is_caught),
        cmocka_unit_test(only_a_lock_that_is_held_may_recur),
        cmocka_unit_test(nesting_locks_may_share_a_rank),
        cmocka_unit_test(a_try_and_a_release_may_come_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

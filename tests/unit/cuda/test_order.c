/* The order of work in two contexts, and the end of one, which the emulator cannot show. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cuda/context/happens_before.h"

struct CUctx_st {
    char unused;
};

struct CUstream_st {
    CUcontext context;
    unsigned flags;
};

static struct CUctx_st first, second;
static CUcontext current;

static CUresult get_current(CUcontext *context)
{
    *context = current;
    return CUDA_SUCCESS;
}

static CUresult get_context(CUstream stream, CUcontext *context)
{
    *context = stream->context;
    return CUDA_SUCCESS;
}

static CUresult get_flags(CUstream stream, unsigned *flags)
{
    *flags = stream->flags;
    return CUDA_SUCCESS;
}

static CUresult is_capturing(CUstream stream, CUstreamCaptureStatus *status)
{
    (void)stream;
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

static int start(void **unused)
{
    (void)unused;
    gs_driver.cuCtxGetCurrent = get_current;
    gs_driver.cuStreamGetCtx = get_context;
    gs_driver.cuStreamGetFlags = get_flags;
    gs_driver.cuStreamIsCapturing = is_capturing;
    gs_order_start();
    return 0;
}

static gs_ordering order_of(gs_moment moment, CUstream stream)
{
    return gs_order_of(moment, &stream);
}

static void a_context_takes_only_its_own_work_along(void **unused)
{
    (void)unused;
    static struct CUstream_st user = {&first, CU_STREAM_NON_BLOCKING};
    static struct CUstream_st waiter = {&first, CU_STREAM_NON_BLOCKING};
    static struct CUstream_st freer = {&first, CU_STREAM_NON_BLOCKING};
    static struct CUstream_st doomed = {&second, CU_STREAM_NON_BLOCKING};
    static char event;
    current = &first;
    gs_moment kept = gs_order_now(&user);
    gs_order_record((CUevent)&event, &user);
    gs_moment gone = gs_order_now(&doomed);
    gs_order_forget_context(&second);

    assert_int_equal(order_of(gone, &freer), GS_ORDERED);
    assert_int_equal(order_of(kept, &freer), GS_UNORDERED);
    gs_order_wait(&waiter, (CUevent)&event);
    assert_int_equal(order_of(kept, &waiter), GS_ORDERED);

    /* The handle comes back, for a stream that the legacy one waits for. */
    doomed.flags = 0;
    current = &second;
    assert_int_equal(order_of(gs_order_now(&doomed), NULL), GS_ORDERED);
}

static void a_wait_for_one_context_leaves_the_other_waiting(void **unused)
{
    (void)unused;
    static struct CUstream_st user = {&first, CU_STREAM_NON_BLOCKING};
    static struct CUstream_st freer = {&first, CU_STREAM_NON_BLOCKING};
    current = &first;
    gs_order_wait_unseen(&freer);
    current = &second;
    gs_order_pass_all();
    current = &first;
    assert_int_equal(order_of(gs_order_now(&user), &freer), GS_ORDER_UNSEEN);
    gs_order_pass_all();
    assert_int_equal(order_of(gs_order_now(&user), &freer), GS_UNORDERED);
}

static void kernels_that_cannot_be_read_may_meet(void **unused)
{
    (void)unused;
    static struct CUstream_st user = {&first, CU_STREAM_NON_BLOCKING};
    static struct CUstream_st freer = {&first, CU_STREAM_NON_BLOCKING};
    current = &first;
    gs_moment use = gs_order_now(&user);
    gs_order_run_opaque(&freer);
    assert_int_equal(order_of(use, &freer), GS_UNORDERED);
    gs_order_run_opaque(&user);
    assert_int_equal(order_of(use, &freer), GS_ORDER_UNSEEN);
}

/* Giving up lasts, so this comes last. */
static void only_what_is_not_followed_is_assumed(void **unused)
{
    (void)unused;
    static struct CUstream_st user = {&first, CU_STREAM_NON_BLOCKING};
    current = &first;
    gs_moment signalled = gs_order_now(&user);
    gs_order_signal_unseen(&user);
    assert_int_equal(gs_order_of(signalled, NULL), GS_ORDER_UNSEEN);
    gs_order_give_up();
    gs_moment latest = gs_order_now(&user);
    assert_int_equal(gs_order_of(latest, NULL), GS_ORDER_GIVEN_UP);
    gs_order_pass_stream(&user);
    assert_int_equal(gs_order_of(latest, NULL), GS_ORDERED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_context_takes_only_its_own_work_along),
        cmocka_unit_test(a_wait_for_one_context_leaves_the_other_waiting),
        cmocka_unit_test(kernels_that_cannot_be_read_may_meet),
        cmocka_unit_test(only_what_is_not_followed_is_assumed),
    };
    return cmocka_run_group_tests(tests, start, NULL);
}

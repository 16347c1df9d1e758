#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"
#include "opencl/programs/prover.h"

enum { TRIALS = 3000, A = 3, B = 6, RESULT = 7 };

static int draw(int lowest, int highest)
{
    static uint64_t draws;
    return lowest + (int)(gs_hash_word(++draws) % (uint64_t)(highest - lowest + 1));
}

/* As OpenCL computes it. Division by zero may give anything, so it gives an odd value here. */
static int compute(gs_step_kind kind, int a, int b)
{
    switch (kind) {
    case GS_STEP_ADD:
        return a + b;
    case GS_STEP_SUBTRACT:
        return a - b;
    case GS_STEP_MULTIPLY:
        return a * b;
    case GS_STEP_DIVIDE:
        return b ? a / b : -77;
    case GS_STEP_REMAINDER:
        return b ? a % b : -77;
    case GS_STEP_AND:
        return a & b;
    case GS_STEP_SHIFT_LEFT:
        return a * (1 << (b & 7));
    case GS_STEP_SHIFT_RIGHT:
        return a >> (b & 7);
    case GS_STEP_MINIMUM:
        return a < b ? a : b;
    default:
        return a > b ? a : b;
    }
}

static void holds_every_result(gs_step_kind kind, bool is_signed)
{
    int lowest = is_signed ? -20 : 0;
    int a = draw(lowest, 100);
    int b = draw(lowest, 20);
    int ends[] = {a, a + draw(0, 12), b, b + draw(0, 12)};
    gs_proof_step steps[] = {{0},
                             {.kind = GS_STEP_CONSTANT, .constant = ends[0]},
                             {.kind = GS_STEP_CONSTANT, .constant = ends[1]},
                             {.kind = GS_STEP_EITHER, .a = 1, .b = 2},
                             {.kind = GS_STEP_CONSTANT, .constant = ends[2]},
                             {.kind = GS_STEP_CONSTANT, .constant = ends[3]},
                             {.kind = GS_STEP_EITHER, .a = 4, .b = 5},
                             {.kind = kind, .a = A, .b = B}};
    for (size_t i = 0; i <= RESULT; i++) {
        steps[i].bits = 8;
        steps[i].is_signed = is_signed;
    }
    gs_cl_interval values[RESULT + 1];
    assert_true(gs_prove(steps, RESULT + 1, NULL, values));
    for (a = ends[0]; a <= ends[1]; a++) {
        for (b = ends[2]; b <= ends[3]; b++) {
            int result = (uint8_t)compute(kind, a, b);
            result -= is_signed && result > INT8_MAX ? 256 : 0;
            assert_true(values[RESULT].low <= result && result <= values[RESULT].high);
        }
    }
}

static void an_interval_holds_every_result(void **state)
{
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++)
        for (gs_step_kind kind = GS_STEP_ADD; kind <= GS_STEP_MAXIMUM; kind++)
            holds_every_result(kind, trial % 2);
}

static bool fits(gs_step_kind id, gs_cl_shape shape, uint64_t size_bytes)
{
    const gs_proof_step steps[] = {{0},
                                   {.kind = id, .constant = 1, .bits = 64},
                                   {.kind = GS_STEP_OBJECT_SIZE, .bits = 64, .is_signed = true},
                                   {.kind = GS_STEP_TEST_ACCESS, .a = 1, .b = 2, .constant = 1}};
    gs_cl_interval values[4];
    return gs_prove(steps, 4, &(gs_proof_inputs){shape, &(gs_clc_bounds){.size_bytes = size_bytes}, NULL}, values);
}

static void needs_just(uint64_t size_bytes, gs_step_kind id, gs_cl_shape shape)
{
    assert_true(fits(id, shape, size_bytes));
    assert_false(fits(id, shape, size_bytes - 1));
}

static void ids_follow_the_shape(void **state)
{
    (void)state;
    const size_t offset[] = {0, 5};
    const size_t size[] = {99, 10};
    const size_t group[] = {1, 4};
    needs_just(15, GS_STEP_GLOBAL_ID, (gs_cl_shape){2, offset, size, group});
    needs_just(4, GS_STEP_LOCAL_ID, (gs_cl_shape){2, offset, size, group});
    needs_just(3, GS_STEP_GROUP_ID, (gs_cl_shape){2, offset, size, group});
    needs_just(10, GS_STEP_LOCAL_ID, (gs_cl_shape){2, NULL, size, NULL});
    needs_just(10, GS_STEP_GROUP_ID, (gs_cl_shape){2, NULL, size, NULL});
    needs_just(1, GS_STEP_GLOBAL_ID, (gs_cl_shape){1, offset, size, NULL});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interval_holds_every_result),
        cmocka_unit_test(ids_follow_the_shape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

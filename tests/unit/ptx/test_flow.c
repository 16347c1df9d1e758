#include "modules.h"

#include "base/hash.h"
#include "ptx/flow.h"

enum { BLOCKS = 12, GRAPHS = 300 };

static void nested_loops_have_depths(void **state)
{
    (void)state;
    gs_ptx_module *module = parsed(KERNEL("mov.b32 %r1, 0; outer: mov.b32 %r2, 0; inner: add.s32 %r2, %r2, %r1;"
                                          "@%p1 bra inner; debug: @%p2 bra outer; ret; mov.b32 %r3, 0;"));
    gs_arena arena = {0};
    const gs_ptx_function *kernel = last_function(module);
    gs_ptx_flow flow = gs_ptx_flow_of(&arena, kernel);
    static const uint32_t depths[] = {0, 1, 2, 1, 0, 0};
    assert_int_equal(flow.blocks.count, GS_COUNT_OF(depths));
    for (size_t i = 0; i < GS_COUNT_OF(depths); i++)
        assert_int_equal(flow.blocks.items[i]->loop_depth, depths[i]);
    assert_false(flow.blocks.items[5]->is_reachable);
    const gs_ptx_statement *add = &kernel->statements.items[4];
    assert_ptr_equal(gs_ptx_sole_writer(&flow, add->operands[2].reg, 4), kernel->statements.items);
    assert_null(gs_ptx_sole_writer(&flow, add->operands[1].reg, 4));
    gs_arena_release(&arena);
    gs_ptx_release(module);
}

static void a_jump_table_reaches_its_targets(void **state)
{
    (void)state;
    gs_ptx_module *module = parsed(KERNEL("table: .branchtargets a, b; brx.idx %r1, table; trap; a: ret; b: ret;"));
    gs_arena arena = {0};
    gs_ptx_flow flow = gs_ptx_flow_of(&arena, last_function(module));
    assert_int_equal(flow.blocks.items[0]->successors.count, 2);
    assert_int_equal(flow.order.count, 3);
    gs_arena_release(&arena);
    gs_ptx_release(module);
}

static bool reaches_without(const gs_ptx_block *from, const gs_ptx_block *to, const gs_ptx_block *avoided, bool *seen)
{
    if (from == avoided || seen[from->index])
        return false;
    seen[from->index] = true;
    bool found = from == to;
    GS_EACH (gs_ptx_block *, next, from->successors)
        found |= reaches_without(*next, to, avoided, seen);
    return found;
}

static void dominators_match_their_definition(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < GRAPHS; seed++) {
        gs_text text = {0};
        gs_text_puts(&text, HEADER ".entry k() {" REGISTERS "mov.b32 %r1, 0;");
        for (unsigned i = 0; i < BLOCKS; i++) {
            uint64_t choice = gs_hash_word(seed * BLOCKS + i + 1);
            gs_text_printf(&text, "L%u: %sbra L%u;", i, choice >> 32 & 7 ? "@%p1 " : "", (unsigned)(choice % BLOCKS));
        }
        gs_text_puts(&text, "}");
        gs_ptx_module *module = parsed(text.bytes);
        gs_arena arena = {0};
        gs_ptx_flow flow = gs_ptx_flow_of(&arena, last_function(module));
        GS_EACH (gs_ptx_block *, a, flow.order)
            GS_EACH (gs_ptx_block *, b, flow.order) {
                bool seen[BLOCKS + 1] = {0};
                bool expected = *a != *b && !reaches_without(flow.blocks.items[0], *b, *a, seen);
                assert_int_equal(gs_ptx_dominates(&flow, (*a)->first, (*b)->first), expected);
            }
        gs_arena_release(&arena);
        gs_ptx_release(module);
        gs_text_release(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nested_loops_have_depths),
        cmocka_unit_test(a_jump_table_reaches_its_targets),
        cmocka_unit_test(dominators_match_their_definition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

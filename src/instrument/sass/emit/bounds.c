/* Code that gets an object's bounds: from the launch block, from a slot, or by an address. */
#include "instrument/sass/emit/patcher.h"
#include "plan/snapshot.h"

gs_stack_place gs_emit_frame(gs_patcher *patcher, int32_t depth, unsigned spare)
{
    if (depth != GS_UNKNOWN_DEPTH)
        return (gs_stack_place){GS_SASS_STACK_POINTER, depth};
    gs_sass_move(patcher->code, spare, gs_sass_constant((uint32_t)patcher->state->stack_top));
    return (gs_stack_place){spare, -patcher->frame_bytes};
}

int32_t gs_slot_bytes(const gs_patcher *patcher)
{
    return patcher->state->slots_name_inputs ? GS_NAMING_SLOT_BYTES : GS_SLOT_BYTES;
}

int32_t gs_slot_offset(const gs_patcher *patcher, gs_pointer_source source)
{
    const gs_sass_state *state = patcher->state;
    return GS_USE_FLAG_BYTES + (int32_t)state->slot_of[gs_slot_key(state, source)] * gs_slot_bytes(patcher);
}

int32_t gs_origin_of_input(const gs_patcher *patcher, uint32_t input)
{
    bool is_tagged = input < GS_TAGGED_INPUTS && gs_is_argument(&patcher->state->plan->inputs.items[input]);
    return (int32_t)((input + 1) << GS_ORIGIN_INPUT_SHIFT | (is_tagged ? input : GS_NO_USE_FLAG));
}

void gs_emit_input_bounds(gs_patcher *patcher, unsigned quad, gs_sass_operand bounds)
{
    bounds.value += (int32_t)offsetof(gs_bounds, base);
    gs_sass_move(patcher->code, quad, gs_as_pair(bounds));
    bounds.value += (int32_t)(offsetof(gs_bounds, size_bytes) - offsetof(gs_bounds, base));
    gs_sass_move(patcher->code, quad + 2, gs_as_pair(bounds));
}

void gs_emit_slot_origin(gs_patcher *patcher, unsigned d, gs_stack_place slot)
{
    if (patcher->state->slots_name_inputs)
        gs_sass_load_local(patcher->code, d, slot.reg, slot.offset, GS_NAMING_SLOT_BYTES);
    else
        gs_sass_load_local(patcher->code, d, slot.reg, slot.offset + GS_SLOT_ORIGIN, sizeof(uint32_t));
}

gs_sass_operand gs_emit_index_of_input(gs_patcher *patcher, unsigned work, unsigned origin)
{
    gs_sass_builder *code = patcher->code;
    gs_sass_shift_right(code, work, origin, GS_SASS_RZ, gs_sass_immediate(GS_ORIGIN_INPUT_SHIFT), false);
    gs_sass_logic(code, work, work, gs_sass_immediate(UINT16_MAX), GS_SASS_RZ, GS_SASS_A & GS_SASS_B);
    gs_sass_multiply_add(code, work + 1, work, gs_sass_immediate(sizeof(gs_bounds)), GS_SASS_RZ);
    gs_sass_operand bounds = gs_block_word(patcher, gs_input_offset(0) - sizeof(gs_bounds));
    bounds.reg = (uint16_t)(work + 1);
    return bounds;
}

/* A thread that takes no part may never have written the slot, and must not read beyond the parameters. */
static void fetch_named_bounds(gs_patcher *patcher, unsigned quad, gs_stack_place slot, unsigned predicate)
{
    int32_t first_invalid = (int32_t)(patcher->state->plan->inputs.count + 1) << GS_ORIGIN_INPUT_SHIFT;
    gs_emit_slot_origin(patcher, quad, slot);
    gs_sass_compare(patcher->code, predicate, quad, gs_sass_immediate(first_invalid),
                    (gs_sass_test){.relation = GS_SASS_LT});
    gs_sass_select(patcher->code, quad, quad, gs_sass_immediate(0), gs_sass_register(predicate));
    gs_emit_input_bounds(patcher, quad, gs_emit_index_of_input(patcher, quad + 2, quad));
}

void gs_emit_slot_bounds(gs_patcher *patcher, unsigned quad, gs_stack_place slot, unsigned predicate)
{
    if (patcher->state->slots_name_inputs) {
        fetch_named_bounds(patcher, quad, slot, predicate);
        return;
    }
    gs_sass_load_local(patcher->code, quad, slot.reg, slot.offset + GS_SLOT_BASE, sizeof(uint64_t));
    gs_sass_load_local(patcher->code, quad + 2, slot.reg, slot.offset + GS_SLOT_SIZE, sizeof(uint64_t));
}

/* Goes to the label unless the predicate is true in some thread. */
static void branch_if_none(gs_patcher *patcher, unsigned predicate, gs_sass_label label)
{
    gs_sass_vote_any(patcher->code, predicate, gs_sass_register(predicate));
    gs_sass_only_if(patcher->code, gs_sass_not(gs_sass_register(predicate)));
    gs_sass_branch(patcher->code, label);
}

static void test_lowest_bit(gs_patcher *patcher, unsigned predicate, unsigned word)
{
    gs_sass_test_bits(patcher->code, predicate, word, gs_sass_immediate(1), gs_sass_not(gs_sass_register(GS_SASS_PT)));
}

static void find_cell(gs_patcher *patcher, unsigned pair, unsigned cell)
{
    gs_sass_move(patcher->code, pair, gs_as_pair(gs_block_word(patcher, offsetof(gs_launch_header, snapshot))));
    gs_sass_multiply_wide(patcher->code, pair, cell, gs_sass_immediate(GS_CELL_BYTES), pair, false);
}

/* Leaves the leaf's cell in the second single. A search is right for any address, so if one thread needs it, all
 * make it. */
static void search_snapshot(gs_patcher *patcher, unsigned address, const gs_scratch *scratch)
{
    gs_sass_builder *code = patcher->code;
    unsigned node = scratch->quad;
    unsigned work = scratch->pairs[0];
    unsigned cell = scratch->singles[1];
    gs_sass_operand is_at_leaf = gs_sass_register(scratch->predicates[0]);
    gs_sass_operand test = gs_sass_register(scratch->predicates[1]);
    gs_sass_label again = gs_sass_new_label(code);
    gs_sass_label done = gs_sass_new_label(code);
    gs_sass_move(code, work, gs_as_pair(gs_block_word(patcher, offsetof(gs_launch_header, snapshot_classes))));
    gs_sass_logic(code, node, scratch->singles[0], gs_sass_immediate(GS_SNAPSHOT_CLASSES - 1), GS_SASS_RZ,
                  GS_SASS_A & GS_SASS_B);
    gs_sass_move(code, cell, gs_sass_immediate(GS_NO_LEAF));
    gs_sass_shift_right(code, node, work, work + 1, gs_sass_register(node), false);
    test_lowest_bit(patcher, test.reg, node);
    branch_if_none(patcher, test.reg, done);

    gs_sass_move(code, cell, gs_block_word(patcher, offsetof(gs_launch_header, snapshot_root)));
    test_lowest_bit(patcher, is_at_leaf.reg, cell);
    gs_sass_place(code, again);
    find_cell(patcher, work, cell);
    gs_sass_only_if(code, gs_sass_not(is_at_leaf));
    gs_sass_load_global(code, node, work, 0, sizeof(gs_snapshot_node));
    gs_emit_compare_wide(patcher, test.reg, address, gs_sass_register(node), (gs_sass_test){.relation = GS_SASS_LT});
    gs_sass_only_if(code, gs_sass_not(is_at_leaf));
    gs_sass_select(code, cell, node + 2, gs_sass_register(node + 3), test);
    test_lowest_bit(patcher, is_at_leaf.reg, cell);
    gs_sass_vote_any(code, test.reg, gs_sass_not(is_at_leaf));
    gs_sass_only_if(code, test);
    gs_sass_branch(code, again);
    gs_sass_place(code, done);
}

/* The device's form of gs_table_index, and of the rule in abi.h for when an entry applies to a pointer. */
static void look_in_table(gs_patcher *patcher, unsigned address, const gs_scratch *scratch)
{
    gs_sass_builder *code = patcher->code;
    unsigned base = scratch->quad;
    unsigned size = scratch->quad + 2U;
    unsigned work = scratch->pairs[0];
    unsigned class = scratch->singles[0];
    gs_sass_operand matches = gs_sass_register(scratch->predicates[1]);
    gs_sass_move(code, work, gs_as_pair(gs_block_word(patcher, offsetof(gs_launch_header, table))));
    gs_sass_add(code, size, GS_SASS_PT, class, gs_sass_immediate(-1));
    gs_sass_shift_right(code, base, address, address + 1, gs_sass_register(class), false);
    gs_sass_compare(code, matches.reg, size, gs_sass_immediate(GS_CLASS_SHIFT - 1),
                    (gs_sass_test){.relation = GS_SASS_LT});
    gs_sass_logic(code, base, base, gs_sass_immediate((1 << GS_TABLE_INDEX_BITS) - 1), GS_SASS_RZ,
                  GS_SASS_A & GS_SASS_B);
    gs_sass_multiply_wide(code, work, base, gs_sass_immediate(sizeof(gs_table_entry)), work, false);
    gs_sass_load_global(code, scratch->quad, work, 0, sizeof(gs_table_entry));

    for (unsigned half = 0; half < 2; half++)
        gs_sass_logic(code, work + half, address + half, gs_sass_register(base + half), GS_SASS_RZ,
                      GS_SASS_A ^ GS_SASS_B);
    for (unsigned half = 0; half < 2; half++)
        gs_sass_shift_right(code, work + half, work, work + 1, gs_sass_register(class), half);
    gs_sass_logic(code, work, work, gs_sass_register(work + 1), GS_SASS_RZ, GS_SASS_A | GS_SASS_B);
    gs_sass_compare(code, matches.reg, work, gs_sass_register(GS_SASS_RZ),
                    (gs_sass_test){GS_SASS_EQ, .other = matches});
    gs_sass_select(code, size, size, gs_sass_immediate(0), matches);
    gs_sass_select(code, size + 1, size + 1, gs_sass_immediate(GS_ADDRESS_LIMIT >> 32), matches);
    gs_sass_only_if(code, gs_sass_not(matches));
    gs_sass_move(code, base, gs_as_pair(gs_block_word(patcher, offsetof(gs_launch_header, lowest_address))));
}

static void test_start(gs_patcher *patcher, unsigned address, const gs_scratch *scratch)
{
    gs_emit_compare_wide(patcher, scratch->predicates[0], address, gs_sass_register(scratch->quad),
                         (gs_sass_test){.relation = GS_SASS_EQ});
}

static void read_leaf(gs_patcher *patcher, unsigned address, const gs_scratch *scratch)
{
    gs_sass_builder *code = patcher->code;
    unsigned leaf = scratch->pairs[0];
    unsigned cell = scratch->singles[1];
    gs_sass_operand is_read = gs_sass_register(scratch->predicates[1]);
    gs_sass_operand has_leaf = gs_sass_register(scratch->predicates[0]);
    gs_sass_compare(code, has_leaf.reg, cell, gs_sass_immediate(GS_NO_LEAF), (gs_sass_test){.relation = GS_SASS_NE});
    find_cell(patcher, leaf, cell);
    gs_sass_only_if(code, has_leaf);
    gs_sass_load_global(code, scratch->quad, leaf, -GS_CELL_BYTES, sizeof(gs_table_entry));
    gs_emit_compare_wide(patcher, is_read.reg, address, gs_sass_register(scratch->quad),
                         (gs_sass_test){GS_SASS_LE, .other = has_leaf});
    test_start(patcher, address, scratch);
    gs_sass_only_if(code, is_read);
    gs_sass_load_global(code, scratch->quad, leaf, (int32_t)offsetof(gs_snapshot_leaf, wide) - GS_CELL_BYTES,
                        sizeof(gs_table_entry));
}

void gs_emit_lookup(gs_patcher *patcher, unsigned address, const gs_scratch *scratch, bool tests_start)
{
    gs_sass_builder *code = patcher->code;
    gs_sass_label done = gs_sass_new_label(code);
    gs_sass_shift_right(code, scratch->singles[0], address, address + 1, gs_sass_immediate(GS_CLASS_SHIFT), false);
    search_snapshot(patcher, address, scratch);
    look_in_table(patcher, address, scratch);
    gs_sass_compare(code, scratch->predicates[1], scratch->singles[1], gs_sass_immediate(GS_NO_LEAF),
                    (gs_sass_test){.relation = GS_SASS_NE});
    if (tests_start)
        test_start(patcher, address, scratch);
    branch_if_none(patcher, scratch->predicates[1], done);
    read_leaf(patcher, address, scratch);
    gs_sass_place(code, done);
}

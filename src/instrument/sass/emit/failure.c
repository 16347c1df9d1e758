/* The shared code around the failure handler. It gets the access's bounds, its pointer's tag, and whether the thread
 * has been counted. */
#include "instrument/sass/emit/handler_calls.h"

static void take_bounds_of_block(gs_patcher *patcher, gs_sass_operand guard)
{
    gs_sass_builder *code = patcher->code;
    const gs_shared_extent *shared = &patcher->state->shared;
    gs_sass_move(code, WORK, gs_block_word(patcher, offsetof(gs_launch_header, dynamic_shared_bytes)));
    gs_sass_add(code, WORK, GS_SASS_PT, shared->has_dynamic_part ? WORK : GS_SASS_RZ,
                gs_sass_immediate((int32_t)shared->static_bytes));
    gs_sass_move(code, WORK + 1, gs_sass_immediate(SHARED_UPPER_HALF));
    const unsigned words[] = {GS_SASS_RZ, WORK + 1, WORK, GS_SASS_RZ};
    for (unsigned i = 0; i < GS_COUNT_OF(words); i++)
        gs_sass_select(code, BOUNDS + i, words[i], gs_sass_register(BOUNDS + i), guard);
}

/* A generic access that is in shared memory goes on as a shared one, under the next site. */
static void enter_shared_window(gs_patcher *patcher)
{
    gs_sass_builder *code = patcher->code;
    gs_sass_operand is_shared = gs_sass_register(P0);
    gs_sass_is_shared(code, P0, ADDRESS);
    gs_sass_compare(code, P0, PLACE, gs_sass_immediate(MAY_BE_SHARED), (gs_sass_test){GS_SASS_GE, .other = is_shared});
    take_bounds_of_block(patcher, is_shared);
    gs_sass_only_if(code, is_shared);
    gs_mask(code, ADDRESS, ADDRESS, GS_SHARED_OFFSET_MASK);
    gs_sass_only_if(code, is_shared);
    gs_sass_add(code, FLAGS, GS_SASS_PT, FLAGS, gs_sass_immediate(1 << GS_ACCESS_SITE_SHIFT));
    gs_sass_select(code, ADDRESS + 1, ADDRESS + 1, gs_sass_immediate(SHARED_UPPER_HALF), gs_sass_not(is_shared));
    gs_sass_select(code, ORIGIN, ORIGIN, gs_sass_immediate(GS_NO_USE_FLAG), gs_sass_not(is_shared));
}

static void fetch_bounds(gs_patcher *patcher, gs_bounds_kind kind)
{
    gs_sass_builder *code = patcher->code;
    gs_stack_place frame = gs_emit_frame(patcher, GS_UNKNOWN_DEPTH, FRAME);
    if (kind == GS_BOUNDS_OF_INPUT) {
        gs_emit_input_bounds(patcher, BOUNDS, gs_emit_index_of_input(patcher, WORK, ORIGIN));
    } else if (kind == GS_BOUNDS_IN_SLOT) {
        gs_sass_add(code, WORK, GS_SASS_PT, frame.reg, gs_sass_register(ORIGIN));
        gs_emit_slot_bounds(patcher, BOUNDS, (gs_stack_place){WORK, frame.offset}, P0);
        gs_sass_move(code, ORIGIN, gs_sass_immediate(GS_NO_USE_FLAG));
        /* A thread that takes no part may never have written the slot. */
        gs_sass_compare(code, P0, LENGTH, gs_sass_register(GS_SASS_RZ), (gs_sass_test){.relation = GS_SASS_NE});
        gs_sass_only_if(code, gs_sass_register(P0));
        gs_emit_slot_origin(patcher, ORIGIN, (gs_stack_place){WORK, frame.offset});
    } else if (kind == GS_BOUNDS_BY_ADDRESS) {
        gs_emit_lookup(patcher, ADDRESS,
                       &(gs_scratch){BOUNDS, {WORK}, {OTHER_WORK, OTHER_WORK + 1}, .predicates = {P0, P1}}, false);
    } else {
        take_bounds_of_block(patcher, gs_sass_register(GS_SASS_PT));
    }
    if ((kind == GS_BOUNDS_IN_SLOT || kind == GS_BOUNDS_BY_ADDRESS) && patcher->has_generic_checks)
        enter_shared_window(patcher);
}

/* A word that was rounded down to before its object is judged by the object's first byte. */
static void undo_rounding(gs_patcher *patcher)
{
    gs_sass_builder *code = patcher->code;
    gs_emit_subtract_wide(patcher, WORK, BOUNDS, ADDRESS, P0);
    gs_mask(code, OTHER_WORK, PLACE, ROUNDING_MASK);
    gs_copy_register(code, OTHER_WORK + 1, GS_SASS_RZ);
    gs_emit_compare_wide(patcher, P0, WORK, gs_sass_register(OTHER_WORK), (gs_sass_test){.relation = GS_SASS_GT});
    for (unsigned half = 0; half < 2; half++)
        gs_sass_select(code, ADDRESS + half, ADDRESS + half, gs_sass_register(BOUNDS + half), gs_sass_register(P0));
}

/* Leaves the number of the use flag in OTHER_WORK. */
static void note_use(gs_patcher *patcher)
{
    gs_sass_builder *code = patcher->code;
    gs_mask(code, OTHER_WORK, ORIGIN, GS_NO_USE_FLAG);
    if (!patcher->state->tagged_inputs)
        return;
    gs_emit_subtract_wide(patcher, WORK, ADDRESS, BOUNDS, P0);
    gs_sass_compare(code, P1, LENGTH, gs_sass_register(GS_SASS_RZ), (gs_sass_test){.relation = GS_SASS_NE});
    gs_emit_compare_wide(patcher, P0, WORK, gs_sass_register(BOUNDS + 2),
                         (gs_sass_test){GS_SASS_LT, .other = gs_sass_register(P1)});
    gs_sass_add(code, WORK, GS_SASS_PT, OTHER_WORK, gs_sass_register(FRAME));
    gs_sass_only_if(code, gs_sass_register(P0));
    gs_sass_store_local(code, WORK, -patcher->frame_bytes, GS_SASS_RZ, 1);
}

/* An input with no tag of its own is loose, as a loaded pointer is, unless it is its object's start. */
static void find_tag(gs_patcher *patcher)
{
    gs_sass_builder *code = patcher->code;
    gs_sass_move(code, COUNTED_AT, gs_as_pair(gs_emit_index_of_input(patcher, WORK, ORIGIN)));
    gs_sass_compare(code, P1, WORK, gs_sass_register(GS_SASS_RZ), (gs_sass_test){.relation = GS_SASS_NE});
    gs_emit_compare_wide(patcher, P0, COUNTED_AT, gs_sass_register(BOUNDS),
                         (gs_sass_test){GS_SASS_NE, .other = gs_sass_register(P1)});
    gs_sass_compare(code, P0, ORIGIN, gs_sass_register(GS_SASS_RZ),
                    (gs_sass_test){GS_SASS_LT, true, true, gs_sass_register(P0)});
    gs_sass_compare(code, P0, OTHER_WORK, gs_sass_immediate(GS_NO_USE_FLAG),
                    (gs_sass_test){GS_SASS_NE, .is_or = true, .other = gs_sass_register(P0)});
    gs_sass_select(code, GS_ROUTINE_TAG, GS_SASS_RZ, gs_sass_immediate(1), gs_sass_not(gs_sass_register(P0)));
    gs_sass_shift_left(code, GS_ROUTINE_TAG, GS_ROUTINE_TAG, gs_sass_register(OTHER_WORK));
    gs_copy_register(code, GS_ROUTINE_INPUT, WORK);
}

uint32_t gs_failure_stack_bytes(const gs_plan *plan)
{
    return GS_ROUTINE_SKIPPED_BYTES + GS_ROUTINE_STACK_BYTES + (plan->counter_count + 95) / 64 * 16;
}

/* It differs between launches and blocks, which are what follow each other on one stack. */
static void find_signature(gs_patcher *patcher, unsigned d, unsigned spare)
{
    enum { MULTIPLIER = 0x2545f491 };
    gs_sass_move(patcher->code, d, gs_block_word(patcher, offsetof(gs_launch_header, launch_serial)));
    for (unsigned axis = 3; axis--;) {
        gs_sass_read_special(patcher->code, spare, GS_SASS_BLOCK_X + axis);
        gs_sass_multiply_add(patcher->code, d, d, gs_sass_immediate(MULTIPLIER), spare);
    }
}

/* Clearing a word at a thread's start would slow every thread. So it is stored twice, once scrambled, and counts as
 * zero unless both agree. These work on COUNTED_AT and the register after it. */
enum { PAIR = COUNTED_AT, SIGNATURE = OTHER_WORK + 1 };

static void load_lasting_word(gs_patcher *patcher, unsigned place, int32_t offset)
{
    gs_sass_builder *code = patcher->code;
    gs_sass_load_local(code, PAIR, place, offset, 8);
    find_signature(patcher, SIGNATURE, WORK);
    gs_sass_logic(code, WORK, PAIR, gs_sass_register(SIGNATURE), GS_SASS_RZ, GS_SASS_A ^ GS_SASS_B);
    gs_sass_compare(code, P0, WORK, gs_sass_register(PAIR + 1), (gs_sass_test){.relation = GS_SASS_EQ});
    gs_sass_select(code, PAIR, PAIR, gs_sass_immediate(0), gs_sass_register(P0));
}

static void keep_lasting_word(gs_patcher *patcher, int32_t offset)
{
    gs_sass_logic(patcher->code, PAIR + 1, PAIR, gs_sass_register(SIGNATURE), GS_SASS_RZ, GS_SASS_A ^ GS_SASS_B);
    gs_keep(patcher->code, offset, PAIR);
}

/* A thread counts once at each site, so it keeps a bit for each. This leaves the place of the site's word on the stack,
 * and what the word becomes if the thread is counted. */
static void find_whether_counted(gs_patcher *patcher)
{
    gs_sass_builder *code = patcher->code;
    enum { BIT = OTHER_WORK, PLACE_OF_PAIR = FRAME };
    gs_shift_down(code, BIT, FLAGS, GS_ACCESS_SITE_SHIFT);
    gs_shift_down(code, PLACE_OF_PAIR, BIT, 5);
    gs_sass_multiply_add(code, PLACE_OF_PAIR, PLACE_OF_PAIR, gs_sass_immediate(-8), GS_SASS_STACK_POINTER);
    gs_sass_store_local(code, GS_SASS_STACK_POINTER, KEPT_PLACE, PLACE_OF_PAIR, 4);
    gs_sass_store_local(code, GS_SASS_STACK_POINTER, KEPT_PLACE + 4, PLACE, 4);
    load_lasting_word(patcher, PLACE_OF_PAIR, COUNTED);

    gs_mask(code, BIT, BIT, 31);
    gs_sass_move(code, WORK, gs_sass_immediate(1));
    gs_sass_shift_left(code, BIT, WORK, gs_sass_register(BIT));
    gs_sass_test_bits(code, P0, PAIR, gs_sass_register(BIT), gs_sass_not(gs_sass_register(GS_SASS_PT)));
    gs_sass_select(code, WORK, GS_SASS_RZ, gs_sass_immediate(GS_ACCESS_IS_COUNTED), gs_sass_not(gs_sass_register(P0)));
    gs_sass_logic(code, GS_ROUTINE_FLAGS, FLAGS, gs_sass_register(WORK), GS_SASS_RZ, GS_SASS_A | GS_SASS_B);
    gs_sass_logic(code, PAIR, PAIR, gs_sass_register(BIT), GS_SASS_RZ, GS_SASS_A | GS_SASS_B);
    keep_lasting_word(patcher, KEPT_COUNTED);
}

void gs_emit_clear_counted(gs_patcher *patcher, int32_t depth, unsigned pair)
{
    for (unsigned half = 0; half < 2; half++)
        gs_copy_register(patcher->code, pair + half, GS_SASS_RZ);
    for (uint32_t site = 0; site < patcher->state->plan->counter_count; site += 32)
        gs_keep(patcher->code, COUNTED - depth - 8 * (int32_t)(site / 32), pair);
}

static void take_result(gs_patcher *patcher)
{
    gs_sass_builder *code = patcher->code;
    gs_recall(code, KEPT_COUNTED, COUNTED_AT);
    gs_sass_load_local(code, WORK, GS_SASS_STACK_POINTER, KEPT_PLACE, 4);
    gs_sass_test_bits(code, P0, GS_ROUTINE_RESULT, gs_sass_immediate(GS_WAS_COUNTED),
                      gs_sass_not(gs_sass_register(GS_SASS_PT)));
    gs_sass_only_if(code, gs_sass_register(P0));
    gs_sass_store_local(code, WORK, COUNTED, COUNTED_AT, 8);
    gs_sass_load_local(code, OTHER_WORK + 1, GS_SASS_STACK_POINTER, VERDICTS, 4);
    gs_mask(code, OTHER_WORK, GS_ROUTINE_RESULT, GS_GOES_AHEAD);
    gs_keep(code, VERDICTS, OTHER_WORK);
}

/* Defused reads can make a loop endless, if only a loaded value can end it. */
static void stop_runaway(gs_patcher *patcher)
{
    enum { MOST_DEFUSALS = 1 << 16 };
    gs_sass_builder *code = patcher->code;
    gs_sass_label done = gs_sass_new_label(code);
    gs_sass_load_local(code, WORK, GS_SASS_STACK_POINTER, KEPT_PLACE + 4, 4);
    gs_sass_compare(code, P1, OTHER_WORK, gs_sass_register(GS_SASS_RZ), (gs_sass_test){.relation = GS_SASS_NE});
    gs_sass_test_bits(code, P1, WORK, gs_sass_immediate(IS_NEVER_DEFUSED), gs_sass_register(P1));
    gs_sass_vote_any(code, P0, gs_sass_not(gs_sass_register(P1)));
    gs_sass_only_if(code, gs_sass_not(gs_sass_register(P0)));
    gs_sass_branch(code, done);
    load_lasting_word(patcher, GS_SASS_STACK_POINTER, DEFUSALS);
    gs_sass_only_if(code, gs_sass_not(gs_sass_register(P1)));
    gs_sass_add(code, PAIR, GS_SASS_PT, PAIR, gs_sass_immediate(1));
    gs_sass_compare(code, P0, PAIR, gs_sass_immediate(MOST_DEFUSALS), (gs_sass_test){.relation = GS_SASS_GE});
    gs_mask(code, PAIR, PAIR, MOST_DEFUSALS - 1);
    keep_lasting_word(patcher, DEFUSALS);
    gs_sass_only_if(code, gs_sass_register(P0));
    gs_sass_exit(code);
    gs_sass_place(code, done);
}

bool gs_emit_failure_entries(gs_patcher *patcher)
{
    gs_sass_builder *code = patcher->code;
    gs_sass_label common = 0;
    for (gs_bounds_kind kind = 0; kind < GS_BOUNDS_KINDS; kind++) {
        if (!patcher->handlers[kind])
            continue;
        common = common ? common : gs_sass_new_label(code);
        gs_enter_handler(code, patcher->handlers[kind]);
        fetch_bounds(patcher, kind);
        gs_sass_branch(code, common);
    }
    if (!common)
        return true;
    gs_sass_place(code, common);
    undo_rounding(patcher);
    note_use(patcher);
    find_tag(patcher);
    find_whether_counted(patcher);
    gs_copy_register(code, GS_ROUTINE_LENGTH, LENGTH);
    gs_copy_register(code, GS_ROUTINE_TAKES_PART, LENGTH);
    gs_mask(code, GS_ROUTINE_CODE_OFFSET, PLACE, ~(ROUNDING_MASK | IS_NEVER_DEFUSED | MAY_BE_SHARED));
    for (unsigned i = 0; i < 4; i++)
        gs_copy_register(code, GS_ROUTINE_BASE + i, BOUNDS + i);
    gs_routine_options options = gs_handler_options(patcher);
    if (!gs_sass_emit_failure_handler(code, patcher->state->arena, &options))
        return false;
    take_result(patcher);
    stop_runaway(patcher);
    gs_leave_handler(code);
    return true;
}

/* An access whose quick check has failed in some thread. The warp asks the failure handler about it. A thread whose
 * access may not go ahead skips it, and gets zeroes. */
#include "instrument/sass/emit/handler_calls.h"

/* It has a sign, and none of the bits of the block's rank in its cluster. */
static void pass_offset_in_array(gs_patcher *patcher, const gs_sass_access *access)
{
    enum { RANK_IN_CLUSTER = 0x88 };
    gs_sass_builder *code = patcher->code;
    int32_t offset = access->offset - (int32_t)patcher->state->shared.start;
    gs_copy_register(code, ADDRESS, gs_emit_shared_address(patcher, ADDRESS, access, offset));
    if (patcher->state->flow.family >= GS_SASS_SM90) {
        gs_sass_read_special(code, ADDRESS + 1, RANK_IN_CLUSTER);
        gs_sass_multiply_add(code, ADDRESS, ADDRESS + 1, gs_sass_immediate(~GS_SHARED_OFFSET_MASK), ADDRESS);
    }
    gs_sass_shift_right_signed(code, ADDRESS + 1, ADDRESS, gs_sass_immediate(31));
    gs_sass_add(code, ADDRESS + 1, GS_SASS_PT, ADDRESS + 1, gs_sass_immediate(SHARED_UPPER_HALF));
}

static void pass_extent(gs_patcher *patcher, const gs_sass_check *check)
{
    gs_sass_builder *code = patcher->code;
    const gs_sass_access *access = check->access;
    int32_t low_bits = access->size_bytes - 1;
    if (access->space == GS_SPACE_SHARED && patcher->state->shared.is_array) {
        pass_offset_in_array(patcher, access);
    } else if (access->space == GS_SPACE_SHARED) {
        gs_mask(code, ADDRESS, gs_emit_shared_address(patcher, ADDRESS, access, access->offset), GS_SHARED_OFFSET_MASK);
        gs_sass_move(code, ADDRESS + 1, gs_sass_immediate(SHARED_UPPER_HALF));
    } else {
        gs_emit_global_address(patcher, ADDRESS, access, access->offset, LENGTH);
    }
    uint32_t flags = check->site << GS_ACCESS_SITE_SHIFT | (gs_is_bulk(access) ? GS_ACCESS_IS_RANGE : 0);
    gs_sass_move(code, FLAGS, gs_sass_immediate((int32_t)flags));
    if (gs_is_bulk(access)) {
        gs_emit_bulk_units(patcher, LENGTH, access);
        gs_sass_multiply_add(code, LENGTH, LENGTH, gs_sass_immediate(access->size_bytes), GS_SASS_RZ);
    } else {
        gs_sass_move(code, LENGTH, gs_sass_immediate(check->is_rounded ? 1 : check->used_bytes));
    }
    if (access->is_shortened) {
        gs_mask(code, ORIGIN, ADDRESS, low_bits);
        gs_sass_move(code, LENGTH, gs_sass_immediate(access->size_bytes));
        gs_sass_add(code, LENGTH, GS_SASS_PT, LENGTH, gs_sass_not(gs_sass_register(ORIGIN)));
        gs_mask(code, ADDRESS, ADDRESS, ~low_bits);
    } else {
        gs_sass_logic(code, FLAGS, ADDRESS, gs_sass_immediate(low_bits), FLAGS, AND | GS_SASS_C);
    }
    if (check->lanes) {
        /* The sign of lane - lanes says whether the length stays. */
        gs_sass_read_special(code, ORIGIN, GS_SASS_LANE);
        gs_sass_add(code, ORIGIN, GS_SASS_PT, ORIGIN, gs_sass_immediate(-check->lanes));
        gs_shift_down(code, ORIGIN, ORIGIN, 31);
        gs_sass_multiply_add(code, LENGTH, LENGTH, gs_sass_register(ORIGIN), GS_SASS_RZ);
    }
    if (check->skipped_bytes)
        gs_sass_add(code, ADDRESS, GS_SASS_PT, ADDRESS, gs_sass_immediate(check->skipped_bytes));
}

static void call_handler(gs_patcher *patcher, size_t index, const gs_sass_check *check)
{
    gs_sass_builder *code = patcher->code;
    const gs_sass_access *access = check->access;
    gs_begin_handler_call(patcher);
    pass_extent(patcher, check);
    const gs_sass_operand conditions[] = {patcher->state->flow.instructions[index].guard, access->condition};
    for (size_t i = 0; i < GS_COUNT_OF(conditions); i++)
        if (!gs_is_always(conditions[i]))
            gs_sass_select(code, LENGTH, LENGTH, gs_sass_immediate(0), conditions[i]);
    int32_t rounding = check->is_rounded ? (access->size_bytes - 1) & ROUNDING_MASK : 0;
    int32_t bits = (check->may_be_shared ? MAY_BE_SHARED : 0) | (check->is_never_defused ? IS_NEVER_DEFUSED : 0);
    gs_sass_move(code, PLACE, gs_sass_immediate((int32_t)gs_sass_offset_of(index) | rounding | bits));

    gs_bounds_kind kind = access->space == GS_SPACE_SHARED ? GS_BOUNDS_OF_BLOCK : GS_BOUNDS_BY_ADDRESS;
    int32_t origin = GS_NO_USE_FLAG;
    if (check->source.kind == GS_FROM_INPUT) {
        kind = GS_BOUNDS_OF_INPUT;
        origin = gs_origin_of_input(patcher, check->source.id);
    } else if (gs_is_in_slot(check->source)) {
        kind = GS_BOUNDS_IN_SLOT;
        origin = gs_slot_offset(patcher, check->source);
    }
    gs_sass_move(code, ORIGIN, gs_sass_immediate(origin));
    patcher->has_generic_checks |= check->may_be_shared;
    gs_end_handler_call(patcher, &patcher->handlers[kind]);
}

/* A loop that retries an atomic ends only if that seems to have worked. */
static void give_substitutes(gs_patcher *patcher, const gs_sass_instruction *instruction, gs_sass_operand is_defused)
{
    for (const gs_sass_operand *result = instruction->results;
         result < instruction->results + instruction->result_count; result++) {
        for (unsigned k = 0; k < gs_registers_in(result); k++) {
            gs_sass_operand always = gs_sass_register(GS_SASS_PT);
            gs_sass_only_if(patcher->code, is_defused);
            if (result->reg >= GS_SASS_P0)
                gs_emit_all_of(patcher, result->reg, always, always, always);
            else
                gs_sass_move(patcher->code, result->reg + k,
                             gs_sass_immediate(!k && instruction->flags & GS_SASS_RETURNS_SUCCESS));
        }
    }
}

void gs_emit_exact_access(gs_patcher *patcher, size_t index)
{
    gs_sass_builder *code = patcher->code;
    const gs_sass_step *step = &patcher->state->steps[index];
    const gs_sass_instruction *instruction = &patcher->state->flow.instructions[index];
    unsigned calls = 0;
    bool is_never_defused = false;
    for (const gs_sass_check *check = step->checks; check < step->checks + step->check_count; check++) {
        if (check->is_checked)
            call_handler(patcher, index, check);
        calls += check->is_checked;
        is_never_defused |= check->is_never_defused;
    }
    if (!calls || is_never_defused) {
        gs_emit_copy(patcher, index);
        return;
    }
    gs_scratch scratch =
        gs_scratch_borrow(patcher, index, GS_ACROSS_INSTRUCTION, (gs_scratch_wanted){.singles = 1, .predicates = 1});
    gs_sass_operand is_defused = gs_sass_register(scratch.predicates[0]);
    for (unsigned i = 0; i < calls; i++) {
        gs_sass_load_local(code, scratch.singles[0], GS_SASS_STACK_POINTER, VERDICTS + 4 * (int32_t)i, 4);
        gs_sass_compare(code, is_defused.reg, scratch.singles[0], gs_sass_register(GS_SASS_RZ),
                        (gs_sass_test){GS_SASS_EQ, .is_or = i, .other = i ? is_defused : (gs_sass_operand){0}});
    }
    if (gs_is_bulk(instruction->accesses)) {
        /* It is uniform, so it takes no ordinary guard. */
        gs_sass_label skipped = gs_sass_new_label(code);
        gs_scratch_release_and_branch(patcher, &scratch, gs_sass_register(GS_SASS_PT), skipped);
        gs_emit_copy(patcher, index);
        gs_sass_place(code, skipped);
        return;
    }
    if (instruction->flags & GS_SASS_CROSSES_LANES)
        gs_sass_vote_any(code, is_defused.reg, is_defused);
    give_substitutes(patcher, instruction, is_defused);
    gs_emit_all_of(patcher, is_defused.reg, gs_sass_not(is_defused), instruction->guard, gs_sass_register(GS_SASS_PT));
    gs_sass_only_if(code, gs_sass_register(is_defused.reg));
    gs_emit_copy(patcher, index);
    gs_scratch_release(patcher, &scratch);
}

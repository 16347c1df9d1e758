/* The test that runs before an access. Against an input or an array, the host has worked out which values the address
 * register may have. */
#include "instrument/sass/emit/patcher.h"

enum { BEYOND_SHARED_MEMORY = 1 << 20, MOST_CANDIDATES = 3 };

typedef struct {
    gs_patcher *patcher;
    const gs_check_group *group;
    const gs_sass_access *access;
    int32_t depth;
    gs_scratch scratch;
    gs_sass_operand fails, spare; /* the scratch predicates */
    int32_t low, end;             /* from `address` */
    unsigned address;
    unsigned work;
} quick_check;

typedef struct {
    uint32_t input;
    int upper_limit, lower_limit;
} candidate;

static int find_limit(gs_plan *plan, int input, gs_limit_kind kind, gs_extent extent, bool is_last_resort)
{
    GS_EACH (const gs_limit, limit, plan->limits)
        if (limit->input == input && limit->kind == kind && limit->extent.low == extent.low &&
            limit->extent.span_bytes == extent.span_bytes && limit->extent.width_bytes == extent.width_bytes)
            return (int)(limit - plan->limits.items);
    if (plan->limits.count >= GS_SASS_MAX_LIMITS - 1 && !is_last_resort)
        return GS_NONE;
    *GS_PUSH(&plan->arena, plan->limits) = (gs_limit){.input = input, .kind = kind, .extent = extent};
    return (int)plan->limits.count - 1;
}

/* Where no instruction takes a constant, it is loaded into `spare`. */
static gs_sass_operand limit_word(gs_patcher *patcher, int limit, size_t offset, unsigned spare)
{
    gs_sass_operand word = gs_block_word(patcher, gs_limit_offset(patcher->state->plan, (size_t)limit) + offset);
    if (gs_sass_takes_constants(patcher->state->flow.family))
        return word;
    gs_sass_move(patcher->code, spare, word);
    return gs_sass_register(spare);
}

static void compare_with_range(const quick_check *check, unsigned p, gs_sass_operand bias, gs_sass_operand count,
                               gs_sass_test is_outside)
{
    gs_sass_builder *code = check->patcher->code;
    gs_sass_rotate_add(code, check->work, check->address, (unsigned)__builtin_ctz(check->group->alignment), bias);
    gs_sass_compare(code, p, check->work, count, is_outside);
}

static bool may_take_upper_half_for_granted(const quick_check *check)
{
    return !gs_is_bulk(check->access) && !check->group->is_thorough && !check->group->first->may_be_shared;
}

/* Returns how many inputs the pointer may be, or 0 if the host's limits cannot serve. */
static size_t find_candidates(const quick_check *check, candidate *candidates)
{
    const gs_sass_state *state = check->patcher->state;
    const gs_sass_check *first = check->group->first;
    if (!may_take_upper_half_for_granted(check))
        return 0;
    size_t count = 0;
    if (first->source.kind == GS_FROM_INPUT)
        candidates[count++].input = first->source.id;
    else if (gs_is_in_slot(first->source) && state->slots_name_inputs &&
             __builtin_popcountll(first->objects) <= MOST_CANDIDATES)
        for (uint64_t left = first->objects & ~GS_LOADED_POINTER; left; left &= left - 1)
            candidates[count++].input = (uint32_t)__builtin_ctzll(left);
    gs_extent extent = {
        .low = check->low, .span_bytes = check->end - check->low, .width_bytes = check->group->alignment};
    for (candidate *each = candidates; each < candidates + count; each++) {
        each->upper_limit = find_limit(state->plan, (int)each->input, GS_LIMIT_UPPER_HALF, (gs_extent){0}, false);
        each->lower_limit = find_limit(state->plan, (int)each->input, GS_LIMIT_LOWER_HALF, extent, false);
        if (each->upper_limit == GS_NONE || each->lower_limit == GS_NONE)
            return 0;
    }
    return count;
}

/* The comparison of the upper half comes first, as it has nothing to wait for. With `adds`, a failure so far stays. */
static void compare_with_limits(const quick_check *check, gs_sass_operand fails, const candidate *input, bool adds)
{
    gs_patcher *patcher = check->patcher;
    unsigned quad = check->scratch.quad;
    gs_sass_operand upper = limit_word(patcher, input->upper_limit, 0, quad);
    gs_sass_operand bias = limit_word(patcher, input->lower_limit, offsetof(gs_word_range, bias), quad + 1);
    gs_sass_operand count = limit_word(patcher, input->lower_limit, offsetof(gs_word_range, count), quad + 2);
    gs_sass_compare(patcher->code, fails.reg, check->address + 1, upper,
                    adds ? (gs_sass_test){GS_SASS_NE, .is_or = true, .other = fails}
                         : (gs_sass_test){.relation = GS_SASS_NE});
    compare_with_range(check, fails.reg, bias, count, (gs_sass_test){GS_SASS_GE, .is_or = true, .other = fails});
}

/* It passes if the slot names one of them, and the address is in that one's object. */
static void compare_with_named(const quick_check *check, unsigned origin, const candidate *candidates, size_t count)
{
    gs_patcher *patcher = check->patcher;
    for (size_t i = 0; i < count; i++) {
        gs_sass_operand fails = i ? check->spare : check->fails;
        compare_with_limits(check, fails, &candidates[i], false);
        gs_sass_compare(patcher->code, fails.reg, origin,
                        gs_sass_immediate(gs_origin_of_input(patcher, candidates[i].input)),
                        (gs_sass_test){GS_SASS_NE, .is_or = true, .other = fails});
        if (i)
            gs_emit_all_of(patcher, check->fails.reg, check->fails, fails, fails);
    }
}

/* The end's offset from the base must be at least the span, and at most the size. */
static void compare_with_bounds(const quick_check *check)
{
    gs_patcher *patcher = check->patcher;
    unsigned offset = check->scratch.quad;
    gs_emit_subtract_wide(patcher, offset, check->address, check->scratch.quad, check->spare.reg);
    if (gs_is_bulk(check->access)) {
        unsigned units = check->scratch.singles[1];
        gs_emit_bulk_units(patcher, units, check->access);
        gs_sass_compare(patcher->code, check->spare.reg, offset + 1, gs_sass_register(GS_SASS_RZ),
                        (gs_sass_test){GS_SASS_LT, .is_signed = true});
        gs_sass_multiply_wide(patcher->code, offset, units, gs_sass_immediate(check->access->size_bytes), offset,
                              false);
    } else {
        gs_emit_add_wide(patcher, offset, offset, check->end, check->spare.reg);
        gs_emit_compare_wide(patcher, check->spare.reg, offset, gs_sass_immediate(check->end - check->low),
                             (gs_sass_test){.relation = GS_SASS_LT});
    }
    gs_emit_compare_wide(patcher, check->fails.reg, offset, gs_sass_register(offset + 2),
                         (gs_sass_test){GS_SASS_GT, .is_or = true, .other = check->spare});
}

/* The same with only the lower half of the size, so that it needs no aligned quad. Busy loops seldom have a dead one.
 */
static void compare_with_slot(const quick_check *check, gs_stack_place slot)
{
    gs_patcher *patcher = check->patcher;
    gs_sass_builder *code = patcher->code;
    unsigned offset = check->scratch.pairs[0];
    gs_sass_load_local(code, offset, slot.reg, slot.offset + GS_SLOT_BASE, sizeof(uint64_t));
    gs_sass_load_local(code, check->work, slot.reg, slot.offset + GS_SLOT_SIZE, sizeof(uint32_t));
    gs_emit_subtract_wide(patcher, offset, check->address, offset, check->fails.reg);
    gs_emit_add_wide(patcher, offset, offset, check->end, check->fails.reg);
    gs_sass_compare(code, check->fails.reg, offset, gs_sass_immediate(check->end - check->low),
                    (gs_sass_test){.relation = GS_SASS_LT});
    gs_sass_compare(code, check->fails.reg, offset, gs_sass_register(check->work),
                    (gs_sass_test){GS_SASS_GT, .is_or = true, .other = check->fails});
    gs_sass_compare(code, check->fails.reg, offset + 1, gs_sass_register(GS_SASS_RZ),
                    (gs_sass_test){GS_SASS_NE, .is_or = true, .other = check->fails});
}

static void test_shared_window(const quick_check *check)
{
    gs_patcher *patcher = check->patcher;
    gs_sass_builder *code = patcher->code;
    unsigned end = check->scratch.quad;
    unsigned dynamic = end + 1;
    gs_sass_is_shared(code, check->spare.reg, check->address);
    gs_sass_move(code, dynamic, gs_block_word(patcher, offsetof(gs_launch_header, dynamic_shared_bytes)));
    gs_sass_logic(code, end, check->address, gs_sass_immediate(GS_SHARED_OFFSET_MASK), GS_SASS_RZ,
                  GS_SASS_A & GS_SASS_B);
    gs_sass_add(code, end, GS_SASS_PT, end,
                gs_sass_immediate(check->end - (int32_t)patcher->state->flow.kernel->static_shared_bytes));
    gs_sass_compare(code, check->spare.reg, end, gs_sass_register(dynamic),
                    (gs_sass_test){GS_SASS_GT, true, .other = check->spare});
    gs_sass_predicate_logic(code, check->fails.reg, check->fails, check->spare, check->spare, GS_SASS_A | GS_SASS_B);
}

static void test_alignment(const quick_check *check, unsigned address)
{
    if (check->group->alignment > 1)
        gs_sass_test_bits(check->patcher->code, check->fails.reg, address,
                          gs_sass_immediate((int32_t)check->group->alignment - 1), check->fails);
}

/* An offset that is itself misaligned must be in the register whose bits are tested. */
static int32_t folded_offset(const gs_sass_access *access)
{
    return access->offset % access->size_bytes ? access->offset : 0;
}

static bool is_in_pair(const gs_sass_access *access)
{
    return gs_registers_in(&access->base) == 2 && !gs_registers_in(&access->uniform);
}

static void note_use(const quick_check *check, gs_stack_place frame, gs_sass_operand guard)
{
    gs_patcher *patcher = check->patcher;
    gs_pointer_source source = check->group->first->source;
    gs_emit_all_of(patcher, check->spare.reg, gs_sass_not(check->fails), guard, check->access->condition);
    if (source.kind == GS_FROM_INPUT) {
        frame.offset += (int32_t)source.id;
    } else {
        unsigned flag = check->work;
        int32_t origin = patcher->state->slots_name_inputs ? 0 : GS_SLOT_ORIGIN;
        gs_sass_load_local(patcher->code, flag, frame.reg, frame.offset + gs_slot_offset(patcher, source) + origin, 1);
        /* A thread that takes no part may never have written the slot. */
        gs_sass_add(patcher->code, flag, GS_SASS_PT, flag, gs_sass_register(frame.reg));
        frame.reg = flag;
    }
    gs_sass_only_if(patcher->code, check->spare);
    gs_sass_store_local(patcher->code, frame.reg, frame.offset, GS_SASS_RZ, 1);
}

static void borrow(quick_check *check, size_t instruction, gs_scratch_wanted wanted)
{
    check->scratch = gs_scratch_borrow(check->patcher, instruction, GS_BEFORE_INSTRUCTION, wanted);
    check->fails = gs_sass_register(check->scratch.predicates[0]);
    check->spare = gs_sass_register(check->scratch.predicates[1]);
}

/* Returns whether it has taken the upper half for granted. */
static bool test_global(quick_check *check, size_t instruction)
{
    gs_patcher *patcher = check->patcher;
    const gs_sass_state *state = patcher->state;
    const gs_sass_access *access = check->access;
    gs_pointer_source source = check->group->first->source;
    bool is_looked_up = source.kind != GS_FROM_INPUT && !gs_is_in_slot(source);
    /* The table must be asked about a byte that is really accessed. */
    int32_t folded = is_looked_up ? access->offset : folded_offset(access);
    check->low -= folded;
    check->end -= folded;
    candidate candidates[MOST_CANDIDATES];
    size_t count = find_candidates(check, candidates);
    bool is_named = count && gs_is_in_slot(source);
    bool is_narrow = gs_is_in_slot(source) && !state->slots_name_inputs && may_take_upper_half_for_granted(check);
    bool is_hasty = count || is_narrow;
    bool needs_pair = is_looked_up || is_narrow;
    bool is_direct = !folded && is_in_pair(access);
    bool needs_frame = gs_is_in_slot(source) || check->group->notes_use;
    uint8_t singles = (is_looked_up || !is_direct || (needs_frame && check->depth == GS_UNKNOWN_DEPTH)) +
                      (is_looked_up || gs_is_bulk(access));
    borrow(check, instruction,
           (gs_scratch_wanted){!is_hasty || (count && !gs_sass_takes_constants(state->flow.family)),
                               needs_pair + !is_direct, singles + is_hasty + is_named,
                               1 + (!is_hasty || count > 1 || check->group->notes_use)});
    check->address = is_direct ? access->base.reg : check->scratch.pairs[needs_pair];
    check->work = is_hasty ? check->scratch.singles[singles] : check->scratch.quad;
    if (!is_direct)
        gs_emit_global_address(patcher, check->address, access, folded, check->scratch.singles[0]);
    gs_stack_place frame =
        needs_frame ? gs_emit_frame(patcher, check->depth, check->scratch.singles[0]) : (gs_stack_place){0};
    gs_stack_place slot = {frame.reg, gs_is_in_slot(source) ? frame.offset + gs_slot_offset(patcher, source) : 0};

    if (is_named) {
        gs_emit_slot_origin(patcher, check->scratch.singles[singles + 1], slot);
        compare_with_named(check, check->scratch.singles[singles + 1], candidates, count);
    } else if (count) {
        compare_with_limits(check, check->fails, candidates, false);
    } else if (is_narrow) {
        compare_with_slot(check, slot);
    } else {
        if (is_looked_up)
            gs_emit_lookup(patcher, check->address, &check->scratch, false);
        else if (gs_is_in_slot(source))
            gs_emit_slot_bounds(patcher, check->scratch.quad, slot, check->spare.reg);
        else
            gs_emit_input_bounds(patcher, check->scratch.quad, gs_block_word(patcher, gs_input_offset(source.id)));
        compare_with_bounds(check);
    }
    if (check->group->first->may_be_shared)
        test_shared_window(check);
    if (check->group->notes_use)
        note_use(check, frame, state->flow.instructions[instruction].guard);
    if (!count)
        test_alignment(check, check->address);
    return is_hasty;
}

/* An array's offset counts with all its bits, so in a cluster only the first block passes this test, and the handler
 * judges the others. Returns false if there is no room for a limit. */
static bool test_array(quick_check *check, size_t instruction, int32_t added)
{
    gs_patcher *patcher = check->patcher;
    const gs_sass_state *state = patcher->state;
    const gs_shared_extent *array = &state->shared;
    gs_extent extent = {.low = check->low - added - (int32_t)array->start,
                        .span_bytes = check->end - check->low,
                        .width_bytes = check->group->alignment};
    int limit = array->has_dynamic_part ? find_limit(state->plan, GS_NONE, GS_LIMIT_LOWER_HALF, extent, false) : 0;
    if (limit == GS_NONE)
        return false;
    bool loads_limit = array->has_dynamic_part && !gs_sass_takes_constants(state->flow.family);
    borrow(check, instruction, (gs_scratch_wanted){.singles = 1 + 2 * loads_limit, .predicates = 1});
    const uint16_t *singles = check->scratch.singles;
    gs_word_range range = gs_valid_words(&extent, &(gs_bounds){.size_bytes = array->static_bytes});
    gs_sass_operand bias = gs_sass_immediate((int32_t)range.bias);
    gs_sass_operand count = gs_sass_immediate((int32_t)range.count);
    if (array->has_dynamic_part) {
        bias = limit_word(patcher, limit, offsetof(gs_word_range, bias), singles[1]);
        count = limit_word(patcher, limit, offsetof(gs_word_range, count), singles[2]);
    }
    check->address = gs_emit_shared_address(patcher, singles[0], check->access, added);
    check->work = singles[0];
    compare_with_range(check, check->fails.reg, bias, count, (gs_sass_test){.relation = GS_SASS_GE});
    return true;
}

/* An address below zero compares as a large one. */
static void test_block(quick_check *check, size_t instruction, int32_t added)
{
    gs_patcher *patcher = check->patcher;
    gs_sass_builder *code = patcher->code;
    const gs_sass_state *state = patcher->state;
    const gs_sass_access *access = check->access;
    int32_t static_bytes = (int32_t)state->shared.static_bytes;
    int32_t span = check->end - added;
    int limit = find_limit(state->plan, GS_NONE, GS_LIMIT_SHARED, (gs_extent){.low = span - static_bytes}, false);
    bool adds_span = limit == GS_NONE || gs_is_bulk(access);
    if (adds_span)
        limit = find_limit(state->plan, GS_NONE, GS_LIMIT_SHARED, (gs_extent){.low = -static_bytes}, true);
    bool is_direct = gs_sass_takes_constants(state->flow.family);
    borrow(check, instruction, (gs_scratch_wanted){.singles = 1 + !is_direct + gs_is_bulk(access), .predicates = 1});
    gs_sass_operand first_invalid = limit_word(patcher, limit, 0, check->scratch.singles[1]);
    unsigned offset = check->scratch.singles[0];
    unsigned address = gs_emit_shared_address(patcher, offset, access, added - (int32_t)state->shared.start);
    gs_sass_test is_beyond = {.relation = GS_SASS_GE};
    if (state->shared.is_array) {
        gs_sass_compare(code, check->fails.reg, address, gs_sass_immediate(BEYOND_SHARED_MEMORY), is_beyond);
        is_beyond = (gs_sass_test){GS_SASS_GE, .is_or = true, .other = check->fails};
    }
    /* One multiplication drops the bits of the block's rank, and moves those that must be zero to the top. */
    uint32_t factor = (1U << GS_SHARED_LIMIT_SHIFT) + (uint32_t)((UINT64_C(1) << 32) / check->group->alignment);
    gs_sass_multiply_add(code, offset, address, gs_sass_immediate((int32_t)factor), GS_SASS_RZ);
    gs_sass_compare(code, check->fails.reg, offset, first_invalid, is_beyond);
    if (gs_is_bulk(access)) {
        unsigned units = check->scratch.singles[1 + !is_direct];
        gs_emit_bulk_units(patcher, units, access);
        gs_sass_multiply_add(code, offset, units, gs_sass_immediate(access->size_bytes << GS_SHARED_LIMIT_SHIFT),
                             offset);
    } else if (adds_span) {
        gs_sass_add(code, offset, GS_SASS_PT, offset, gs_sass_immediate(span << GS_SHARED_LIMIT_SHIFT));
    }
    if (adds_span)
        gs_sass_compare(code, check->fails.reg, offset, first_invalid,
                        (gs_sass_test){GS_SASS_GE, .is_or = true, .other = check->fails});
}

/* From sm_90 on, a block's own shared memory starts after a reserved part, and the register is tested without its
 * offset. Returns whether it may then be negative although their sum is valid. */
static bool test_shared(quick_check *check, size_t instruction)
{
    const gs_sass_state *state = check->patcher->state;
    int32_t folded = folded_offset(check->access);
    int32_t whole = folded + ((check->low - folded) & -(int32_t)check->group->alignment);
    bool adds_offset = folded || check->group->is_thorough || state->flow.family < GS_SASS_SM90;
    if (!state->shared.is_array || !test_array(check, instruction, adds_offset ? whole : 0)) {
        /* A first byte below the start must never hide behind a later one. */
        adds_offset |= check->low < 0 || state->shared.is_array;
        test_block(check, instruction, adds_offset ? whole : 0);
    }
    if (check->group->first->lanes) {
        unsigned lane = check->scratch.singles[0];
        gs_sass_read_special(check->patcher->code, lane, GS_SASS_LANE);
        gs_sass_compare(check->patcher->code, check->fails.reg, lane, gs_sass_immediate(check->group->first->lanes),
                        (gs_sass_test){GS_SASS_LT, .other = check->fails});
    }
    return !adds_offset && check->low > (int32_t)state->flow.kernel->reserved_shared_bytes;
}

static void emit_test(gs_patcher *patcher, gs_second_test test)
{
    const gs_check_group *group = &test.group;
    const gs_sass_access *access = group->first->access;
    quick_check check = {
        patcher, group, access, patcher->state->steps[test.instruction].depth, .low = group->low, .end = group->end};
    bool is_hasty = (access->space == GS_SPACE_SHARED ? test_shared : test_global)(&check, test.instruction);
    gs_sass_operand guard = patcher->state->flow.instructions[test.instruction].guard;
    if (gs_is_always(guard) && access->condition.reg < GS_SASS_PT && !gs_is_always(access->condition))
        guard = access->condition;
    else if (!gs_is_always(access->condition))
        gs_emit_all_of(patcher, check.fails.reg, check.fails, gs_sass_register(GS_SASS_PT), access->condition);
    if (!is_hasty) {
        gs_scratch_release_and_branch(patcher, &check.scratch, guard, test.failed);
        return;
    }
    test.group.is_thorough = true;
    test.from = gs_sass_new_label(patcher->code);
    test.back = gs_sass_new_label(patcher->code);
    *GS_PUSH(patcher->state->arena, patcher->second_tests) = test;
    gs_scratch_release_and_branch(patcher, &check.scratch, guard, test.from);
    gs_sass_place(patcher->code, test.back);
}

void gs_emit_quick_check(gs_patcher *patcher, size_t instruction, const gs_check_group *group, gs_sass_label failed)
{
    emit_test(patcher, (gs_second_test){instruction, *group, .failed = failed});
}

static quick_check start_joint_check(gs_patcher *patcher, const gs_check_group *group)
{
    const gs_sass_access *access = group->first->access;
    return (quick_check){patcher, group, access, .low = group->low, .end = group->end, .address = access->base.reg};
}

bool gs_can_test_together(gs_patcher *patcher, const gs_check_group *group)
{
    quick_check check = start_joint_check(patcher, group);
    candidate input[MOST_CANDIDATES];
    return group->first->source.kind == GS_FROM_INPUT && is_in_pair(check.access) && !folded_offset(check.access) &&
           find_candidates(&check, input);
}

void gs_emit_joint_test(gs_patcher *patcher, size_t instruction, const gs_check_group *groups, size_t count,
                        gs_sass_label failed)
{
    const gs_sass_flow *flow = &patcher->state->flow;
    gs_register_set addresses = {0};
    for (size_t i = 0; i < count; i++)
        gs_bits_add_operands(addresses.bits, &groups[i].first->access->base, 1);
    gs_scratch scratch = gs_scratch_borrow_keeping(
        patcher, instruction, &addresses,
        (gs_scratch_wanted){!gs_sass_takes_constants(flow->family), .singles = 1, .predicates = 1});
    for (size_t i = 0; i < count; i++) {
        quick_check check = start_joint_check(patcher, &groups[i]);
        check.scratch = scratch;
        check.work = scratch.singles[0];
        candidate input[MOST_CANDIDATES] = {0};
        find_candidates(&check, input);
        compare_with_limits(&check, gs_sass_register(scratch.predicates[0]), input, i > 0);
    }
    gs_scratch_release_and_branch(patcher, &scratch, flow->instructions[instruction].guard, failed);
}

void gs_emit_second_tests(gs_patcher *patcher)
{
    GS_EACH (const gs_second_test, test, patcher->second_tests) {
        gs_sass_place(patcher->code, test->from);
        emit_test(patcher, *test);
        gs_sass_branch(patcher->code, test->back);
    }
}

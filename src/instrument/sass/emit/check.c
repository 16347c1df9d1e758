/* The test that runs before an access. Against an input it needs no register: the host has worked out the lowest and
 * the highest value that the address register may have. */
#include "instrument/sass/emit/patcher.h"

enum { BEYOND_SHARED_MEMORY = 1 << 20 };

typedef struct {
    gs_patcher *patcher;
    const gs_check_group *group;
    const gs_sass_access *access;
    int32_t depth;
    gs_scratch scratch;
    gs_sass_operand fails, spare; /* the scratch predicates */
    int32_t low, end;             /* from `address` */
    unsigned address;
} quick_check;

static int find_limit(gs_plan *plan, int input, gs_limit_kind kind, int32_t offset, bool is_last_resort)
{
    GS_EACH (const gs_limit, limit, plan->limits)
        if (limit->input == input && limit->kind == kind && limit->extent.low == offset)
            return (int)(limit - plan->limits.items);
    if (plan->limits.count >= GS_SASS_MAX_LIMITS - 1 && !is_last_resort)
        return GS_NONE;
    *GS_PUSH(&plan->arena, plan->limits) = (gs_limit){.input = input, .kind = kind, .extent.low = offset};
    return (int)plan->limits.count - 1;
}

static void compare_with_limits(const quick_check *check, const int *limits)
{
    gs_patcher *patcher = check->patcher;
    gs_sass_operand bounds[2][2];
    for (unsigned i = 0; i < 2; i++) {
        uint32_t offset = gs_limit_offset(patcher->state->plan, (size_t)limits[i]);
        bool is_direct = gs_sass_takes_constants(patcher->state->flow.family);
        if (!is_direct)
            gs_sass_move(patcher->code, check->scratch.quad + 2 * i, gs_as_pair(gs_block_word(patcher, offset)));
        for (unsigned half = 0; half < 2; half++)
            bounds[i][half] = is_direct ? gs_block_word(patcher, offset + half * sizeof(uint32_t))
                                        : gs_sass_register(check->scratch.quad + 2 * i + half);
    }
    unsigned below = check->spare.reg;
    unsigned above = check->fails.reg;
    gs_sass_compare(patcher->code, below, check->address, bounds[0][0], (gs_sass_test){.relation = GS_SASS_LT});
    gs_sass_compare(patcher->code, above, check->address, bounds[1][0], (gs_sass_test){.relation = GS_SASS_GT});
    gs_sass_compare_upper(patcher->code, below, check->address + 1, bounds[0][1],
                          (gs_sass_test){GS_SASS_LT, .is_signed = true}, below);
    gs_sass_compare_upper(patcher->code, above, check->address + 1, bounds[1][1],
                          (gs_sass_test){GS_SASS_GT, true, true, check->spare}, above);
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

static void note_use(const quick_check *check, gs_stack_place frame, gs_sass_operand guard)
{
    gs_patcher *patcher = check->patcher;
    gs_pointer_source source = check->group->first->source;
    gs_emit_all_of(patcher, check->spare.reg, gs_sass_not(check->fails), guard, check->access->condition);
    if (source.kind == GS_FROM_INPUT) {
        frame.offset += (int32_t)source.id;
    } else {
        unsigned flag = check->scratch.quad;
        gs_sass_load_local(patcher->code, flag, frame.reg,
                           frame.offset + gs_slot_offset(patcher, source) + GS_SLOT_ORIGIN, 1);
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

static void test_global(quick_check *check, size_t instruction)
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
    int limits[2] = {GS_NONE, GS_NONE};
    if (source.kind == GS_FROM_INPUT && !gs_is_bulk(access)) {
        limits[0] = find_limit(state->plan, (int)source.id, GS_LIMIT_LOWEST, check->low, false);
        limits[1] = find_limit(state->plan, (int)source.id, GS_LIMIT_HIGHEST, check->end, false);
    }
    bool has_limits = limits[0] != GS_NONE && limits[1] != GS_NONE;
    bool is_direct = !folded && gs_registers_in(&access->base) == 2 && !gs_registers_in(&access->uniform);
    bool needs_frame = gs_is_in_slot(source) || check->group->notes_use;
    borrow(check, instruction,
           (gs_scratch_wanted){!has_limits || !gs_sass_takes_constants(state->flow.family), is_looked_up + !is_direct,
                               (is_looked_up || !is_direct || (needs_frame && check->depth == GS_UNKNOWN_DEPTH)) +
                                   (is_looked_up || gs_is_bulk(access)),
                               2});
    check->address = is_direct ? access->base.reg : check->scratch.pairs[is_looked_up];
    if (!is_direct)
        gs_emit_global_address(patcher, check->address, access, folded, check->scratch.singles[0]);
    gs_stack_place frame =
        needs_frame ? gs_emit_frame(patcher, check->depth, check->scratch.singles[0]) : (gs_stack_place){0};

    if (is_looked_up)
        gs_emit_lookup(patcher, check->address, &check->scratch, false);
    else if (gs_is_in_slot(source))
        gs_emit_slot_bounds(patcher, check->scratch.quad,
                            (gs_stack_place){frame.reg, frame.offset + gs_slot_offset(patcher, source)});
    else if (!has_limits)
        gs_emit_input_bounds(patcher, check->scratch.quad, gs_block_word(patcher, gs_input_offset(source.id)));
    if (has_limits)
        compare_with_limits(check, limits);
    else
        compare_with_bounds(check);
    if (check->group->first->may_be_shared)
        test_shared_window(check);
    if (check->group->notes_use)
        note_use(check, frame, state->flow.instructions[instruction].guard);
    test_alignment(check, check->address);
}

static void test_static_array(quick_check *check, size_t instruction, int32_t added)
{
    const gs_shared_extent *array = &check->patcher->state->shared;
    int32_t valid_offsets = (int32_t)array->static_bytes - (check->end - added) + 1;
    borrow(check, instruction, (gs_scratch_wanted){.singles = 1, .predicates = 1});
    unsigned offset =
        gs_emit_shared_address(check->patcher, check->scratch.singles[0], check->access, added - (int32_t)array->start);
    gs_sass_compare(check->patcher->code, check->fails.reg, offset,
                    gs_sass_immediate(valid_offsets > 0 ? valid_offsets : 0), (gs_sass_test){.relation = GS_SASS_GE});
    test_alignment(check, offset);
}

/* An address below zero compares as a large one. An array's offset counts with all its bits, so in a cluster only the
 * first block passes this test, and the handler judges the others. */
static void test_shared(quick_check *check, size_t instruction)
{
    gs_patcher *patcher = check->patcher;
    gs_sass_builder *code = patcher->code;
    const gs_sass_state *state = patcher->state;
    const gs_sass_access *access = check->access;
    int32_t added = folded_offset(access);
    if (added || check->group->adds_offset)
        added += (check->low - added) & -(int32_t)check->group->alignment;
    int32_t static_bytes = (int32_t)state->shared.static_bytes;
    int32_t span = check->end - added;
    if (!state->shared.has_dynamic_part) {
        test_static_array(check, instruction, added);
        return;
    }
    int limit = find_limit(state->plan, GS_NONE, GS_LIMIT_SHARED, span - static_bytes, false);
    bool adds_span = limit == GS_NONE || gs_is_bulk(access);
    if (adds_span)
        limit = find_limit(state->plan, GS_NONE, GS_LIMIT_SHARED, -static_bytes, true);
    gs_sass_operand first_invalid = gs_block_word(patcher, gs_limit_offset(state->plan, (size_t)limit));
    bool is_direct = gs_sass_takes_constants(state->flow.family);
    borrow(check, instruction, (gs_scratch_wanted){.singles = 1 + !is_direct + gs_is_bulk(access), .predicates = 1});
    if (!is_direct) {
        gs_sass_move(code, check->scratch.singles[1], first_invalid);
        first_invalid = gs_sass_register(check->scratch.singles[1]);
    }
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
    if (!check->group->first->lanes)
        return;
    gs_sass_read_special(code, offset, GS_SASS_LANE);
    gs_sass_compare(code, check->fails.reg, offset, gs_sass_immediate(check->group->first->lanes),
                    (gs_sass_test){GS_SASS_LT, .other = check->fails});
}

void gs_emit_quick_check(gs_patcher *patcher, size_t instruction, const gs_check_group *group, gs_sass_label failed)
{
    const gs_sass_access *access = group->first->access;
    quick_check check = {patcher,          group, access, patcher->state->steps[instruction].depth, .low = group->low,
                         .end = group->end};
    (access->space == GS_SPACE_SHARED ? test_shared : test_global)(&check, instruction);
    gs_sass_operand guard = patcher->state->flow.instructions[instruction].guard;
    if (!gs_is_always(access->condition))
        gs_emit_all_of(patcher, check.fails.reg, check.fails, gs_sass_register(GS_SASS_PT), access->condition);
    gs_scratch_release_and_branch(patcher, &check.scratch, guard, failed);
}
